import { type Cluster, defineSections, formats, list, type Section, splitList } from "../core";
import type { Guest } from "../guests/guest";
import { findGuest } from "../guests/store";

export const haResources = defineSections();
export const haRules = defineSections();
export const haGroups = defineSections();

export const LOCK = "domain-ha";

export const nodeList = list(
  formats.matching(/^[a-z0-9]([a-z0-9-]*[a-z0-9])?(:\d+)?$/i, "value does not look like a valid ha node"),
);

export const sidOf = ({ type, vmid }: Pick<Guest, "type" | "vmid">): string =>
  `${type === "qemu" ? "vm" : "ct"}:${vmid}`;
export const guestOf = (cluster: Cluster, sid: string): Guest | undefined =>
  findGuest(cluster, Number(sid.split(":")[1]));
export const membersOf = (rule: Section): string[] => splitList(rule.resources);

export function requestedState({ state }: Section): string {
  return state === undefined || state === "enabled" ? "started" : String(state);
}

/** The nodes of a rule or a group, each with its priority. */
export function prioritiesOf({ nodes }: Section): Map<string, number> {
  const entries = splitList(nodes).map((entry) => entry.split(":"));
  return new Map(entries.map(([node = "", priority = 0]) => [node, Number(priority)]));
}

/** A rule that avoids nodes counts as one that prefers all the others. */
export function preferring(cluster: Cluster, rule: Section): Section {
  if (rule.type !== "node-affinity") return rule;
  const { affinity, ...rest } = rule;
  const others = cluster.nodes.map(({ name }) => name).filter((name) => !prioritiesOf(rule).has(name));
  return affinity === "negative" ? { ...rest, nodes: others.join(",") } : rest;
}

export const activeRules = (cluster: Cluster): Section[] =>
  [...haRules(cluster).values()].filter((rule) => !rule.disable).map((rule) => preferring(cluster, rule));

/** Takes a resource out of the rules, and drops those that it leaves empty. */
export function pruneRules(cluster: Cluster, sid: string): void {
  for (const [name, rule] of haRules(cluster)) {
    rule.resources = membersOf(rule)
      .filter((member) => member !== sid)
      .join(",");
    if (rule.resources === "") haRules(cluster).delete(name);
  }
}
