import { type Config, toConfig } from "../../fields";
import { type GuestEntry, type GuestType, type Pve, url } from "../../pve";
import { askNodes, onlineNodes } from "../shared/nodes";
import { NODE, VMID } from "./fields";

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

/** Every guest of a type on the nodes that are online, with current names. `hastily` leaves out a node that does not answer. */
export async function listGuests(pve: Pve, api: GuestType, { hastily = false } = {}): Promise<Listing[]> {
  const listOn = async (asking: Pve, node: string): Promise<Listing[]> =>
    (await guestsOn(asking, api, node)).map(({ vmid, name, template, status, tags }) => ({
      vmid: Number(vmid),
      node,
      name,
      tags,
      template: Boolean(template),
      running: status === "running",
    }));
  const lists = hastily
    ? [...(await askNodes(pve, listOn)).values()]
    : await Promise.all((await onlineNodes(pve)).map(({ node }) => listOn(pve, node)));
  return lists.flat().sort((a, b) => a.vmid - b.vmid);
}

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
