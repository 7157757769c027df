import { badParams, errorText, failure } from "./errors";
import { type Major, type Param, type Params, splitList, type Validated, type Value, type Values } from "./params";

type Problems = Record<string, string>;

const UNKNOWN = "property is not defined in schema and the schema does not allow additional properties";
const BOOLEAN_WORDS = new Map([
  ...["1", "on", "yes", "true"].map((word) => [word, 1] as const),
  ...["0", "off", "no", "false"].map((word) => [word, 0] as const),
]);

export const parseBoolean = (word: Value | undefined): number | undefined =>
  BOOLEAN_WORDS.get(String(word).toLowerCase());

/** Checks a request's parameters as PVE does, and converts numbers and flags. */
export function validate(params: Params, sent: Readonly<Record<string, unknown>>, pve: Major): Values {
  const problems: Problems = {};
  const values = checkAll(params, sent, pve, "", problems);
  if (Object.keys(problems).length > 0) throw badParams(problems);
  return values;
}

/** Takes `a,b=1` apart, or throws a 500 in PVE's words. */
export function parsePropertyString<P extends Params>(
  fields: P,
  source: string,
  pve: Major = 9,
  name = "",
): Validated<P> & Values {
  const problems: Problems = {};
  const values = checkAll(fields, splitProperties(fields, source), pve, name && `${name}.`, problems);
  const lines = Object.entries(problems).map(([path, problem]) => `\n${path}: ${problem}`);
  if (lines.length > 0) throw failure(`format error${lines.join("")}`);
  return values as Validated<P> & Values;
}

function splitProperties(fields: Params, source: string): Record<string, unknown> {
  const found: Record<string, unknown> = {};
  const put = (key: string, value: string): void => {
    if (Object.hasOwn(found, key)) throw failure(`duplicate key in comma-separated list property: ${key}`);
    found[key] = fields[key]?.type === "boolean" ? (parseBoolean(value) ?? value) : value;
  };
  for (const part of source.split(",").filter((item) => item.trim() !== "")) {
    const [, key, value] = /^([^=]+)=(.+)$/.exec(part) ?? [];
    if (key !== undefined && value !== undefined) {
      const { alias, keyAlias } = fields[key] ?? {};
      if (keyAlias && Object.hasOwn(found, keyAlias)) throw failure(`key alias '${keyAlias}' is already defined`);
      if (keyAlias) put(keyAlias, key);
      put(alias ?? key, value);
    } else if (part.includes("=")) {
      throw failure("missing key in comma-separated list property");
    } else {
      const defaultKey = Object.keys(fields).find((name) => fields[name]?.defaultKey);
      if (!defaultKey) throw failure("value without key, but schema does not define a default key");
      put(defaultKey, part);
    }
  }
  return found;
}

function checkAll(
  params: Params,
  sent: Readonly<Record<string, unknown>>,
  pve: Major,
  prefix: string,
  problems: Problems,
): Values {
  const values: Values = {};
  const known = (param: Param | undefined): param is Param => param !== undefined && (param.only ?? pve) === pve;
  const absent = (name: string): boolean => sent[name] === undefined || sent[name] === null;
  for (const name in params) {
    if (params[name]?.required && known(params[name]) && absent(name)) {
      problems[prefix + name] = "property is missing and it is not optional";
    }
  }
  for (const [name, raw] of Object.entries(sent)) {
    const param = Object.hasOwn(params, name) ? params[name] : undefined;
    if (!known(param)) {
      problems[prefix + name] = UNKNOWN;
    } else if (!absent(name)) {
      values[name] = checkOne(param, raw, pve, prefix + name, problems);
      if (param.requires && absent(param.requires)) {
        problems[prefix + param.requires] = `missing property required by '${prefix}${name}'`;
      }
    }
  }
  return values;
}

function checkOne(param: Param, raw: unknown, pve: Major, path: string, problems: Problems): Value | undefined {
  if (param.items) {
    const { items } = param;
    return [raw].flat().map((item, index) => String(checkOne(items, item, pve, `${path}[${index}]`, problems)));
  }
  let scalar = raw;
  if (param.isList && Array.isArray(raw)) scalar = raw.join(",");
  if (param.type === "boolean" && typeof raw === "boolean") scalar = Number(raw);
  if (typeof scalar !== "string" && typeof scalar !== "number") {
    const kind = Array.isArray(scalar) ? "ARRAY" : typeof scalar === "boolean" ? "JSON::PP::Boolean" : "HASH";
    problems[path] = `type check ('${param.type}') failed - got ${kind}`;
    return undefined;
  }
  const value = String(scalar);
  const problem = typeProblem(param, value) ?? formatProblem(param, value, pve, path) ?? rangeProblem(param, value);
  if (problem !== undefined) problems[path] = problem;
  return param.type === "string" ? value : Number(value);
}

const SHAPES: Partial<Record<Param["type"], RegExp>> = {
  boolean: /^[01]$/,
  integer: /^[+-]?\d+$/,
  number: /^[+-]?(\d+\.\d+|\d+\.|\.\d+|\d+)([eE][+-]?\d+)?$/,
};

function typeProblem({ type, choices }: Param, value: string): string | undefined {
  if (SHAPES[type]?.test(value) === false) return `type check ('${type}') failed - got '${value}'`;
  if (choices && !choices.includes(value)) {
    return `value '${value}' does not have a value in the enumeration '${choices.join(", ")}'`;
  }
  return undefined;
}

function formatProblem({ fields, format, isList }: Param, value: string, pve: Major, path: string): string | undefined {
  try {
    if (fields) parsePropertyString(fields, value, pve, path);
    for (const item of isList ? splitList(value) : [value]) {
      const problem = format?.(item, pve);
      if (problem !== undefined) throw failure(problem);
    }
    return undefined;
  } catch (error) {
    return `invalid format - ${errorText(error)}\n`;
  }
}

function rangeProblem({ pattern, minLength, maxLength, min, max }: Param, value: string): string | undefined {
  if (pattern && !new RegExp(`^(?:${pattern.source})$`, pattern.flags).test(value)) {
    return "value does not match the regex pattern";
  }
  if (maxLength !== undefined && value.length > maxLength) return `value may only be ${maxLength} characters long`;
  if (minLength !== undefined && value.length < minLength) return `value must be at least ${minLength} characters long`;
  if (max !== undefined && Number(value) > max) return `value must have a maximum value of ${max}`;
  if (min !== undefined && Number(value) < min) return `value must have a minimum value of ${min}`;
  return undefined;
}
