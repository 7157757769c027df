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
      rmSync(compiled, { recursive: true, force: true });
      await run(process.execPath, [require.resolve("typescript/bin/tsc"), "--project", settings, "--noCheck"]);
      // The SDK reads its version from here, and asks the engine for the plugin of that version.
      writeIfChanged(join(compiled, "package.json"), jsonText({ version, type: "commonjs" }));
    },
  );
}
