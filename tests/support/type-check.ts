import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { inRoot } from "../../tools/paths";
import type { EngineStack } from "./engine";

/** Holds code against the SDK's types under `strict`, in the stack's project. */
export async function expectCompiles(stack: EngineStack, code: string) {
  writeFileSync(join(stack.folder, "checked.ts"), code);
  const flags = ["--noEmit", "--strict", "--skipLibCheck", "--target", "es2020", "--module", "node16"];
  const { output } = await stack.run(inRoot("node_modules/.bin/tsc"), [...flags, "checked.ts"], { mayFail: true });
  expect(output).toBe("");
}
