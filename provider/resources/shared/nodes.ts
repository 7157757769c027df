import type { Pve } from "../../pve";

export interface NodeEntry {
  node: string;
  status: string;
  maxcpu?: number;
  maxmem?: number;
  mem?: number;
  ssl_fingerprint?: string;
}

export async function listNodes(pve: Pve): Promise<NodeEntry[]> {
  const nodes = await pve.getStable<NodeEntry[]>("/nodes");
  return nodes.toSorted((a, b) => a.node.localeCompare(b.node, "en", { numeric: true }));
}

export const onlineNodes = async (pve: Pve): Promise<NodeEntry[]> =>
  (await listNodes(pve)).filter(({ status }) => status !== "offline");
