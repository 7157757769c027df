import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { inRoot } from "../paths";
import { jsonText, readJson, writeIfChanged } from "../support/files";
import { bundle } from "./bundle";
import { step } from "./step";

const programs = {
  "pulumi-resource-proxmox": "provider/plugin-main.ts",
  "pulumi-proxmox": "provider/cli/main.ts",
};

export async function buildPrograms(): Promise<void> {
  // Node would read a file without an extension as an ES module under a user's `"type": "module"`.
  writeIfChanged(inRoot("bin/package.json"), jsonText({ type: "commonjs" }));
  await Promise.all(
    Object.entries(programs)
      .filter(([, entry]) => existsSync(inRoot(entry)))
      .map(([name, entry]) => buildProgram(name, entry)),
  );
}

async function buildProgram(name: string, entry: string): Promise<void> {
  const program = inRoot("bin", name);
  const notices = `${program}.licenses.txt`;
  const files = [program, notices, inRoot("tools/build/programs.ts"), inRoot("tools/build/bundle.ts")];
  await step(
    name,
    () => files,
    async () => {
      const { code, sources, libraries } = await bundle(entry, {
        banner: { js: "#!/usr/bin/env node" },
        // Names stay, so that a stack trace in a bug report can be read.
        minifyWhitespace: true,
        minifySyntax: true,
        lineLimit: 200,
        legalComments: "none",
      });
      writeIfChanged(program, code, 0o755);
      writeIfChanged(notices, libraries.map(licenseOf).sort().join("\n\n"));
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
