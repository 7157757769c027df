import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { type Cluster, defineState, errorText, type SimulatorModule } from "../core";

/** What the commands that contain `match` pretend to do. The first rule that fits counts. */
export interface CommandRule {
  match: string;
  stdout?: string;
  stderr?: string;
  exitCode?: number;
  seconds?: number;
  /** The text of the files that it leaves, by path. */
  files?: Record<string, string>;
}

const rules = defineState((): CommandRule[] => []);

/** Later calls take precedence. */
export function scriptCommands(cluster: Cluster, ...more: CommandRule[]): void {
  rules(cluster).unshift(...more);
}

export const ruleFor = (cluster: Cluster, command: string): CommandRule | undefined =>
  rules(cluster).find(({ match }) => command.includes(match));

const isText = (value: unknown): boolean => typeof value === "string";
const isObject = (value: unknown): value is object => typeof value === "object" && !!value && !Array.isArray(value);
const CHECKS = new Map<string, [(value: unknown) => boolean, string]>([
  ["match", [isText, "a string"]],
  ["stdout", [isText, "a string"]],
  ["stderr", [isText, "a string"]],
  ["exitCode", [Number.isInteger, "a whole number"]],
  ["seconds", [(value) => typeof value === "number" && value >= 0, "a number"]],
  ["files", [(value) => isObject(value) && Object.values(value).every(isText), "a map from paths to texts"]],
]);

function parseRules(text: string): CommandRule[] {
  const list: unknown = JSON.parse(text.replace(/^\uFEFF/, ""));
  if (!Array.isArray(list)) throw new Error('it must be a list, such as [{ "match": "kubectl", "stdout": "ok" }]');
  for (const [index, rule] of list.entries()) {
    if (!isObject(rule) || !("match" in rule)) throw new Error(`rule ${index + 1} must be an object with a "match"`);
    for (const [key, value] of Object.entries(rule)) {
      const [fits, expected] = CHECKS.get(key) ?? [];
      if (!fits) throw new Error(`rule ${index + 1} has "${key}", which is none of ${[...CHECKS.keys()].join(", ")}`);
      if (!fits(value)) throw new Error(`"${key}" in rule ${index + 1} must be ${expected}`);
    }
  }
  return list as CommandRule[];
}

export const commandsModule: SimulatorModule = {
  routes: [],
  async start(cluster) {
    if (!cluster.options.guestsDir) return;
    const path = join(cluster.options.guestsDir, "commands.json");
    try {
      scriptCommands(cluster, ...parseRules(await readFile(path, "utf8")));
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code === "ENOENT") return;
      throw new Error(`Cannot load ${path}: ${errorText(error)}`, { cause: error });
    }
  },
};
