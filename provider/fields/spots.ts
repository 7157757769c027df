import type { Config, Format } from "./formats";
import type { Device, FieldNode, Fields, Leaf, Traits } from "./nodes";
import { type Path, type Tree, isTree } from "./paths";

/** One place in a resource, in the user's coordinates (`path`) and in PVE's (`key` and `part`). */
export interface Spot<N extends FieldNode = FieldNode> {
  readonly node: N;
  readonly path: Path;
  readonly key?: string;
  readonly part?: string;
  readonly format?: Format;
  /** The device that it is or lies in. */
  readonly device?: Device;
  /** Its own, else those of what it lies in. */
  readonly traits: Traits & { source?: boolean };
}

/** A spot that PVE holds. */
export type Bound<N extends FieldNode> = Spot<N> & { readonly key: string };

export const isLeaf = (spot: Spot): spot is Spot<Leaf> => spot.node.kind === "leaf";
export const isDevice = (spot: Spot): spot is Bound<Device> => spot.node.kind === "device";
export const isOption = (spot: Spot): spot is Bound<Leaf> =>
  isLeaf(spot) && (spot.node.role === "option" || spot.node.role === "identifier");
export const isSetting = (spot: Spot): spot is Spot<Leaf> => isLeaf(spot) && spot.node.role === "setting";
export const isSecret = ({ options }: Leaf): boolean => options.secret === true || options.writeOnly !== undefined;

export const hasSecretKey = ({ node, path }: Spot<Leaf>): boolean =>
  node.options.secretKeys?.test(String(path.at(-1))) ?? false;

// Every operation walks hundreds of spots, and none of them ever changes.
const roots = new WeakMap<Fields, Spot>();
const children = new WeakMap<Spot, Map<string, Spot>>();
const declared = new WeakMap<Spot, readonly Spot[]>();

export function rootOf(fields: Fields): Spot {
  let root = roots.get(fields);
  if (!root) {
    root = { node: { kind: "group", description: "", fields, options: {} }, path: [], traits: {} };
    roots.set(fields, root);
  }
  return root;
}

export function childOf(parent: Spot, name: string): Spot | undefined {
  let known = children.get(parent);
  if (!known) children.set(parent, (known = new Map<string, Spot>()));
  let child = known.get(name);
  if (!child && (child = findChild(parent, name))) known.set(name, child);
  return child;
}

function findChild(parent: Spot, name: string): Spot | undefined {
  const { node: outer } = parent;
  if (outer.kind === "leaf") return undefined;
  if (outer.kind !== "map") {
    const node = Object.hasOwn(outer.fields, name) ? outer.fields[name] : undefined;
    return node && place(parent, name, node);
  }
  const key = outer.slots.keyOf(name);
  return key === undefined ? undefined : place(parent, name, outer.element, key);
}

function place(parent: Spot, name: string, node: FieldNode, slotKey?: string): Spot {
  const own: Spot["traits"] = node.options;
  const inherited = parent.traits;
  const traits = {
    effect: own.effect ?? inherited.effect,
    since: own.since ?? inherited.since,
    rootOnly: own.rootOnly ?? inherited.rootOnly,
    source: own.source ?? inherited.source,
  };
  const spot = {
    node,
    path: [...parent.path, name],
    traits,
    key: slotKey ?? parent.key,
    format: parent.format,
    device: parent.device,
  };
  if (node.kind === "device") return { ...spot, key: slotKey ?? node.key, format: node.options.format, device: node };
  if (node.kind === "group") return { ...spot, format: node.options.format ?? parent.format };
  if (node.kind === "map" || slotKey !== undefined || node.name === undefined) return spot;
  if (node.holder) return { ...spot, ...node.holder, part: node.name };
  return parent.format ? { ...spot, part: node.name } : { ...spot, key: node.name };
}

export function spotAt(fields: Fields, path: Path): Spot | undefined {
  return path.reduce<Spot | undefined>((spot, step) => spot && childOf(spot, String(step)), rootOf(fields));
}

/** Whether the config has the device that the spot is or lies in. True outside devices. */
export function isPresent({ device, key = "" }: Spot, config: Config): boolean {
  const raw = config[key];
  return device === undefined || (raw !== undefined && (device.options.holds?.(raw) ?? true));
}

const bySlot = new Intl.Collator("en", { numeric: true }).compare;

/** The spots right below one: all fields of an object, and the slots and devices that the config has. */
export function childrenIn(spot: Spot, config: Config): Spot[] {
  const { node } = spot;
  if (node.kind === "leaf") return [];
  const isThere = (child: Spot): boolean => !isDevice(child) || isPresent(child, config);
  if (node.kind !== "map") return fieldsOf(spot, node.fields).filter(isThere);
  const names: string[] = [];
  for (const key of Object.keys(config)) {
    const name = node.slots.slotOf(key);
    if (name !== undefined) names.push(name);
  }
  return names
    .sort(bySlot)
    .flatMap((name) => childOf(spot, name) ?? [])
    .filter(isThere);
}

function fieldsOf(spot: Spot, fields: Fields): readonly Spot[] {
  let known = declared.get(spot);
  if (!known) declared.set(spot, (known = Object.keys(fields).flatMap((name) => childOf(spot, name) ?? [])));
  return known;
}

/** A spot and everything below it that the config has room for, parents first. */
export function spotsIn(spot: Spot, config: Config, found: Spot[] = []): Spot[] {
  found.push(spot);
  if (!isLeaf(spot)) for (const child of childrenIn(spot, config)) spotsIn(child, config, found);
  return found;
}

export interface Stated {
  readonly spot: Spot;
  readonly value: unknown;
}

/** The leaves and devices that the values state, parents first. Names that are no fields are passed over. */
export function statedIn(fields: Fields, values: Tree): Stated[] {
  const stated: Stated[] = [];
  const visit = (parent: Spot, tree: Tree): void => {
    for (const name of Object.keys(tree)) {
      const value = tree[name];
      const spot = value === undefined || value === null ? undefined : childOf(parent, name);
      if (spot === undefined) continue;
      if (isLeaf(spot)) stated.push({ spot, value });
      else if (isTree(value)) {
        if (isDevice(spot)) stated.push({ spot, value });
        visit(spot, value);
      }
    }
  };
  visit(rootOf(fields), values);
  return stated;
}

/** The text that a config holds for a leaf. */
export function rawAt(spot: Spot, config: Config): string | undefined {
  const raw = spot.key === undefined || !isPresent(spot, config) ? undefined : config[spot.key];
  return raw === undefined || spot.part === undefined ? raw : spot.format && partsOf(spot.format, raw)[spot.part];
}

let lastParsed: { format: Format; raw: string; parts: Config } | undefined;

/** The dozens of fields of one property string are read in a row. */
function partsOf(format: Format, raw: string): Config {
  if (lastParsed?.format !== format || lastParsed.raw !== raw) lastParsed = { format, raw, parts: format.parse(raw) };
  return lastParsed.parts;
}
