import { formatPath, isTree, type Path } from "../../fields";
import type { Found } from "./survey";

export interface FalseReference {
  resource: string;
  path: string;
  value: string;
  /** The resource whose name or id is the same text. */
  target: string;
}

function textsIn(value: unknown, path: Path = []): { path: Path; text: string }[] {
  if (typeof value === "string") return [{ path, text: value }];
  if (Array.isArray(value)) return value.flatMap((item, index) => textsIn(item, [...path, index]));
  return isTree(value) ? Object.entries(value).flatMap(([key, item]) => textsIn(item, [...path, key])) : [];
}

/**
 * Where `pulumi import` may write a reference instead of a text: it does so for any text that is the name or the id of
 * exactly one other imported resource. An object whose name is its id counts twice, and so is never referred to.
 */
export function falseReferences(resources: readonly (Found & { name: string })[]): FalseReference[] {
  const holders = new Map<unknown, (typeof resources)[number][]>();
  for (const resource of resources) {
    for (const text of [resource.id, resource.inputs.name]) holders.set(text, [...(holders.get(text) ?? []), resource]);
  }
  return resources.flatMap((resource) =>
    textsIn(resource.inputs).flatMap(({ path, text }) => {
      const [target, ...others] = (holders.get(text) ?? []).filter((holder) => holder !== resource);
      if (!target || others.length > 0) return [];
      return [{ resource: resource.name, path: formatPath(path), value: text, target: target.name }];
    }),
  );
}
