import type { Pve } from "./api";
import { ApiError } from "./errors";
import { url } from "./url";

interface StorageRow {
  node: string;
  storage: string;
  status?: string;
  content?: string;
  shared?: number;
}

const OWNERS = Symbol("volume owners");

async function ownersOn(pve: Pve, { node, storage, content = "" }: StorageRow): Promise<number[]> {
  // A volume that belongs to no guest is listed as an image.
  if (!content.split(",").includes("images")) return [];
  try {
    const volumes = await pve.get<{ vmid?: number }[]>(url`/nodes/${node}/storage/${storage}/content`, {
      content: "images",
    });
    return volumes.map(({ vmid }) => Number(vmid));
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    pve.warn(
      `Cannot list the volumes of ${storage} on ${node}, so a new guest may get a VMID that owns one: ${error.reason}`,
    );
    return [];
  }
}

/** The VMIDs in the names of volumes, read once. A guest with such an id would erase them when it is destroyed. */
export async function volumeOwners(pve: Pve): Promise<ReadonlySet<number>> {
  const cache = pve.perCluster<{ owners?: Set<number> }>(OWNERS, () => ({}));
  return pve.exclusive("volume owners", async () => {
    if (cache.owners) return cache.owners;
    const rows = await pve.get<StorageRow[]>("/cluster/resources", { type: "storage" });
    const available = rows.filter(({ status }) => status === "available");
    const distinct = new Map(available.map((row) => [row.shared ? row.storage : `${row.node}/${row.storage}`, row]));
    const owners = await Promise.all([...distinct.values()].map((row) => ownersOn(pve, row)));
    return (cache.owners = new Set(owners.flat()));
  });
}
