import type { Pve } from "./api";
import { isNodeDown } from "./classify";
import { ApiError, NodeOfflineError } from "./errors";
import { url } from "./url";

interface StorageRow {
  node: string;
  storage: string;
  status?: string;
  content?: string;
  shared?: number;
}

const OWNERS = Symbol("volume owners");

/** Asks the nodes that have a storage in turn, until one answers. */
async function ownersOn(pve: Pve, [row, ...others]: readonly StorageRow[], warned: Set<string>): Promise<number[]> {
  if (!row) return [];
  const { node, storage } = row;
  try {
    const path = url`/nodes/${node}/storage/${storage}/content`;
    const volumes = await pve.impatient().get<{ vmid?: number }[]>(path, { content: "images" });
    return volumes.map(({ vmid }) => Number(vmid));
  } catch (error) {
    if (error instanceof NodeOfflineError || (isNodeDown(error) && others.length > 0))
      return ownersOn(pve, others, warned);
    if (!(error instanceof ApiError)) throw error;
    const place = isNodeDown(error) ? node : `${storage} on ${node}`;
    if (!warned.has(place))
      pve.warn(`Cannot list the volumes of ${place}, so a new guest may get a VMID that owns one: ${error.reason}`);
    warned.add(place);
    return [];
  }
}

/** The VMIDs in the names of volumes, read once. A guest with such an id would erase them when it is destroyed. */
export async function volumeOwners(pve: Pve): Promise<ReadonlySet<number>> {
  const cache = pve.perCluster<{ owners?: Set<number> }>(OWNERS, () => ({}));
  return pve.exclusive("volume owners", async () => {
    if (cache.owners) return cache.owners;
    const rows = await pve.get<StorageRow[]>("/cluster/resources", { type: "storage" });
    // A node without figures has storages of unknown status, and a dead one's are available for five minutes more.
    const reporting = new Set(rows.filter(({ status }) => status === "available").map(({ node }) => node));
    const places = new Map<string, StorageRow[]>();
    for (const row of rows) {
      // A volume that belongs to no guest is listed as an image.
      if (!row.content?.split(",").includes("images") || (row.status !== "available" && reporting.has(row.node)))
        continue;
      const key = row.shared ? row.storage : `${row.node}/${row.storage}`;
      places.set(key, [...(places.get(key) ?? []), row]);
    }
    const warned = new Set<string>();
    const owners = await Promise.all([...places.values()].map((place) => ownersOn(pve, place, warned)));
    return (cache.owners = new Set(owners.flat()));
  });
}
