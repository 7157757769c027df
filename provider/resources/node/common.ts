import { scope } from "../../fields";
import type { Pve } from "../../pve";
import { nodeName } from "../common";
import { onlineNodeNames } from "../shared/nodes";

export const node = scope("node", nodeName, "The node.");

export const PUT_BACK = "Only what is declared is changed, and deleting the resource puts that back.";

/** The keys of a kind that each node has once. */
export async function nodeKeys(pve: Pve): Promise<{ node: string }[]> {
  return (await onlineNodeNames(pve)).map((name) => ({ node: name }));
}

/** What `find` gives for each node that is online. */
export async function onEachNode<T extends object>(
  pve: Pve,
  find: (node: string) => Promise<T[]>,
): Promise<(T & { node: string })[]> {
  const lists = (await nodeKeys(pve)).map(async (key) => (await find(key.node)).map((found) => ({ ...key, ...found })));
  return (await Promise.all(lists)).flat();
}
