import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { formatPath } from "../fields";
import { type ProviderSettings, resolveSettings } from "../settings";
import { UserError } from "./command";

export interface StackSettings {
  settings: ProviderSettings;
  /** What is wrong with them, each with its remedy. */
  problems: string[];
  /** Where they came from, for people: "the stack dev and the environment". */
  source: string;
  usesStack: boolean;
}

const PREFIX = "proxmox:";
const PROJECT_FILES = ["Pulumi.yaml", "Pulumi.yml", "Pulumi.json"];

/** Only Pulumi can decrypt a stack's secrets. */
async function readStackConfig(
  folder: string,
  stack: string | undefined,
  env: NodeJS.ProcessEnv,
): Promise<Record<string, string>> {
  const args = [
    "config",
    "--json",
    "--show-secrets",
    "--non-interactive",
    ...(stack === undefined ? [] : [`--stack=${stack}`]),
  ];
  const { stdout } = await promisify(execFile)("pulumi", args, { cwd: folder, env }).catch(
    ({ code, stderr }: { code?: string; stderr?: string }) => {
      const cause = code === "ENOENT" ? "The pulumi command is not installed." : stderr?.replace(/^error: /, "").trim();
      throw new UserError(
        `Cannot read the stack's configuration. ${cause}\nTo use the PROXMOX_VE_* variables alone, run this outside the project's folder.`,
      );
    },
  );
  const entries = Object.entries(JSON.parse(stdout) as Record<string, { value: string }>);
  return Object.fromEntries(
    entries.filter(([key]) => key.startsWith(PREFIX)).map(([key, { value }]) => [key.slice(PREFIX.length), value]),
  );
}

/** The settings that the default provider would run with: the stack's configuration in a project's folder, over the environment. */
export async function stackSettings(
  env: NodeJS.ProcessEnv,
  { folder = ".", stack }: { folder?: string; stack?: string },
): Promise<StackSettings> {
  const usesStack = stack !== undefined || PROJECT_FILES.some((name) => existsSync(join(folder, name)));
  const { settings, problems } = resolveSettings(usesStack ? await readStackConfig(folder, stack, env) : {}, env);
  return {
    settings,
    usesStack,
    problems: problems.map(({ path, message }) => `${formatPath(path)}: ${message}`),
    source: usesStack
      ? `the ${stack === undefined ? "selected stack" : `stack ${stack}`} and the environment`
      : "the environment",
  };
}

export const stackOption = {
  type: "string",
  short: "s",
  placeholder: "STACK",
  description: "The stack to use instead of the selected one",
} as const;
