export type Major = 8 | 9;
export type Value = string | number | string[];
export type Values = Record<string, Value | undefined>;

/** Returns what is wrong with a text, in PVE's words, or undefined. */
export type Format = (text: string, pve: Major) => string | undefined;

export interface Rules {
  /** The only major version that knows the parameter. */
  only?: Major;
  /** Another parameter that must come with this one. */
  requires?: string;
  /** In a property string: the field that a bare value sets. */
  defaultKey?: boolean;
  /** In a property string: another name for the named field. */
  alias?: string;
  /** In a property string: `virtio=MAC` also sets the field named here to `virtio`. */
  keyAlias?: string;
}

export interface TextRules extends Rules {
  format?: Format;
  /** Must match the whole value; anchors are implied. */
  pattern?: RegExp;
  minLength?: number;
  maxLength?: number;
}

export interface Param<T extends Value = Value> extends TextRules {
  type: "string" | "integer" | "number" | "boolean" | "array";
  required?: boolean;
  min?: number;
  max?: number;
  choices?: readonly string[];
  /** A `-list` format: `format` applies to each item, and repeated keys are accepted. */
  isList?: boolean;
  items?: Param;
  fields?: Params;
  /** Never set: it carries the type of the validated value. */
  value?: T;
}

export type Params = Readonly<Record<string, Param>>;

type ValueOf<P> = P extends Param<infer T> ? T : never;
export type Validated<P extends Params> = {
  -readonly [K in keyof P as P[K] extends { required: true } ? K : never]: ValueOf<P[K]>;
} & { -readonly [K in keyof P as P[K] extends { required: true } ? never : K]?: ValueOf<P[K]> };

export const text = (rules: TextRules = {}): Param<string> => ({ type: "string", ...rules });
export const formatted = (format: Format, rules: TextRules = {}): Param<string> => text({ format, ...rules });
export const int = (min?: number, max?: number, rules: TextRules = {}): Param<number> => ({
  type: "integer",
  min,
  max,
  ...rules,
});
export const decimal = (min?: number, max?: number, rules: Rules = {}): Param<number> => ({
  type: "number",
  min,
  max,
  ...rules,
});
/** Validated to the number 0 or 1. */
export const flag = (rules: Rules = {}): Param<number> => ({ type: "boolean", ...rules });

/** The choices may be one text, with spaces between them. */
export const oneOf = (choices: string | readonly string[], rules: Rules = {}): Param<string> => ({
  type: "string",
  choices: typeof choices === "string" ? choices.split(" ") : choices,
  ...rules,
});

/** A text of several items, which `splitList` takes apart. */
export const list = (format?: Format, rules: TextRules = {}): Param<string> => ({
  type: "string",
  isList: true,
  format,
  ...rules,
});
export const array = (items: Param = text(), rules: Rules = {}): Param<string[]> => ({
  type: "array",
  items,
  ...rules,
});

/** Checked against `fields` and passed on as it was sent. A `format` then judges the whole text. */
export const propertyString = (fields: Params, rules: TextRules = {}): Param<string> => ({
  type: "string",
  fields,
  ...rules,
});

export const required = <T extends Value>(param: Param<T>): Param<T> & { required: true } => ({
  ...param,
  required: true,
});

/** `net0` to `net31` are `numbered("net", 32, …)`. */
export const numbered = (prefix: string, count: number, param: Param): Params =>
  Object.fromEntries(Array.from({ length: count }, (_, index) => [`${prefix}${index}`, param]));

/** Gives one declaration to several names, which are separated by spaces. */
export const each = (names: string, param: Param): Params =>
  Object.fromEntries(names.split(" ").map((name) => [name, param]));

export const allOptional = (params: Params): Params =>
  Object.fromEntries(Object.entries(params).map(([name, param]) => [name, { ...param, required: false }]));

export function splitList(value: Value | undefined): string[] {
  if (Array.isArray(value)) return value;
  const joined = String(value ?? "");
  return joined.split(joined.includes("\0") ? "\0" : /[,;\s]+/).filter((item) => item !== "");
}
