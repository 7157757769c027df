import {
  type Fields,
  type Path,
  type Tree,
  isLeaf,
  isWithin,
  isWithinAny,
  parsePath,
  secretPaths,
  spotAt,
  statedIn,
} from "../fields";
import { UNKNOWN, asSecret } from "../plugin/values";
import type { Program } from "./program";

/* A secret stays secret in whatever is derived from it. */

/** The outputs that are secret: by their declaration, as their inputs are, or because they may reveal a secret input. */
export function secretOutputs({ fields, secret }: Program, outputs: Tree): Path[] {
  const touchesSecret = (input: string): boolean =>
    secret.some((path) => isWithin(path, parsePath(input)) || isWithin(parsePath(input), path));
  const revealing = Object.entries(secret.length > 0 ? fields : {}).flatMap(([name, node]) =>
    node.kind === "leaf" && node.options.reveals?.some(touchesSecret) ? [[name]] : [],
  );
  return [...secret, ...secretPaths(fields, outputs, { orByName: true }), ...revealing];
}

/** A key such as `net0` says nothing; one that the user chose may be the secret. */
const isSlot = (key: string): boolean => /^[a-z]+\d+$/.test(key);

/** Where a path has the key of a map that is secret as a whole, or else -1. */
export function secretKeyIn(path: Path, fields: Fields, secret: readonly Path[]): number {
  return path.findIndex((step, index) => {
    const parent = path.slice(0, index);
    return !isSlot(String(step)) && isWithinAny(parent, secret) && spotAt(fields, parent)?.node.kind === "map";
  });
}

/** The keys of a program's secret maps. */
export function secretKeys({ fields, values, secret }: Program): string[] {
  if (secret.length === 0) return [];
  return statedIn(fields, values).flatMap(
    ({ spot: { path } }) => path[secretKeyIn(path, fields, secret)]?.toString() ?? [],
  );
}

/** Whether more than a single value is secret, so that the list of declared paths would tell what is in it. */
const hidesPaths = ({ fields, secret }: Program): boolean =>
  secret.some((path) => {
    const spot = spotAt(fields, path);
    return spot !== undefined && !isLeaf(spot);
  });

/** The hidden input that lists the declared paths. While any value is unknown so is the list, or a saved plan would not hold. */
export function declaredInput(program: Program, paths: readonly string[] | undefined): unknown {
  if (program.unknown.length > 0) return UNKNOWN;
  return paths && hidesPaths(program) ? asSecret(paths) : paths;
}
