import { type Pve, url } from "../../pve";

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

export interface StorageEntry {
  storage: string;
  type: string;
  content: string;
  shared?: number;
  enabled?: number;
}

/** The storages of a node that the login may use. The list is read again if it lacks one, which may be new. */
export async function storagesOn(
  pve: Pve,
  node: string,
  expected: readonly string[] = [],
): Promise<Map<string, StorageEntry>> {
  const path = url`/nodes/${node}/storage`;
  const index = (rows: StorageEntry[]) =>
    new Map(rows.filter(({ enabled }) => enabled !== 0).map((row) => [row.storage, row]));
  const known = index(await pve.getStable<StorageEntry[]>(path));
  return expected.every((name) => known.has(name)) ? known : index(await pve.getShared<StorageEntry[]>(path));
}

/** Undefined for a path on the host, and for `none`. */
export const storageOf = (volume: string): string | undefined => /^([a-z][\w.-]*):./i.exec(volume)?.[1];

export const storagesOf = (volumes: readonly string[]): string[] => [
  ...new Set(volumes.flatMap((volume) => storageOf(volume) ?? [])),
];

/** The guest that a volume is deleted with: the one whose id is in its name. */
export const ownerOf = (volume: string): string | undefined =>
  storageOf(volume) && /[:/](?:vm|base|subvol|basevol)-(\d+)-[^/]*$/.exec(volume)?.[1];

/** The volumes that other nodes cannot see. */
export async function localVolumes(pve: Pve, node: string, volumes: readonly string[]): Promise<string[]> {
  const storages = await storagesOn(pve, node, storagesOf(volumes));
  return volumes.filter((volume) => !storages.get(storageOf(volume) ?? "")?.shared);
}
