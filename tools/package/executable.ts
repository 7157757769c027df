import { join } from "node:path";
import { bundleProgram } from "../build/programs";
import { step } from "../build/step";
import { inRoot } from "../paths";
import { writeIfChanged } from "../support/files";
import { run } from "../support/process";
import { bunTarget, ensureBun, type Target } from "../toolchain/bun";
import { bunVersion } from "../toolchain/pins";
import { executableFolder, executableName, plugin } from "./release";

const script = inRoot(".cache/executable", `${plugin}.cjs`);
export const notices = inRoot(".cache/executable", `${plugin}.licenses.txt`);

const bunNotice = `===== Bun ${bunVersion} (MIT)

The executable holds the Bun runtime, which links JavaScriptCore (LGPL-2) and other libraries. Their licences, and how
to link Bun anew, are at https://bun.com/docs/project/license.`;

/** Bundles the plugin and the command into the one script that every target's executable holds. */
export async function bundleForExecutables(): Promise<void> {
  const { code, licenses } = await bundleProgram("provider/cli/executable.ts");
  writeIfChanged(script, code);
  writeIfChanged(notices, `${bunNotice}\n\n${licenses}`);
}

/** Resolves to the executable's path. */
export async function compileExecutable(target: Target): Promise<string> {
  const executable = join(executableFolder(target), executableName(target));
  await step(
    bunTarget(target),
    () => [script, executable, inRoot("tools/package/executable.ts"), inRoot("tools/toolchain/pins.ts")],
    async () => {
      const flags = [
        "--compile",
        "--bytecode",
        `--target=${bunTarget(target).replace("aarch64", "arm64")}`,
        `--compile-executable-path=${await ensureBun(target)}`,
        // The plugin runs in the user's project, whose files must not configure it.
        "--no-compile-autoload-dotenv",
        "--no-compile-autoload-bunfig",
        "--external=*.node",
        "--external=cpu-features",
      ];
      await run(await ensureBun(), ["build", ...flags, `--outfile=${executable}`, script]);
    },
  );
  return executable;
}
