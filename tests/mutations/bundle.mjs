import { readdirSync } from "node:fs";
import { buildSync } from "esbuild";

const folders = ["plan", "driver", "guest-engine"];
const tests = folders.flatMap((folder) =>
  readdirSync(`tests/${folder}`)
    .filter((name) => name.endsWith(".test.ts"))
    .map((name) => `./tests/${folder}/${name}`),
);

buildSync({
  stdin: {
    contents: ["./tests/mutations/jest-globals.mjs", ...tests].map((file) => `import "${file}";`).join("\n"),
    resolveDir: ".",
  },
  bundle: true,
  platform: "node",
  external: ["expect", "ssh2", "*.node"],
  outfile: "tables.cjs",
  logLevel: "error",
});
