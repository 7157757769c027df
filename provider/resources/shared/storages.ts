import { type Pve, url } from "../../pve";
import { askNodes } from "./nodes";
import type { TypedStorage } from "./storage-types";
import { storageOf, storagesOf } from "./volumes";

export interface StorageEntry extends TypedStorage {
  content: string;
  shared?: number;
  enabled?: number;
  /** 0 while its server does not answer. */
  active?: number;
  /** Free bytes. */
  avail?: number;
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
  const known = index(await pve.getStable<StorageEntry[]>(path, { format: true }));
  return expected.every((name) => known.has(name))
    ? known
    : index(await pve.getShared<StorageEntry[]>(path, { format: true }));
}

/** The volumes that other nodes cannot see. */
export async function localVolumes(pve: Pve, node: string, volumes: readonly string[]): Promise<string[]> {
  const storages = await storagesOn(pve, node, storagesOf(volumes));
  return volumes.filter((volume) => !storages.get(storageOf(volume) ?? "")?.shared);
}

/** The storages that the login may use on any node. */
export async function storagesOfCluster(pve: Pve): Promise<Map<string, StorageEntry>> {
  return new Map([...(await askNodes(pve, storagesOn)).values()].flatMap((list) => [...list]));
}
