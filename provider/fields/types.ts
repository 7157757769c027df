import { isIP } from "node:net";
import type { Fields } from "./nodes";

/** What a value looks like to a program. Schema types and the first round of validation follow from it. */
export type Shape =
  | { kind: "string" | "integer" | "number" | "boolean" | "any" | "asset" | "archive" }
  | { kind: "enum"; values: readonly string[] }
  | { kind: "list" | "map"; of: Shape }
  | { kind: "object"; name: string; fields: Fields };

/** A kind of value: how it is checked, written for PVE, read back and compared. */
export interface ValueType<T> {
  readonly shape: Shape;
  /** Shown when a value has the wrong shape: `a size with a unit, such as "8G"`. */
  readonly expected?: string;
  /** The text is a JSON array, sent as one parameter for each item. */
  readonly repeated?: boolean;
  /** PVE stores it without escaping: see stored-text.ts. */
  readonly isUnescaped?: boolean;
  /** What is wrong with a value of the right shape, and what to write instead. */
  problem?(value: T): string | undefined;
  /** The empty string means "not set". */
  encode(value: T): string;
  decode(raw: string): T;
  /** Equal for texts that mean the same. */
  canonical?(raw: string): string;
}

const verbatim = { encode: (value: string) => value, decode: (raw: string) => raw };

/** One line of text. */
export const text: ValueType<string> = {
  shape: { kind: "string" },
  ...verbatim,
  problem: (value) => (/\p{Cc}/u.test(value) ? "must be one line, without control characters" : undefined),
  canonical: (raw) => raw.trim(),
};

/** Text in which every character counts: passwords, file contents. */
export const exactText: ValueType<string> = { shape: { kind: "string" }, ...verbatim };

/** A secret that PVE keeps on a line of a config file. */
export const exactLine: ValueType<string> = {
  ...text,
  canonical: undefined,
  problem: (value) =>
    text.problem?.(value) ??
    (value === value.trim() ? undefined : "must not start or end with white space, which PVE drops"),
};

/** Prose, whose trailing white space and line ends PVE does not keep. */
export const multilineText: ValueType<string> = {
  ...exactText,
  canonical: (raw) => raw.replace(/\r\n?/g, "\n").trimEnd(),
};

/** A type with one more rule. `expected` completes "must be …". */
export function restricted<T>(type: ValueType<T>, accepts: (value: T) => boolean, expected: string): ValueType<T> {
  return {
    ...type,
    expected,
    problem: (value) => (accepts(value) ? type.problem?.(value) : `must be ${expected}, not ${JSON.stringify(value)}`),
  };
}

export const matching = (pattern: RegExp, expected: string): ValueType<string> =>
  restricted(text, (value) => pattern.test(value), expected);

export const caseless = (type: ValueType<string>): ValueType<string> => ({
  ...type,
  canonical: (raw) => raw.trim().toLowerCase(),
});

const isOn = (raw: string): boolean => /^(1|on|yes|true)$/i.test(raw.trim());

/** A boolean that PVE spells in its own way, or the other way round (`flagAs("0", "1")` for a `disable` key). */
export function flagAs(on: string, off: string): ValueType<boolean> {
  const decode = (raw: string): boolean => raw === on || (raw !== off && isOn(raw) === isOn(on));
  return {
    shape: { kind: "boolean" },
    encode: (value) => (value ? on : off),
    decode,
    canonical: (raw) => String(decode(raw)),
  };
}
export const flag = flagAs("1", "0");

function numeric(kind: "integer" | "number", min = -Infinity, max = Infinity): ValueType<number> {
  const type: ValueType<number> = {
    shape: { kind },
    encode: String,
    decode: Number,
    canonical: (raw) => (raw.trim() === "" || Number.isNaN(Number(raw)) ? raw.trim() : String(Number(raw))),
  };
  const noun = kind === "integer" ? "a whole number" : "a number";
  const bounds = max < Infinity ? ` from ${min} to ${max}` : min > -Infinity ? ` of at least ${min}` : "";
  return restricted(type, (value) => value >= min && value <= max, noun + bounds);
}
export const int = (min?: number, max?: number): ValueType<number> => numeric("integer", min, max);
export const decimal = (min?: number, max?: number): ValueType<number> => numeric("number", min, max);

/** A closed set. Sets that grow with PVE's releases are `text`. */
export function oneOf<const V extends string>(...values: V[]): ValueType<V> {
  return { shape: { kind: "enum", values }, encode: (value) => value, decode: (raw) => raw as V };
}

export interface ListOptions {
  /** What joins the items when we write them; `;` unless given. */
  separator?: string;
  /** What may part them when we read; `;`, `,` or white space unless given. */
  split?: RegExp;
  /** Order and duplicates mean nothing. */
  unordered?: boolean;
  /** PVE takes and returns an array rather than joined text. */
  repeated?: boolean;
}

export function list<T>(item: ValueType<T>, options: ListOptions = {}): ValueType<T[]> {
  const { separator = ";", split = /[;,\s]+/, unordered, repeated } = options;
  const items = (raw: string): string[] => {
    const array = jsonArray(raw)?.map((entry) => (typeof entry === "string" ? entry : JSON.stringify(entry)));
    return (array ?? (repeated ? [raw] : raw.split(split))).filter((entry) => entry.trim() !== "");
  };
  const join = (entries: string[]): string =>
    repeated && entries.length > 0 ? JSON.stringify(entries) : entries.join(separator);
  const itemProblem = (value: T): string | undefined => {
    const problem = item.problem?.(value);
    if (problem !== undefined) return problem;
    const raw = item.encode(value);
    if (raw.trim() === "") return "must not be empty";
    return !repeated && split.test(raw) ? `holds a separator: make ${JSON.stringify(raw)} several items` : undefined;
  };
  return {
    shape: { kind: "list", of: item.shape },
    repeated,
    problem(values) {
      const problems = values.map(itemProblem).flatMap((problem, index) => (problem ? `item ${index} ${problem}` : []));
      return problems.join("; ") || undefined;
    },
    encode: (values) => join(values.map((value) => item.encode(value))),
    decode: (raw) => items(raw).map((entry) => item.decode(entry)),
    canonical(raw) {
      const entries = items(raw).map((entry) => item.canonical?.(entry) ?? entry);
      return join(unordered ? [...new Set(entries)].sort() : entries);
    },
  };
}

function jsonArray(raw: string): unknown[] | undefined {
  if (!raw.startsWith("[")) return undefined;
  try {
    return JSON.parse(raw) as unknown[];
  } catch {
    return undefined;
  }
}

/** A value that PVE never holds as an option: for settings, outputs and the results of functions. */
export function json<T>(shape: Shape): ValueType<T> {
  return { shape, encode: (value) => JSON.stringify(value), decode: (raw) => JSON.parse(raw) as T };
}
export const mapOf = <T>(item: ValueType<T>): ValueType<Record<string, T>> => ({
  ...json({ kind: "map", of: item.shape }),
  problem(values) {
    const problems = Object.entries(values).map(([name, value]) => [name, item.problem?.(value)]);
    return problems.flatMap(([name, problem]) => (problem ? `"${name}" ${problem}` : [])).join("; ") || undefined;
  },
});

/** One spelling for each address, with or without a prefix length. */
export function canonicalAddress(raw: string): string {
  const [address = "", ...prefix] = raw.trim().toLowerCase().split("/");
  if (isIP(address) !== 6 || address.includes("%")) return raw.trim().toLowerCase();
  return [new URL(`http://[${address}]`).hostname.slice(1, -1), ...prefix].join("/");
}

const isAddress = (value: string, family?: 4 | 6): boolean => (family ? isIP(value) === family : isIP(value) !== 0);

export function isCidr(value: string, family?: 4 | 6): boolean {
  const [, address = "", prefix] = /^(.+)\/(\d{1,3})$/.exec(value) ?? [];
  return isAddress(address, family) && Number(prefix) <= (isIP(address) === 4 ? 32 : 128);
}

const addressText: ValueType<string> = { ...text, canonical: canonicalAddress };
const sampleAddress = (family?: 4 | 6): string => (family === 6 ? "2001:db8::1" : "192.0.2.1");

export const ipAddress = (family?: 4 | 6): ValueType<string> =>
  restricted(addressText, (value) => isAddress(value, family), `an address such as "${sampleAddress(family)}"`);

/** An address with its prefix length, or one of the given words. */
export function cidr(family?: 4 | 6, ...words: string[]): ValueType<string> {
  const sample = `"${sampleAddress(family)}/${family === 6 ? 64 : 24}"`;
  const expected = [`an address with its prefix length, such as ${sample}`, ...words.map((word) => `"${word}"`)];
  return restricted(addressText, (value) => words.includes(value) || isCidr(value, family), expected.join(", or "));
}

export const macAddress = caseless(
  matching(/^[0-9a-f][02468ace](:[0-9a-f]{2}){5}$/i, 'a unicast MAC address such as "BC:24:11:00:00:01"'),
);
