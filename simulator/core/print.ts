import type { Params, Values } from "./params";

/** Prints as PVE does: the default key bare, then required fields, then the rest, each group by name. */
export function printPropertyString(fields: Params, values: Readonly<Values>): string {
  const rest = { ...values };
  const parts: string[] = [];
  for (const [name, { keyAlias, alias }] of Object.entries(fields)) {
    if (keyAlias && alias && rest[keyAlias] === name && rest[alias] !== undefined) {
      parts.push(`${name}=${String(rest[alias])}`);
      rest[keyAlias] = rest[alias] = undefined;
    }
  }
  const rank = (name: string): number => (fields[name]?.defaultKey ? 0 : fields[name]?.required ? 1 : 2);
  const names = Object.keys(rest).filter((name) => rest[name] !== undefined);
  for (const name of names.sort().sort((a, b) => rank(a) - rank(b))) {
    parts.push(fields[name]?.defaultKey ? String(rest[name]) : `${name}=${String(rest[name])}`);
  }
  return parts.join(",");
}

const UNITS = ["", "K", "M", "G", "T"];

/** Bytes of a size such as `1.5G`, or undefined. */
export function parseSize(size: string): number | undefined {
  const [, amount, unit = ""] = /^(\d+(?:\.\d+)?)(?:([KMGT])(?:iB)?)?$/.exec(size) ?? [];
  return amount === undefined ? undefined : Math.floor(Number(amount) * 1024 ** UNITS.indexOf(unit));
}

/** Bytes in the largest unit that divides them. */
export function printSize(bytes: number): string {
  const power = UNITS.findLastIndex((_, index) => bytes % 1024 ** index === 0);
  return `${bytes / 1024 ** power}${UNITS[power]}`;
}
