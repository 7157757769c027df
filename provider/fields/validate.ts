import { closest, distance } from "fastest-levenshtein";
import { breaksPropertyString } from "./formats";
import type { FieldNode, Fields, Leaf } from "./nodes";
import { type Path, type Tree, isTree, isWithinAny } from "./paths";
import { type Spot, childOf, isLeaf, isSecret, rootOf } from "./spots";
import type { Shape } from "./types";

/** Something to tell the user about one property. The message follows the path, and says what to do. */
export interface Finding {
  readonly path: Path;
  readonly message: string;
}

/** Every mistake in the values. Those at `unknown` paths are missing for now, which is no mistake. */
export function validate(fields: Fields, values: Tree, unknown: readonly Path[] = []): Finding[] {
  return problemsOf(rootOf(fields), values).filter(({ path }) => !isWithinAny(path, unknown));
}

export function problemsOf(spot: Spot, value: unknown): Finding[] {
  if (isLeaf(spot)) return leafProblems(spot, value);
  const { node, path } = spot;
  if (!isTree(value)) {
    const expected =
      node.kind === "map"
        ? `a map keyed by slot (${node.slots.summary})`
        : `an object with the fields ${inputNames(node).join(", ")}`;
    return [{ path, message: `must be ${expected}` }];
  }
  const stated = Object.entries(value).filter(([, item]) => item !== undefined && item !== null);
  const wrong = stated.flatMap(([name, item]) => {
    const child = childOf(spot, name);
    return child ? problemsOf(child, item) : [{ path: [...path, name], message: strangerMessage(node, name) }];
  });
  const missing = Object.entries("fields" in node ? node.fields : {})
    .filter(
      ([name, child]) => child.kind === "leaf" && child.options.required && (value[name] ?? undefined) === undefined,
    )
    .map(([name, child]) => ({ path: [...path, name], message: `is required. ${child.description}` }));
  return [...wrong, ...missing];
}

const inputNames = (node: FieldNode): string[] =>
  Object.entries("fields" in node ? node.fields : {})
    .filter(([, child]) => child.kind !== "leaf" || child.role !== "output")
    .map(([name]) => name);

export function strangerMessage(parent: FieldNode, name: string): string {
  if (parent.kind === "map") return `is not a valid key here. Use ${parent.slots.summary}.`;
  const meant = "fields" in parent ? (byPveName(parent.fields, name) ?? suggest(name, inputNames(parent))) : undefined;
  return `is not a field. ${meant ? `Did you mean "${meant}"?` : `The fields are ${inputNames(parent).join(", ")}.`}`;
}

/** People who know PVE write its names: `cores` for `cpu.cores`, `tag` for `vlan`. */
function byPveName(fields: Fields, pveName: string): string | undefined {
  for (const [name, node] of Object.entries(fields)) {
    if (node.kind === "leaf" && node.name === pveName && node.role !== "output") return name;
    if (node.kind === "map" && /\d$/.test(pveName) && node.slots.keyOf(pveName) === pveName && node.name !== "Extra")
      return `${name}.${pveName}`;
    const inner = node.kind === "group" ? byPveName(node.fields, pveName) : undefined;
    if (inner) return `${name}.${inner}`;
  }
  return undefined;
}

/** The candidate that a misspelt word most likely means. */
export function suggest(word: string, candidates: readonly string[]): string | undefined {
  if (candidates.length === 0) return undefined;
  const lower = candidates.map((candidate) => candidate.toLowerCase());
  const best = closest(word.toLowerCase(), lower);
  return distance(word.toLowerCase(), best) <= Math.max(2, word.length / 4)
    ? candidates[lower.indexOf(best)]
    : undefined;
}

function leafProblems({ node, path, part }: Spot<Leaf>, value: unknown): Finding[] {
  if (node.role === "output") return [{ path, message: "is an output, and cannot be set." }];
  const misshapen = shapeProblems(node.type.shape, value, path, node.type.expected);
  if (misshapen.length > 0 && !isSecret(node)) return misshapen;
  if (misshapen.length > 0)
    return misshapen.map((finding) => ({ ...finding, message: finding.message.replace(/, not ["\d-].*$/s, "") }));
  const problem = node.type.problem?.(value);
  if (problem !== undefined) {
    return [{ path, message: isSecret(node) ? problem.replaceAll(JSON.stringify(value), "this value") : problem }];
  }
  if (part !== undefined && breaksPropertyString(node.type.encode(value))) {
    return [{ path, message: "must not hold a comma or a line break: PVE keeps it in a comma-separated list." }];
  }
  return [];
}

function shapeProblems(shape: Shape, value: unknown, path: Path, expected?: string): Finding[] {
  const unless = (fits: boolean, noun: string): Finding[] =>
    fits ? [] : [{ path, message: `must be ${expected ?? noun}, not ${nounOf(value)}` }];
  switch (shape.kind) {
    case "any":
      return [];
    case "asset":
    case "archive":
      return unless(isTree(value), `a Pulumi ${shape.kind}`);
    case "string":
      // A lone surrogate has no UTF-8 form, so it could not be sent.
      if (typeof value === "string" && /\p{Cs}/u.test(value)) return [{ path, message: "is not valid Unicode text" }];
      return unless(typeof value === "string", "a string");
    case "boolean":
      return unless(typeof value === "boolean", "true or false");
    case "integer":
      return unless(Number.isSafeInteger(value), "a whole number");
    case "number":
      return unless(Number.isFinite(value), "a number");
    case "enum":
      return unless(
        shape.values.includes(value as string),
        `one of ${shape.values.map((item) => `"${item}"`).join(", ")}`,
      );
    case "list":
      if (!Array.isArray(value)) return unless(false, "a list");
      return value.flatMap((item, index) => shapeProblems(shape.of, item, [...path, index]));
    case "map":
      if (!isTree(value)) return unless(false, "a map");
      return Object.entries(value).flatMap(([name, item]) => shapeProblems(shape.of, item, [...path, name]));
    case "object":
      return problemsOf({ ...rootOf(shape.fields), path }, value);
  }
}

function nounOf(value: unknown): string {
  if (Array.isArray(value)) return "a list";
  return isTree(value) ? "an object" : (JSON.stringify(value) ?? "nothing");
}
