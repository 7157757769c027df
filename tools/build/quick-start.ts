import { inRoot } from "../paths";
import { writeIfChanged } from "../support/files";
import { bundle } from "./bundle";

export async function buildQuickStart(): Promise<void> {
  writeIfChanged(inRoot("dist/quick-start.cjs"), (await bundle("provider/quick-start.ts")).code);
}
