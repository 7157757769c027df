import { execFile } from "node:child_process";
import { readdirSync } from "node:fs";
import { promisify } from "node:util";

/** Pulumi failed. The message is its own. */
export class StackCommandError extends Error {}

/** The stacks that have a file in the folder, each with that file's name. */
export const stackFilesIn = (folder: string): { stack: string; file: string }[] =>
  readdirSync(folder).flatMap((file) => {
    const stack = /^Pulumi\.(.+)\.ya?ml$/.exec(file)?.[1];
    return stack === undefined ? [] : [{ stack, file }];
  });

/** The output of a Pulumi command on the given stack, or else the selected one, or else the project's only one. */
export async function onStack(
  args: string[],
  { folder = ".", stack, env }: { folder?: string; stack?: string; env: NodeJS.ProcessEnv },
): Promise<string> {
  const flags = ["--non-interactive", ...(stack === undefined ? [] : [`--stack=${stack}`])];
  try {
    return (await promisify(execFile)("pulumi", [...args, ...flags], { cwd: folder, env, maxBuffer: Infinity })).stdout;
  } catch (error) {
    const { code, stderr = "" } = error as { code?: string; stderr?: string };
    const [only, another] = /no stack selected/i.test(stderr) && stack === undefined ? stackFilesIn(folder) : [];
    if (only && !another) return onStack(args, { folder, stack: only.stack, env });
    throw new StackCommandError(
      code === "ENOENT" ? "The pulumi command is not installed." : stderr.replace(/^error: /, "").trim(),
    );
  }
}
