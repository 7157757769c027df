import { list, matching, restricted } from "../../fields";
import type { Inspection } from "../../lifecycle";
import { ApiError, atLeast, type Pve } from "../../pve";

const rankedNode = {
  ...matching(/^[a-z0-9]([a-z0-9-]*[a-z0-9])?(:\d+)?$/i, 'a node\'s name, with a priority if you like: "pve1:2"'),
  canonical: (raw: string) => raw.replace(/:0+$/, ""),
};
const nameOf = (node: string): string => node.replace(/:\d+$/, "");

export const rankedNodes = restricted(
  list(rankedNode, { separator: ",", unordered: true }),
  (nodes) => nodes.length > 0 && new Set(nodes.map(nameOf)).size === nodes.length,
  "one or more nodes, each named once",
);

export const NODES_HELP =
  'The nodes to run on. `"pve1:2"` gives a node a priority; the highest one that is online wins.';

export async function checkNodes(
  pve: Pve,
  nodes: string[] | undefined,
  refuse: Inspection<never>["refuse"],
): Promise<void> {
  if (!nodes) return;
  const known = (await pve.getStable<{ node: string }[]>("/nodes")).map(({ node }) => node).sort();
  const strangers = nodes.map(nameOf).filter((node) => !known.includes(node));
  if (strangers.length > 0)
    refuse("nodes", `names ${strangers.join(", ")}, but the cluster's nodes are ${known.join(", ")}.`);
}

/** PVE 9 turns groups into rules, but only once every node has been upgraded. */
export async function hasRules(pve: Pve): Promise<boolean> {
  if (!atLeast(await pve.version(), "9.0")) return false;
  try {
    await pve.getStable("/cluster/ha/groups");
    return false;
  } catch (error) {
    if (error instanceof ApiError && (error.status === 501 || /migrated to rules/.test(error.reason))) return true;
    throw error;
  }
}

export async function rulesReplaceGroups(pve: Pve, group = "NAME"): Promise<string> {
  const { version } = await pve.version();
  return (
    `PVE 9 has replaced HA groups with rules, and the cluster runs ${version}. Use a node-affinity rule: ` +
    'new proxmox.ha.Rule("name", { resources: [guest.sid], nodes: ["pve1:2", "pve2"] }). ' +
    "A group's restricted is the rule's strict, and its noFailback is failback: false on each ha.Guest. " +
    `If the upgrade converted the group, import the rule "ha-group-${group}".`
  );
}
