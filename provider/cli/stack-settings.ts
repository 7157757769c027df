import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { formatPath } from "../fields";
import { type ProviderSettings, resolveSettings } from "../settings";
import { UserError } from "./command";
import { onStack, StackCommandError, stackFilesIn } from "./stack-command";

export interface StackSettings {
  settings: ProviderSettings;
  /** What is wrong with them, each with its remedy. */
  problems: string[];
  /** Where they came from, for people: "the stack dev and the environment". */
  source: string;
  /** Whether there is a stack in Pulumi's backend. */
  usesStack: boolean;
}

const PREFIX = "proxmox:";
export const PROJECT_FILES = ["Pulumi.yaml", "Pulumi.yml", "Pulumi.json"];

const ours = (config: Record<string, unknown>): Record<string, unknown> =>
  Object.fromEntries(
    Object.entries(config)
      .filter(([key]) => key.startsWith(PREFIX))
      .map(([key, value]) => [key.slice(PREFIX.length), value]),
  );

/** A stack that Pulumi has not made yet has nothing but its file, and no secrets in it. */
async function configOfUnmadeStack(folder: string, stack?: string): Promise<Record<string, unknown> | undefined> {
  const [only, another] = stackFilesIn(folder).filter((each) => (stack ?? each.stack) === each.stack);
  if (!only || another) return undefined;
  const { parse } = await import("yaml");
  const file = parse(readFileSync(join(folder, only.file), "utf8")) as { config?: Record<string, unknown> } | null;
  const config = ours(file?.config ?? {});
  return JSON.stringify(config).includes('"secure":') ? undefined : config;
}

/** Only Pulumi can decrypt a stack's secrets. */
async function readStackConfig(
  folder: string,
  stack: string | undefined,
  env: NodeJS.ProcessEnv,
): Promise<{ config: Record<string, unknown>; hasState: boolean }> {
  try {
    const output = await onStack(["config", "--json", "--show-secrets"], { folder, stack, env });
    const entries = Object.entries(JSON.parse(output) as Record<string, { value: string }>);
    return { config: ours(Object.fromEntries(entries.map(([key, { value }]) => [key, value]))), hasState: true };
  } catch (error) {
    if (!(error instanceof StackCommandError)) throw error;
    const config = /no stack named/i.test(error.message) && (await configOfUnmadeStack(folder, stack));
    if (config) return { config, hasState: false };
    throw new UserError(
      `Cannot read the stack's configuration. ${error.message}\nTo use the PROXMOX_VE_* variables alone, run this outside the project's folder.`,
    );
  }
}

/** The settings that the default provider would run with: the stack's configuration in a project's folder, over the environment. */
export async function stackSettings(
  env: NodeJS.ProcessEnv,
  { folder = ".", stack }: { folder?: string; stack?: string },
): Promise<StackSettings> {
  const usesStack = stack !== undefined || PROJECT_FILES.some((name) => existsSync(join(folder, name)));
  const { config = {}, hasState = false } = usesStack ? await readStackConfig(folder, stack, env) : {};
  const { settings, problems } = resolveSettings(config, env);
  return {
    settings,
    usesStack: hasState,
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
