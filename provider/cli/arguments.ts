import { parseArgs } from "node:util";
import { closest, distance } from "fastest-levenshtein";
import { type Command, type Option, type Options, UsageError } from "./command";

export const commonOptions: Options = {
  json: { type: "boolean", description: "Print the result as JSON" },
  help: { type: "boolean", short: "h", description: "Show this help" },
};

type Value = string | number | boolean | string[] | undefined;

export function didYouMean(word: string, known: string[], prefix = ""): string {
  const best = known.length > 0 ? closest(word, known) : undefined;
  return best !== undefined && distance(word, best) <= 2 ? ` Did you mean ${prefix}${best}?` : "";
}

export function parseArguments(
  command: Command,
  args: string[],
): { values: Record<string, Value>; positionals: string[] } {
  const options = new Map(Object.entries({ ...command.options, ...commonOptions }));
  const values = Object.fromEntries([...options].map(([name, option]) => [name, absentValue(option)]));
  const { tokens, positionals } = parseArgs({
    args,
    strict: false,
    tokens: true,
    options: Object.fromEntries(
      [...options].map(([name, { type, short }]) => [
        name,
        { type: type === "boolean" ? "boolean" : "string", ...(short && { short }) },
      ]),
    ),
  });

  for (const token of tokens) {
    if (token.kind !== "option") continue;
    const option = options.get(token.name);
    if (!option) {
      throw new UsageError(`Unknown option ${token.rawName}.${didYouMean(token.name, [...options.keys()], "--")}`);
    }
    const swallowedAnOption = token.inlineValue === false && token.value.startsWith("--");
    const value = parseValue(token.rawName, option, swallowedAnOption ? undefined : token.value);
    const earlier = values[token.name];
    values[token.name] = Array.isArray(earlier) ? [...earlier, String(value)] : value;
  }
  checkPositionals(command.positionals ?? [], positionals);
  return { values, positionals };
}

function absentValue(option: Option): Value {
  if (option.type === "boolean") return false;
  return option.type === "string" && option.multiple ? [] : undefined;
}

function parseValue(flag: string, option: Option, text: string | undefined): string | number | boolean {
  if (option.type === "boolean") {
    if (text !== undefined) throw new UsageError(`${flag} takes no value.`);
    return true;
  }
  if (text === undefined) throw new UsageError(`${flag} needs a value: ${flag} ${option.placeholder}.`);
  if (option.type === "integer") {
    const number = /^-?\d+$/.test(text) ? Number(text) : NaN;
    if (number >= option.min && number <= option.max) return number;
    throw new UsageError(`${flag} must be a whole number from ${option.min} to ${option.max}, not "${text}".`);
  }
  if (option.choices && !option.choices.includes(text)) {
    throw new UsageError(`${flag} must be one of ${option.choices.join(", ")}, not "${text}".`);
  }
  return text;
}

function checkPositionals(names: readonly string[], given: string[]): void {
  const missing = names.filter((name) => !name.startsWith("["))[given.length];
  if (missing) throw new UsageError(`${missing} is missing.`);
  if (given.length > names.length && !names.at(-1)?.includes("...")) {
    throw new UsageError(`Unexpected argument "${given[names.length]}".`);
  }
}
