import type { BuildOptions } from "esbuild";
import { createHash } from "node:crypto";
import { readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { inRoot } from "../paths";
import { jsonText, listFiles, readJson, writeIfChanged } from "../support/files";
import { bundle } from "./bundle";
import { step } from "./step";

const programs = {
  "pulumi-resource-proxmox": "provider/plugin-main.ts",
  "pulumi-proxmox": "provider/cli/main.ts",
};

export async function buildPrograms(): Promise<void> {
  // Node would read a file without an extension as an ES module under a user's `"type": "module"`.
  writeIfChanged(inRoot("bin/package.json"), jsonText({ type: "commonjs" }));
  await Promise.all(Object.entries(programs).map(([name, entry]) => buildProgram(name, entry)));
}

const launcher = inRoot("tools/build/launcher.cjs");
const recipe = [launcher, inRoot("tools/build/programs.ts"), inRoot("tools/build/bundle.ts")];

/** One script, and the licences of the libraries in it. */
export async function bundleProgram(
  entry: string,
  options: BuildOptions = {},
): Promise<{ code: string; licenses: string; sources: string[] }> {
  const { code, sources, libraries } = await bundle(entry, {
    // Names stay, so that a stack trace in a bug report can be read.
    minifyWhitespace: true,
    minifySyntax: true,
    lineLimit: 200,
    legalComments: "none",
    ...options,
  });
  return { code, sources, licenses: libraries.map(licenseOf).sort().join("\n\n") };
}

async function buildProgram(name: string, entry: string): Promise<void> {
  const program = inRoot("bin", name);
  const [script, notices] = [`${program}.js`, `${program}.licenses.txt`];
  await step(
    name,
    () => [program, script, notices, ...recipe],
    async () => {
      const { code, licenses, sources } = await bundleProgram(entry, {
        // A vm.Script cannot `import()`. Modules behind one still run only when it is reached.
        supported: { "dynamic-import": false },
      });
      for (const file of listFiles(inRoot("bin"))) if (file.startsWith(`${name}.`)) rmSync(inRoot("bin", file));
      writeIfChanged(script, forLauncher(code));
      writeIfChanged(program, readFileSync(launcher), 0o755);
      writeIfChanged(notices, licenses);
      return sources;
    },
  );
}

function forLauncher(code: string): string {
  // esbuild escapes strings, but leaves regular expressions as they were written.
  const ascii = code.replace(/[\u0080-\uffff]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
  return `// ${createHash("sha256").update(ascii).digest("hex")}\n${ascii}`;
}

function licenseOf(library: string): string {
  const { name, version, license } = readJson<Record<string, string>>(join(library, "package.json"));
  const texts = readdirSync(library)
    .filter((file) => /^(licen[cs]e|notice)/i.test(file))
    .map((file) => readFileSync(join(library, file), "utf8"));
  return [`===== ${name} ${version} (${license ?? "see below"})`, ...texts].join("\n\n");
}
