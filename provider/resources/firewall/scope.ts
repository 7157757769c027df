import { type Fields, flag, scope } from "../../fields";
import type { IdFormat, Inspection } from "../../lifecycle";
import { type GuestEntry, type Pve, url } from "../../pve";
import { nodeName, vmId } from "../common";

/** Whose firewall is meant. Exactly one is set. */
export interface Scope {
  cluster?: boolean;
  node?: string;
  vmId?: number;
}

export type Level = "cluster" | "node" | "guest";

export const CLUSTER_PATH = "/cluster/firewall";

/** For IP sets and aliases, which nodes do not have. */
export const clusterOrGuest = {
  cluster: scope("@cluster", flag, "True for the firewall of the whole cluster.", { required: false, absent: false }),
  vmId: scope("vmid", vmId, "The VM or container whose firewall is meant.", { required: false }),
};

export const anyScope = {
  ...clusterOrGuest,
  node: scope("node", nodeName, "The node whose own firewall is meant.", { required: false }),
};

/** Demands exactly one scope, so that a `vmId` that turns out undefined cannot mean the whole cluster. */
export function statedLevel(inspection: Inspection<typeof clusterOrGuest>, choices: Fields): Level | undefined {
  const { inputs, isStated, refuse } = inspection;
  const stated = Object.keys(choices).filter(
    (name) => isStated(name) && !(name === "cluster" && inputs.cluster === false),
  );
  if (stated.length === 1) return stated[0] === "vmId" ? "guest" : (stated[0] as Level);
  const names = "node" in choices ? "vmId, node and cluster: true" : "vmId and cluster: true (nodes use the cluster's)";
  refuse([], `Say whose firewall this is with exactly one of ${names}.`);
  return undefined;
}

export const scopeId: IdFormat<Scope> = {
  format: ({ node, vmId }) => (vmId !== undefined ? `vm/${vmId}` : node ? `node/${node}` : "cluster"),
  parse(id) {
    const [, node, vmid] = /^(?:node\/([^/]+)|vm\/(\d+))$/.exec(id) ?? [];
    if (node) return { node };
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

/** Undefined if the guest is gone. PVE itself would answer for any VMID, and keep what is written for its next owner. */
export async function findFirewall(pve: Pve, { node, vmId }: Scope): Promise<string | undefined> {
  if (vmId === undefined) return node ? url`/nodes/${node}/firewall` : CLUSTER_PATH;
  const guest = await pve.locate(vmId);
  return guest && guestPath(guest);
}

export async function requireFirewall(pve: Pve, owner: Scope): Promise<string> {
  const path = await findFirewall(pve, owner);
  if (path === undefined)
    throw new Error(`There is no guest ${owner.vmId}. Give the vmId output of a VM or container.`);
  return path;
}

/** PVE locks a firewall's whole file for each write, and a write that waits for the lock blocks one of its workers. */
export function inTurn<T>(pve: Pve, path: string, write: () => Promise<T>): Promise<T> {
  return pve.exclusive(path.replace(/(?<=\/firewall)\/.*/, ""), write);
}

export async function onlineNodes(pve: Pve): Promise<string[]> {
  const nodes = await pve.getStable<{ node: string; status?: string }[]>("/nodes");
  return nodes.filter(({ status }) => status === "online").map(({ node }) => node);
}

/** Asks every firewall that can be reached for its keys. */
export async function fromEveryFirewall<K>(
  pve: Pve,
  choices: Fields,
  keysIn: (path: string, owner: Scope) => Promise<K[]>,
): Promise<K[]> {
  const [nodes, guests] = await Promise.all([onlineNodes(pve), pve.guests()]);
  const unreachable = guests.filter(({ node }) => !nodes.includes(node)).map(({ vmid }) => vmid);
  if (unreachable.length > 0) pve.warn(`Left out the firewalls of guests on offline nodes: ${unreachable.join(", ")}.`);
  const owners: Scope[] = [
    { cluster: true },
    ...("node" in choices ? nodes.map((node) => ({ node })) : []),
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
