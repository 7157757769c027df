import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { LoggedRequest } from "../../simulator";
import { BY_HAND, type Json } from "./raw-api";

const FOLDER = process.env.PVE_SCHEMA_DIR ?? join(__dirname, "../../../shared");
const FILES = { 8: "pve-8.4-api.json", 9: "pve-9.1-api.json" };

/** The routes of PVE 9.2 that the schema of 9.1 lacks. */
const NEWER_ROUTES = [/^\/cluster\/qemu\/custom-cpu-models(\/|$)/];

/** What PVE 9.2 takes and the schema of 9.1 lacks, as `METHOD /route parameter`. */
const NEWER_THAN_SCHEMA = [
  /^(POST|PUT) \/cluster\/sdn\/fabrics\/\S+ (protocol|delete) is not one of/,
  /^(POST|PUT) \/cluster\/sdn\/fabrics\/fabric\S* (persistent_keepalive|bfd|redistribute|route_\w+) is unknown/,
  /^(POST|PUT) \/cluster\/sdn\/fabrics\/node\S* (asn|role|endpoint|public_key|allowed_ips|peers) is unknown/,
  /^PUT \/cluster\/options location\b/,
  /^(POST|PUT) \/cluster\/ha\/resources\S* auto-rebalance\b/,
  /^PUT \/nodes\/\{node\}\/config location\b/,
  /^PUT \/access\/users\/\{userid\}\/token\/\{tokenid\} regenerate\b/,
  /^(POST|PUT) \/access\/domains\S* audiences\b/,
];

/** Where the published schema is stricter than PVE's code: it takes unlisted parameters, or a `oneOf` is optional. */
const LAXER_THAN_SCHEMA = [
  /^DELETE \/cluster\/sdn\/fabrics\/\S+ lock-token is unknown$/,
  /^(POST|PUT) \/cluster\/sdn\/fabrics\/\S+ (delete|interfaces) is missing$/,
];

export const hasApiSchema = existsSync(join(FOLDER, FILES[9]));

const cache = new Map<string, Json>();
function load(file: string) {
  if (!cache.has(file)) cache.set(file, JSON.parse(readFileSync(join(FOLDER, file), "utf8")));
  return cache.get(file);
}

/** Every operation of a release's schema, as "METHOD /path/{placeholder}". */
export function apiOperations(pve: 8 | 9, nodes: Json[] = load(FILES[pve])): string[] {
  return nodes.flatMap(({ path, info = {}, children = [] }) => [
    ...Object.keys(info).map((method) => `${method} ${path}`),
    ...apiOperations(pve, children),
  ]);
}

/** Walks the schema's tree. A last placeholder may take several segments, as a volume id does. */
function findEndpoint(nodes: Json[], segments: string[], inPath: Record<string, string> = {}) {
  const [segment, ...rest] = segments;
  const node = nodes.find(({ text }) => text === segment) ?? nodes.find(({ text }) => text.startsWith("{"));
  if (!node) return undefined;
  const name = /^\{(.+)\}$/.exec(node.text)?.[1];
  const takesRest = /^(volume|cidr)$/.test(name ?? "");
  const found = name ? { ...inPath, [name]: takesRest ? segments.join("/") : segment } : inPath;
  return rest.length === 0 || takesRest ? { node, inPath: found } : findEndpoint(node.children ?? [], rest, found);
}

/** Perl's patterns, as far as JavaScript reads them the same. */
function toRegExp(pattern: string) {
  if (/\(\?\^?\w*x|\[:\w+:\]|\\[ApzZ]/.test(pattern)) return undefined;
  try {
    return new RegExp(
      `^(?:${pattern.replace(/\(\?\^?\w*:/g, "(?:").replaceAll("{,", "{0,")})$`,
      /\(\?\^?\w*i/.test(pattern) ? "i" : "",
    );
  } catch {
    return undefined;
  }
}

function checkValue(schema: Json, sent: unknown, name: string, inPropertyString: boolean): string[] {
  if (schema.type === "array")
    return [sent].flat().flatMap((item) => checkValue(schema.items ?? {}, item, name, false));
  if (Array.isArray(sent) && !/-list$/.test(schema.format)) return [`${name} is sent more than once`];
  const value = String(typeof sent === "boolean" ? Number(sent) : sent);
  const shapes = {
    integer: /^[+-]?\d+$/,
    number: /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i,
    boolean: inPropertyString ? /^([01]|on|off|yes|no|true|false)$/i : /^[01]$/,
  };
  const fields = typeof schema.format === "object" ? schema.format : load("pve-9.2-formats.json")[schema.format];
  return [
    shapes[schema.type]?.test(value) === false && `${name} is not of type ${schema.type}`,
    schema.enum && !schema.enum.map(String).includes(value) && `${name} is not one of ${schema.enum.join(", ")}`,
    schema.pattern && toRegExp(schema.pattern)?.test(value) === false && `${name} does not match ${schema.pattern}`,
    Number(value) < Number(schema.minimum ?? NaN) && `${name} is below ${schema.minimum}`,
    Number(value) > Number(schema.maximum ?? NaN) && `${name} is above ${schema.maximum}`,
    value.length > (schema.maxLength ?? Infinity) && `${name} is longer than ${schema.maxLength}`,
    value.length < (schema.minLength ?? 0) && `${name} is shorter than ${schema.minLength}`,
    ...(fields ? checkPropertyString(fields, value, name) : []),
  ].filter((problem) => typeof problem === "string");
}

function checkPropertyString(fields: Json, text: string, name: string) {
  const sent: Record<string, string> = {};
  const problems: string[] = [];
  for (const part of text.split(",").filter((item) => item.trim())) {
    const [, key = Object.keys(fields).find((field) => fields[field].default_key), value] = /^(?:([^=]+)=)?(.*)$/s.exec(
      part,
    );
    const { alias = key, keyAlias } = fields[key] ?? {};
    if (alias in sent || value === "") problems.push(`${name}.${key} is empty or given twice`);
    if (keyAlias) sent[keyAlias] = key;
    sent[alias] = value;
  }
  return [...problems, ...checkFields(fields, sent, `${name}.`)];
}

function checkFields(fields: Json, sent: Record<string, unknown>, prefix = ""): string[] {
  const isRequired = (name: string) =>
    !Number(fields[name].optional ?? 0) && !fields[name].alias && !name.endsWith("[n]");
  const missing = Object.keys(fields).filter((name) => isRequired(name) && !(name in sent));
  return [
    ...missing.map((name) => `${prefix}${name} is missing`),
    ...Object.entries(sent).flatMap(([name, value]) => {
      const schema = fields[name] ?? fields[name.replace(/\d+$/, "[n]")];
      if (!schema) return [`${prefix}${name} is unknown`];
      if (schema.requires && !(schema.requires in sent)) return [`${prefix}${name} needs ${schema.requires}`];
      return checkValue(schema, value, prefix + name, prefix !== "");
    }),
  ];
}

function checkRequest({ method, path, params }: LoggedRequest, pve: 8 | 9) {
  const endpoint = findEndpoint(load(FILES[pve]), path.split("/").filter(Boolean));
  const info = endpoint?.node.info?.[method];
  if (!info && pve === 9 && NEWER_ROUTES.some((route) => route.test(path))) return [];
  if (!info) return [`${method} ${path} is no route`];
  const { properties = {} } = info.parameters ?? {};
  const declared = Object.entries(endpoint.inPath).filter(([name]) => name in properties);
  return checkFields(properties, { ...params, ...Object.fromEntries(declared) })
    .map((problem) => `${method} ${endpoint.node.path} ${problem}`)
    .filter(
      (problem) => pve === 8 || ![...NEWER_THAN_SCHEMA, ...LAXER_THAN_SCHEMA].some((pattern) => pattern.test(problem)),
    );
}

/** What PVE's API schema has against the logged requests, those made by hand aside. */
export function schemaViolations(requests: readonly LoggedRequest[], pve: 8 | 9): string[] {
  return [
    ...new Set(
      requests.filter(({ userAgent }) => userAgent !== BY_HAND).flatMap((request) => checkRequest(request, pve)),
    ),
  ];
}

/** Call it where tests are declared. Without the schema it declares a skipped test, and its check does nothing. */
export function useSchemaCheck(): (requests: readonly LoggedRequest[], pve: 8 | 9) => void {
  if (hasApiSchema) return (requests, pve) => expect(schemaViolations(requests, pve)).toEqual([]);
  test.skip("the provider's requests fit PVE's API schema (skipped without ../shared)", () => {});
  return () => {};
}
