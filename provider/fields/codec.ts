import { type Config, type Format, jsonParts } from "./formats";
import type { Fields, Leaf, Values } from "./nodes";
import { type Path, type Tree, isTree } from "./paths";
import {
  type Spot,
  childrenIn,
  hasSecretKey,
  isDevice,
  isLeaf,
  isOption,
  isSecret,
  rawAt,
  rootOf,
  statedIn,
} from "./spots";
import { type ListOptions, type ValueType, json, list } from "./types";
import { problemsOf } from "./validate";

/** What PVE returns in place of a password. */
export const MASK = "**********";

/** A leaf's text in a form that is equal for equal meanings. Absent, empty and PVE's default are one meaning. */
export function meaningOf({ type, options }: Leaf, raw: string | undefined): string {
  const canonical = (text: string): string => (text === "" ? "" : (type.canonical?.(text) ?? text));
  const meaning = canonical(raw ?? "");
  const unsaid = options.absent ?? options.assumed;
  return meaning === "" && unsaid !== undefined ? canonical(type.encode(unsaid)) : meaning;
}

export function isSatisfied(leaf: Leaf, live: string | undefined, wanted: string | undefined, config: Config): boolean {
  if (live && wanted && leaf.options.satisfiedBy) return leaf.options.satisfiedBy(live, wanted, config);
  return meaningOf(leaf, live) === meaningOf(leaf, wanted);
}

/** A leaf's effective value: what the config holds, else PVE's default. */
export function decodeLeaf(spot: Spot<Leaf>, config: Config): unknown {
  const { type, options } = spot.node;
  const raw = rawAt(spot, config);
  if (raw === undefined || raw === "" || (options.writeOnly && raw === MASK)) return options.absent;
  const value = type.decode(raw);
  return Number.isNaN(value) ? options.absent : value;
}

/** Builds a tree over the spots of a config. Empty groups and maps are kept or left out; devices always stay. */
function build(spot: Spot, config: Config, read: (leaf: Spot<Leaf>) => unknown, keepEmpty: boolean): unknown {
  if (isLeaf(spot)) return read(spot);
  const entries: [unknown, unknown][] = [];
  for (const child of childrenIn(spot, config)) {
    const value = build(child, config, read, keepEmpty);
    if (value !== undefined) entries.push([child.path.at(-1), value]);
  }
  return entries.length > 0 || keepEmpty || isDevice(spot) ? Object.fromEntries(entries) : undefined;
}

/** The effective value of every field. Settings, which PVE does not hold, come from `setting`. */
export function decode<F extends Fields>(fields: F, config: Config, setting?: (path: Path) => unknown): Values<F> {
  const read = (leaf: Spot<Leaf>): unknown =>
    leaf.node.role === "setting" ? (setting?.(leaf.path) ?? leaf.node.options.absent) : decodeLeaf(leaf, config);
  return build(rootOf(fields), config, read, true) as Values<F>;
}

/** What a person would write for the config: no defaults, bookkeeping, secrets, or values that we would refuse. */
export function describe<F extends Fields>(fields: F, config: Config): Values<F> {
  const read = (spot: Spot<Leaf>): unknown => {
    const raw = rawAt(spot, config);
    if (!isOption(spot)) return undefined;
    const { options, type } = spot.node;
    if (raw === undefined) return options.required ? options.absent : undefined;
    const { imported = !options.generated && !isSecret(spot.node) && !hasSecretKey(spot) } = options;
    if (!(typeof imported === "function" ? imported(raw, config, spot.key) : imported)) return undefined;
    if (!options.required && meaningOf(spot.node, raw) === meaningOf(spot.node, undefined)) return undefined;
    const value = type.decode(raw);
    const usable = problemsOf(spot, value).length === 0 && isSatisfied(spot.node, raw, type.encode(value), config);
    return usable ? value : undefined;
  };
  return build(rootOf(fields), config, read, false) ?? {};
}

/** Flat values by PVE's names. For records; a resource's fields go through a plan. */
export function encodeParts(fields: Fields, values: Tree): Record<string, string> {
  const entries = statedIn(fields, values).flatMap(({ spot, value }) =>
    isOption(spot) ? [[spot.key, spot.node.type.encode(value)] as const] : [],
  );
  return Object.fromEntries(entries.filter(([, raw]) => raw !== ""));
}

export interface RecordOptions extends Pick<ListOptions, "unordered"> {
  /** How PVE writes one record; JSON objects unless given. */
  format?: Format;
  /** Parts, by PVE's names, that a record gets unless it states them. */
  startingValues?: Config;
}

/** A list of flat objects that PVE holds, such as firewall rules. The list is one value, compared record by record. */
export function records<F extends Fields>(
  name: string,
  fields: F,
  options: RecordOptions = {},
): ValueType<Values<F>[]> {
  const { format = jsonParts, startingValues = {}, unordered } = options;
  const leaves = Object.entries(fields).flatMap(([name, node]) => (node.kind === "leaf" ? [{ name, node }] : []));
  const record: ValueType<Values<F>> = {
    shape: { kind: "object", name, fields },
    problem(value) {
      const broken = Object.entries(encodeParts(fields, value)).find(([, raw]) => raw.includes(","));
      return format !== jsonParts && broken ? `must not hold a comma in "${broken[0]}"` : undefined;
    },
    encode: (value) => format.print({ ...startingValues, ...encodeParts(fields, value) }),
    decode(raw) {
      const parts = format.parse(raw);
      // What a record would get anyway stays unsaid, so that drift shows only what differs.
      const entries = leaves.flatMap(({ name, node }) => {
        const [live, unsaid] = [parts, startingValues].map((source) => source[node.name ?? ""]);
        if (!node.options.required && meaningOf(node, live) === meaningOf(node, unsaid)) return [];
        return [[name, live === undefined ? node.options.absent : node.type.decode(live)]];
      });
      return Object.fromEntries(entries.filter(([, value]) => value !== undefined)) as Values<F>;
    },
    canonical(raw) {
      const parts = format.parse(raw);
      return JSON.stringify(
        leaves.map(({ node }) => (node.role === "option" ? meaningOf(node, parts[node.name ?? ""]) : "")),
      );
    },
  };
  return list(record, { repeated: true, unordered });
}

/** A list of objects that is only reported, or only a setting. Its values are stored as they are. */
export const objects = <F extends Fields>(name: string, fields: F): ValueType<Values<F>[]> =>
  json({ kind: "list", of: { kind: "object", name, fields } });

/** The paths of values that are secret by their declaration. A list with a secret in it is secret as a whole. */
export function secretPaths(fields: Fields, values: Tree, { orByName = false } = {}): Path[] {
  return statedIn(fields, values).flatMap(({ spot, value }) => {
    if (!isLeaf(spot)) return [];
    const { shape } = spot.node.type;
    const item = shape.kind === "list" && shape.of.kind === "object" ? shape.of.fields : undefined;
    const holdsSecret =
      item && Array.isArray(value) && value.some((entry) => isTree(entry) && secretPaths(item, entry).length > 0);
    return isSecret(spot.node) || holdsSecret || (orByName && hasSecretKey(spot)) ? [spot.path] : [];
  });
}
