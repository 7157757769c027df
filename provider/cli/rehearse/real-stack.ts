/** Reads of the real stack. Nothing else in a rehearsal runs Pulumi with the real backend. */
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { parse } from "yaml";
import { UserError } from "../command";
import { readIfExists } from "../files";
import { PROJECT_FILES } from "../stack-settings";
import type { Exported } from "./state";

export type Configuration = Record<string, { value?: string; objectValue?: unknown; secret?: boolean }>;

export interface RealStack {
  project: string;
  /** Without its organization and project. */
  name: string;
  /** With the secrets in clear, as is the state. */
  config: Configuration;
  exported: Exported;
}

async function ask(env: NodeJS.ProcessEnv, stack: string | undefined, ...args: string[]): Promise<string> {
  const all = [...args, "--non-interactive", ...(stack === undefined ? [] : [`--stack=${stack}`])];
  const { stdout } = await promisify(execFile)("pulumi", all, { env, maxBuffer: Infinity }).catch(
    ({ code, stderr = "" }: { code?: string; stderr?: string }) => {
      const cause = code === "ENOENT" ? "The pulumi command is not installed." : stderr.replace(/^error: /, "").trim();
      throw new UserError(`Cannot read the stack${stack === undefined ? "" : ` ${stack}`}. ${cause}`);
    },
  );
  return stdout;
}

async function projectName(): Promise<string> {
  for (const file of PROJECT_FILES) {
    const text = await readIfExists(file);
    if (text !== undefined) return String((parse(text) as { name?: unknown } | null)?.name);
  }
  throw new UserError("There is no Pulumi.yaml here. Run this in the project's folder.");
}

export const exportStack = async (env: NodeJS.ProcessEnv, stack: string | undefined): Promise<Exported> =>
  JSON.parse(await ask(env, stack, "stack", "export", "--show-secrets")) as Exported;

export async function readRealStack(env: NodeJS.ProcessEnv, stack: string | undefined): Promise<RealStack> {
  const project = await projectName();
  const [fullName, config, exported] = await Promise.all([
    stack ?? ask(env, stack, "stack", "--show-name"),
    ask(env, stack, "config", "--json", "--show-secrets"),
    exportStack(env, stack),
  ]);
  return { project, name: fullName.trim().replace(/.*\//, ""), config: JSON.parse(config) as Configuration, exported };
}
