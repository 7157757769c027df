import { rmSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { compileFunction } from "node:vm";
import { bundle } from "../build/bundle";
import { step } from "../build/step";
import { inRoot } from "../paths";
import { jsonText, listFiles, readText, writeIfChanged } from "../support/files";
import { say } from "../support/script";
import { type Files, generateSdk } from "./sdks";

const schemaPath = inRoot("schema.json");

async function currentSchema(): Promise<{ schema: string; sources: string[] }> {
  const { code, sources } = await bundle("provider/schema.ts");
  const module = { exports: {} as { packageSchema(): object } };
  const load = compileFunction(code, ["module", "require", "__dirname"]) as (...scope: unknown[]) => void;
  load(module, createRequire(schemaPath), inRoot("bin"));
  return { schema: jsonText(module.exports.packageSchema()), sources };
}

/** Paths in the folder that differ from the files, or are not among them. */
export function differences(folder: string, files: Files): string[] {
  const names = new Set([...listFiles(folder).filter((name) => !isDebris(name)), ...files.keys()]);
  return [...names].filter((name) => readText(join(folder, name)) !== files.get(name));
}

export function writeFolder(folder: string, files: Files): void {
  for (const name of differences(folder, files)) {
    const content = files.get(name);
    if (content === undefined) rmSync(join(folder, name));
    else writeIfChanged(join(folder, name), content);
  }
}

/** What installing the Python or Java SDK by its path leaves behind. */
function isDebris(name: string): boolean {
  return /^(build|target)\/|\.egg-info\/|__pycache__\//.test(name);
}

/** Lets a test use a field as soon as it is declared. The other languages wait for `make generate`. */
export async function refreshNodeSdk(): Promise<void> {
  await step(
    "schema",
    () => [schemaPath],
    async () => {
      const { schema, sources } = await currentSchema();
      if (schema !== readText(schemaPath)) {
        say("The declarations have changed: generating schema.json and sdk/nodejs.");
        writeFolder(inRoot("sdk/nodejs"), await generateSdk("nodejs", schema));
        writeIfChanged(schemaPath, schema);
      }
      return sources;
    },
  );
}
