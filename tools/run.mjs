// Runs a TypeScript tool on Node 20: node tools/run.mjs tools/build/main.ts [arguments]
import { mkdirSync, renameSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join, relative, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { buildSync } from "esbuild";

const root = resolve(dirname(fileURLToPath(import.meta.url)), "..");
const entry = resolve(process.argv.splice(2, 1)[0]);
// One folder below the root, like tools/paths.ts, which finds the root from __dirname.
const bundle = join(root, ".cache", `${relative(root, entry).replace(/\W/g, "-")}.js`);

const { outputFiles } = buildSync({
  entryPoints: [entry],
  bundle: true,
  platform: "node",
  write: false,
  logLevel: "error",
  external: ["esbuild", "prettier", "typescript", "ssh2", "@pulumi/pulumi"],
});
mkdirSync(dirname(bundle), { recursive: true });
writeFileSync(`${bundle}.${process.pid}`, outputFiles[0].contents);
renameSync(`${bundle}.${process.pid}`, bundle);
createRequire(import.meta.url)(bundle);
