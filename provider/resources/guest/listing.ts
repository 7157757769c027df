import { type Config, toConfig } from "../../fields";
import { type GuestEntry, type GuestType, type Pve, url } from "../../pve";
import { askNodes, isOnline, listNodes } from "../shared/nodes";
import { NODE, VMID } from "./fields";
import { tagsIn } from "./tags";

export const guestPath = (api: GuestType, node: string, vmid: number | string): string =>
  url`/nodes/${node}/${api}/${vmid}`;

export const pathOfConfig = (api: GuestType, config: Config): string =>
  guestPath(api, config[NODE] ?? "", config[VMID] ?? "");

/** "qm stop 100; qm destroy 100" */
export const shellCommands = (api: GuestType, vmid: number, ...verbs: string[]): string =>
  verbs.map((verb) => `${api === "qemu" ? "qm" : "pct"} ${verb} ${vmid}`).join("; ");

export interface NodeGuest {
  vmid: number | string;
  name?: string;
  status?: string;
  template?: number;
  tags?: string;
}

/** Unlike the cluster's list, a node's has current names and states. */
export const guestsOn = (pve: Pve, api: GuestType, node: string, about?: { guest: number }): Promise<NodeGuest[]> =>
  pve.getShared<NodeGuest[]>(url`/nodes/${node}/${api}`, undefined, about);

export interface Listing {
  vmid: number;
  node: string;
  name?: string;
  template: boolean;
  running: boolean;
  tags?: string;
}

/** What a guest is looked for by. */
export interface Sought {
  vmId?: number;
  name?: string;
  node?: string;
  pool?: string;
  template?: boolean;
  tags?: readonly string[];
}

/** The cluster's list has no name, nor the mark of a template, for a guest whose node has been silent for a while. */
function mayBe({ vmid, name, node, pool, template, tags }: GuestEntry, sought: Sought): boolean {
  const facts = { vmId: vmid, node, pool, ...(name !== undefined && { name, template: Boolean(template) }) };
  return fits(facts, tags, sought);
}

/** Whether every one of the facts is as it is sought, and the guest has every tag that is. */
export const fits = (facts: Omit<Sought, "tags">, tags: string | undefined, sought: Sought): boolean =>
  Object.entries(facts).every(([key, fact]) => (sought[key as keyof typeof facts] ?? fact) === fact) &&
  (sought.tags ?? []).every((tag) => tagsIn(tags?.toLowerCase()).includes(tag.toLowerCase()));

/**
 * The guests of a type on the nodes that are online, with current names. A node that does not answer is waited for only
 * if what is sought may be on it. `away` are the guests of offline nodes that may be what is sought.
 */
export async function listGuests(
  pve: Pve,
  api: GuestType,
  sought: Sought,
): Promise<{ guests: Listing[]; away: GuestEntry[] }> {
  const listOn = async (asking: Pve, node: string): Promise<Listing[]> =>
    (await guestsOn(asking, api, node)).map(({ vmid, name, template, status, tags }) => ({
      vmid: Number(vmid),
      node,
      name,
      tags,
      template: Boolean(template),
      running: status === "running",
    }));
  const [lists, nodes] = await Promise.all([askNodes(pve, listOn), listNodes(pve)]);
  const unseen = (lists.size < nodes.length ? await pve.guests() : []).filter(
    (entry) => entry.type === api && !lists.has(entry.node) && mayBe(entry, sought),
  );
  const silent = nodes
    .filter(isOnline)
    .flatMap(({ node }) => (unseen.some((entry) => entry.node === node) ? node : []));
  const late = await Promise.all(silent.map((node) => listOn(pve, node)));
  return {
    guests: [...lists.values(), ...late].flat().sort((a, b) => a.vmid - b.vmid),
    away: unseen.filter(({ node }) => !silent.includes(node)),
  };
}

/** "9000 on pve3, 9001 on pve3" */
export const describeAway = (away: readonly GuestEntry[]): string =>
  away.map(({ vmid, node }) => `${vmid} on ${node}`).join(", ");

const FIRST_SIGHT = Symbol("first sight");

/** The guests before this run made any. The list is kept, not its promise, which would share one caller's timeout. */
export async function guestsAtFirstSight(pve: Pve): Promise<GuestEntry[]> {
  const sight = pve.perCluster<{ guests?: GuestEntry[] }>(FIRST_SIGHT, () => ({}));
  const guests = sight.guests ?? (await pve.guests());
  return (sight.guests ??= guests);
}

export interface SnapshotEntry {
  name: string;
  description?: string;
  snaptime?: number;
  vmstate?: number;
  parent?: string;
}

/** The snapshots of the guest at a path. PVE lists the present state among them. */
export async function snapshotsOf(pve: Pve, path: string): Promise<SnapshotEntry[]> {
  const entries = await pve.getIfExists<SnapshotEntry[]>(`${path}/snapshot`);
  return (entries ?? []).filter(({ name }) => name !== "current");
}

export async function snapshotConfigs(
  pve: Pve,
  api: GuestType,
  config: Config,
): Promise<{ name: string; config: Config }[]> {
  const path = pathOfConfig(api, config);
  const read = async ({ name }: SnapshotEntry) => ({
    name,
    config: toConfig(await pve.get<object>(`${path}/config`, { snapshot: name })),
  });
  return Promise.all((await snapshotsOf(pve, path)).map(read));
}
