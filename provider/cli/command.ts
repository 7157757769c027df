import type { Terminal } from "./terminal";

export const exitCodes = { success: 0, failure: 1, usage: 2, interrupted: 130 } as const;

/** A failure that the user can mend. The message gives the cause and the remedy. */
export class UserError extends Error {}

/** A mistake in the arguments. */
export class UsageError extends UserError {}

export type Option = { description: string; short?: string } & (
  | { type: "boolean" }
  | { type: "string"; placeholder: string; multiple?: boolean; choices?: readonly string[] }
  | { type: "integer"; placeholder: string; min: number; max: number }
);

export type Options = Record<string, Option>;

type Value<O extends Option> = O extends { type: "boolean" }
  ? boolean
  : O extends { type: "integer" }
    ? number | undefined
    : O extends { multiple: true }
      ? string[]
      : O extends { choices: readonly (infer Choice)[] }
        ? Choice | undefined
        : string | undefined;

export interface Invocation<O extends Options> {
  options: { [Name in keyof O]: Value<O[Name]> };
  positionals: string[];
  /** `--json` was given: print JSON on standard output and nothing else there. */
  json: boolean;
  terminal: Terminal;
}

export interface Command<O extends Options = Options> {
  /** Shown by `COMMAND --help`, under the summary. */
  description?: string;
  /** Names for the usage line. One in brackets is optional, and one with dots repeats: `["FILE", "[NAME...]"]`. */
  positionals?: readonly string[];
  /** Keyed by long name. Every command also gets `--help` and `--json`. */
  options: O;
  examples?: readonly string[];
  /** Resolves to the exit code, or to nothing for success. The process lives on while a server listens. */
  run(invocation: Invocation<O>): Promise<number | void>;
}

export type Registry = Record<string, { summary: string; load: () => Promise<{ command: Command }> }>;

export function defineCommand<const O extends Options>(command: Command<O>): Command {
  return command;
}
