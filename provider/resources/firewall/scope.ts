import { type Fields, flag, scope } from "../../fields";
import type { IdFormat, Inspection } from "../../lifecycle";
import { ApiError, type GuestEntry, type Pve, atLeast, url } from "../../pve";
import { nodeName, vmId } from "../common";
import { shortName } from "../sdn/fields";
import { onlineNodeNames } from "../shared/nodes";

/** Whose firewall is meant. Exactly one is set. */
export interface Scope {
  cluster?: boolean;
  node?: string;
  vmId?: number;
  vnet?: string;
}

export type Level = "cluster" | "node" | "guest" | "vnet";

export const CLUSTER_PATH = "/cluster/firewall";

const VNETS_SINCE = "8.3";

/** For IP sets and aliases, which nodes and vnets do not have. */
export const clusterOrGuest = {
  cluster: scope("@cluster", flag, "True for the firewall of the whole cluster.", { required: false, absent: false }),
  vmId: scope("vmid", vmId, "The VM or container whose firewall is meant.", { required: false }),
};

export const anyScope = {
  ...clusterOrGuest,
  node: scope("node", nodeName, "The node whose own firewall is meant.", { required: false }),
  vnet: scope("vnet", shortName, "The SDN vnet whose firewall is meant. It filters on nodes that use nftables.", {
    required: false,
    since: VNETS_SINCE,
  }),
};

/** Demands exactly one scope, so that a `vmId` that turns out undefined cannot mean the whole cluster. */
export function statedLevel(inspection: Inspection<typeof clusterOrGuest>, choices: Fields): Level | undefined {
  const { inputs, isStated, refuse } = inspection;
  const stated = Object.keys(choices).filter(
    (name) => isStated(name) && !(name === "cluster" && inputs.cluster === false),
  );
  if (stated.length === 1) return stated[0] === "vmId" ? "guest" : (stated[0] as Level);
  const names =
    "node" in choices ? "vmId, node, vnet and cluster: true" : "vmId and cluster: true (nodes use the cluster's)";
  refuse([], `Say whose firewall this is with exactly one of ${names}.`);
  return undefined;
}

export const scopeId: IdFormat<Scope> = {
  format({ node, vmId, vnet }) {
    if (vmId !== undefined) return `vm/${vmId}`;
    return node ? `node/${node}` : vnet ? `vnet/${vnet}` : "cluster";
  },
  parse(id) {
    const [, node, vnet, vmid] = /^(?:node\/([^/]+)|vnet\/([^/]+)|vm\/(\d+))$/.exec(id) ?? [];
    if (node) return { node };
    if (vnet) return { vnet };
    return vmid ? { vmId: Number(vmid) } : id === "cluster" ? { cluster: true } : undefined;
  },
};

export const namedId: IdFormat<Scope & { name: string }> = {
  format: (key) => `${scopeId.format(key)}/${key.name}`,
  parse(id) {
    const [, owner = "", name = ""] = /^(cluster|vm\/\d+)\/([^/]+)$/.exec(id) ?? [];
    const parsed = scopeId.parse(owner);
    return parsed && { ...parsed, name };
  },
};

const guestPath = ({ node, type, vmid }: GuestEntry): string => url`/nodes/${node}/${type}/${vmid}/firewall`;

/** A vnet has a firewall once it is applied. The list of vnets hides some from a login, so the firewall itself is asked. */
async function vnetPath(pve: Pve, vnet: string): Promise<string | undefined> {
  const path = url`/cluster/sdn/vnets/${vnet}/firewall`;
  try {
    await pve.getShared(`${path}/options`);
    return path;
  } catch (error) {
    if (error instanceof ApiError && error.reason.startsWith("invalid vnet specified")) return undefined;
    throw error;
  }
}

/**
 * Undefined if the guest or the vnet is gone. PVE itself would answer for any VMID, and keep what is written for its
 * next owner.
 */
export async function findFirewall(pve: Pve, { node, vmId, vnet }: Scope): Promise<string | undefined> {
  if (vnet !== undefined) return vnetPath(pve, vnet);
  if (vmId === undefined) return node ? url`/nodes/${node}/firewall` : CLUSTER_PATH;
  const guest = await pve.locate(vmId);
  return guest && guestPath(guest);
}

export async function requireFirewall(pve: Pve, owner: Scope): Promise<string> {
  const path = await findFirewall(pve, owner);
  if (path !== undefined) return path;
  if (owner.vnet) throw new Error(`There is no applied vnet ${owner.vnet}. Give the name output of an sdn.Vnet.`);
  throw new Error(`There is no guest ${owner.vmId}. Give the vmId output of a VM or container.`);
}

/** PVE locks a firewall's whole file for each write, and a write that waits for the lock blocks one of its workers. */
export function inTurn<T>(pve: Pve, path: string, write: () => Promise<T>): Promise<T> {
  return pve.exclusive(path.replace(/(?<=\/firewall)\/.*/, ""), write);
}

async function appliedVnets(pve: Pve): Promise<Scope[]> {
  if (!atLeast(await pve.version(), VNETS_SINCE)) return [];
  const rows = await pve.getShared<{ vnet: string }[]>("/cluster/sdn/vnets", { running: true });
  return rows.map(({ vnet }) => ({ vnet }));
}

/** Asks every firewall that can be reached for its keys. */
export async function fromEveryFirewall<K>(
  pve: Pve,
  choices: Fields,
  keysIn: (path: string, owner: Scope) => Promise<K[]>,
): Promise<K[]> {
  const [nodes, guests] = await Promise.all([onlineNodeNames(pve), pve.guests()]);
  const unreachable = guests.filter(({ node }) => !nodes.includes(node)).map(({ vmid }) => vmid);
  if (unreachable.length > 0) pve.warn(`Left out the firewalls of guests on offline nodes: ${unreachable.join(", ")}.`);
  const owners: Scope[] = [
    { cluster: true },
    ...("node" in choices ? nodes.map((node) => ({ node })) : []),
    ...("vnet" in choices ? await appliedVnets(pve) : []),
    ...guests.filter(({ node }) => nodes.includes(node)).map(({ vmid }) => ({ vmId: vmid })),
  ];
  const found = await Promise.all(
    owners.map(async (owner) => {
      const path = await findFirewall(pve, owner);
      return path === undefined ? [] : keysIn(path, owner);
    }),
  );
  return found.flat();
}
