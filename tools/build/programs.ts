import type { BuildOptions } from "esbuild";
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

const recipe = [inRoot("tools/build/programs.ts"), inRoot("tools/build/bundle.ts")];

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
  const notices = `${program}.licenses.txt`;
  await step(
    name,
    () => [program, notices, ...recipe],
    async () => {
      const { code, licenses, sources } = await bundleProgram(entry);
      for (const file of listFiles(inRoot("bin"))) if (file.startsWith(`${name}.`)) rmSync(inRoot("bin", file));
      writeIfChanged(program, `#!/usr/bin/env node\n${code}`, 0o755);
      writeIfChanged(notices, licenses);
      return sources;
    },
  );
}

function licenseOf(library: string): string {
  const { name, version, license } = readJson<Record<string, string>>(join(library, "package.json"));
  const texts = readdirSync(library)
    .filter((file) => /^(licen[cs]e|notice)/i.test(file))
    .map((file) => readFileSync(join(library, file), "utf8"));
  return [`===== ${name} ${version} (${license ?? "see below"})`, ...texts].join("\n\n");
}
