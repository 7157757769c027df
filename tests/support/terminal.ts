import { PassThrough } from "node:stream";
import type { Registry } from "../../provider/cli/command";
import { commands } from "../../provider/cli/commands";
import { runCommandLine } from "../../provider/cli/dispatch";
import { Terminal } from "../../provider/cli/terminal";

interface Session {
  env?: NodeJS.ProcessEnv;
  /** Makes the streams terminals, and types each answer once its question has been shown. */
  answers?: [question: RegExp, answer: string][];
  registry?: Registry;
}

/** Runs `pulumi-proxmox ARGS` in this process. */
export async function runCli(args: string[], { env = {}, answers, registry = commands }: Session = {}) {
  const [input, output, errors] = [0, 1, 2].map(() => Object.assign(new PassThrough(), { isTTY: Boolean(answers) }));
  const pending = [...(answers ?? [])];
  let stdout = "";
  let stderr = "";
  output.on("data", (chunk) => (stdout += chunk));
  errors.on("data", (chunk) => {
    stderr += chunk;
    if (!pending[0]?.[0].test(String(chunk))) return;
    const [, answer] = pending.shift()!;
    setImmediate(() => input.write(`${answer}\r`));
  });
  const exitCode = await runCommandLine(registry, args, new Terminal(input, output, errors, env));
  await new Promise(setImmediate);
  return { exitCode, stdout, stderr };
}
