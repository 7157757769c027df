import {
  type Fields,
  type Finding,
  type Path,
  type Spot,
  formatPath,
  isOption,
  isTree,
  isVirtual,
  isWithin,
  ownsKey,
  parsePath,
  rawAt,
  rootOf,
  spotsIn,
  valueAt,
  withValue,
  type Bound,
  type Leaf,
} from "../fields";
import { type WireObject, unwrap, wrap } from "../plugin/values";

/*
 * A program may set an option through `extraConfig` before a release gives it a field. It must go on working after
 * that, so such a key is taken as that field.
 */

const EXTRA = "extraConfig";

/** The fields that now stand for a key. None for drives, whose text says more than their fields may. */
function fieldsOf(fields: Fields, key: string, raw = ""): Spot[] {
  if (!(EXTRA in fields) || isVirtual(key) || !ownsKey(fields, key)) return [];
  const spots = spotsIn(rootOf(fields), { [key]: raw }).filter((spot) => spot.key === key);
  return spots.some(({ device }) => device?.options.dataOf !== undefined) || /^(ide|sata|scsi|virtio)\d/.test(key)
    ? []
    : spots;
}

/** For a path in `remove` or `ignoreChanges`: the fields that it now means, or else itself. */
export function promotedPaths(fields: Fields, path: Path): Path[] {
  const spots = path.length === 2 && path[0] === EXTRA ? fieldsOf(fields, String(path[1])) : [];
  const outermost = spots.filter((spot) => !spots.some((other) => other !== spot && isWithin(spot.path, other.path)));
  return outermost.length > 0 ? outermost.map((spot) => spot.path) : [path];
}

/** Moves the keys of `extraConfig` that have fields into those. One that cannot be moved whole stays, and is refused. */
export function promoteExtraConfig(fields: Fields, news: WireObject): { news: WireObject; warnings: Finding[] } {
  if (!(EXTRA in fields) || (news[EXTRA] ?? news.remove) === undefined) return { news, warnings: [] };
  const stated = unwrap(news);
  const secret = [...stated.secret];
  let { values, unknown } = stated;
  const warnings: Finding[] = [];
  const unknownKeys = unknown.flatMap((path) => (path.length === 2 && path[0] === EXTRA ? String(path[1]) : []));
  const extra = isTree(values[EXTRA]) ? values[EXTRA] : {};
  for (const key of new Set([...Object.keys(extra), ...unknownKeys])) {
    const from = [EXTRA, key];
    const isUnknown = unknownKeys.includes(key);
    const moved = isUnknown
      ? promotedPaths(fields, from).map((path) => [path, undefined] as const)
      : decoded(fields, key, extra[key]);
    const paths = moved.map(([path]) => path);
    if (paths.length === 0 || paths.some((path) => path[0] === EXTRA || valueAt(stated.values, path) !== undefined))
      continue;
    for (const [path, value] of [[from, undefined] as const, ...moved]) values = withValue(values, path, value);
    if (isUnknown) unknown = [...unknown.filter((path) => !isWithin(path, from)), ...paths];
    if (stated.secret.some((path) => isWithin(from, path))) secret.push(...paths);
    const names = paths.map(formatPath).join(", ");
    warnings.push({ path: from, message: `has a field now, and is taken as ${names}. Declare and read it there.` });
  }

  const { remove } = values;
  const removesExtra = Array.isArray(remove) && remove.some((entry) => String(entry).startsWith(EXTRA));
  if (removesExtra)
    values = {
      ...values,
      remove: remove.flatMap((entry) => promotedPaths(fields, parsePath(String(entry))).map(formatPath)),
    };
  return { news: warnings.length > 0 || removesExtra ? wrap({ values, secret, unknown }) : news, warnings };
}

/** Empty unless the fields have room for every part of the text. */
function decoded(fields: Fields, key: string, raw: unknown): (readonly [Path, unknown])[] {
  if (typeof raw !== "string") return [];
  const leaves = fieldsOf(fields, key, raw).filter((spot): spot is Bound<Leaf> => isOption(spot));
  const parts = Object.keys(leaves[0]?.part === undefined ? {} : (leaves[0].format?.parse(raw) ?? {}));
  if (parts.some((part) => !leaves.some((leaf) => leaf.part === part))) return [];
  return leaves.flatMap((leaf) => {
    const text = rawAt(leaf, { [key]: raw });
    return text === undefined ? [] : [[leaf.path, leaf.node.type.decode(text)] as const];
  });
}
