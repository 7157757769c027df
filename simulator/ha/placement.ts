import type { Cluster, Section } from "../core";
import type { Guest } from "../guests/guest";
import { activeRules, guestOf, haGroups, haResources, membersOf, prioritiesOf, sidOf } from "./config";
import { problemsOf } from "./feasibility";

/** The manager ignores rules that cannot hold. */
function rulesOf(cluster: Cluster, sid: string): Section[] {
  const active = activeRules(cluster);
  return active.filter(
    (rule) => membersOf(rule).includes(sid) && problemsOf(rule, active, cluster.nodes.length).length === 0,
  );
}

/** The guests that one must stay with, or apart from. */
export function partnersOf(cluster: Cluster, guest: Guest, affinity: "positive" | "negative"): Guest[] {
  return rulesOf(cluster, sidOf(guest))
    .filter((rule) => rule.affinity === affinity)
    .flatMap(membersOf)
    .flatMap((sid) => guestOf(cluster, sid) ?? [])
    .filter((partner) => partner !== guest);
}

/** Where the manager wants a guest to run. Undefined when no online node is allowed. */
export function chooseNode(
  cluster: Cluster,
  guest: Guest,
  resource: Section,
  excluded: readonly string[],
  destinationOf: (partner: Guest) => string,
): string | undefined {
  const preference =
    haGroups(cluster).get(String(resource.group)) ?? rulesOf(cluster, sidOf(guest)).find(({ nodes }) => nodes) ?? {};
  const priorities = prioritiesOf(preference);
  const priorityOf = (node: string): number => priorities.get(node) ?? -1;
  const avoided = partnersOf(cluster, guest, "negative").map(destinationOf);
  const allowed = cluster.nodes
    .filter(({ name }) => cluster.isMember(name) && !avoided.includes(name) && !excluded.includes(name))
    .map(({ name }) => name)
    .filter((name) => priorities.has(name) || !(preference.strict || preference.restricted));
  const leader = partnersOf(cluster, guest, "positive").find(
    ({ vmid, node }) => vmid < guest.vmid && allowed.includes(node),
  );
  if (leader) return leader.node;

  const highest = Math.max(...allowed.map(priorityOf));
  const best = allowed.filter((name) => priorityOf(name) === highest);
  const failsBack = resource.failback !== 0 && !preference.nofailback;
  if ((failsBack ? best : allowed).includes(guest.node)) return guest.node;
  const load = (node: string): number =>
    [...haResources(cluster).keys()].filter((sid) => guestOf(cluster, sid)?.node === node).length;
  return best.sort((a, b) => load(a) - load(b))[0];
}
