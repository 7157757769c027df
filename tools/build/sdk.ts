import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { version } from "../../provider/version";
import { inRoot } from "../paths";
import { jsonText, listFiles, writeIfChanged } from "../support/files";
import { run } from "../support/process";
import { step } from "./step";

const source = inRoot("sdk/nodejs");
const compiled = inRoot("dist/sdk");
const settings = inRoot("tools/build/tsconfig.sdk.json");

/** Only tsc will do: the generated code loads its modules lazily by assigning to `exports`. */
export async function buildSdk(): Promise<void> {
  if (!existsSync(source)) return;
  const files = (): string[] =>
    [source, compiled].flatMap((folder) => listFiles(folder).map((name) => join(folder, name)));
  await step(
    "sdk",
    () => [settings, inRoot("package.json"), ...files()],
    async () => {
      removeOrphans();
      await run(process.execPath, [
        require.resolve("typescript/bin/tsc"),
        "--project",
        settings,
        "--noCheck",
        "--incremental",
        "--tsBuildInfoFile",
        join(compiled, ".tsbuildinfo"),
      ]);
      // The SDK reads its version from here, and asks the engine for the plugin of that version.
      writeIfChanged(join(compiled, "package.json"), jsonText({ version, type: "commonjs" }));
    },
  );
}

/** tsc leaves the output of a source that is gone. */
function removeOrphans(): void {
  for (const name of listFiles(compiled)) {
    if (!existsSync(join(source, name.replace(/\.(d\.ts|js)$/, ".ts"))) && /\.(ts|js)$/.test(name))
      rmSync(join(compiled, name));
  }
}
