import { dirname, join } from "node:path";
import { type NewFile, readIfExists } from "../files";
import type { Named } from "./links";
import { programOf } from "./program";

/** In a project of another language, Pulumi has to write the code. */
async function takesTypeScript(): Promise<boolean> {
  const project = (await readIfExists("Pulumi.yaml")) ?? (await readIfExists("Pulumi.yml"));
  if (project === undefined) return true;
  const { parse } = await import("yaml");
  const { runtime } = parse(project) as { runtime?: string | { name: string } };
  return ["nodejs", "bun"].includes(typeof runtime === "object" ? runtime.name : (runtime ?? ""));
}

/** The program for an import file, beside it. An earlier one may be in use by now, so it is never overwritten. */
export async function codeFile(importPath: string, resources: readonly Named[]): Promise<NewFile | undefined> {
  if (!(await takesTypeScript())) return undefined;
  const { code, hasSecrets } = programOf(resources);
  for (let count = 1; ; count++) {
    const path = join(dirname(importPath), count === 1 ? "discovered.ts" : `discovered-${count}.ts`);
    if (((await readIfExists(path)) ?? code) === code) return { path, content: code, isPrivate: hasSecrets };
  }
}
