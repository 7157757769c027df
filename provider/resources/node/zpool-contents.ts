import { randomBytes } from "node:crypto";
import { type Pve, isMissing, url } from "../../pve";

/** More than the bookkeeping of an empty pool. */
const EMPTY_BYTES = 64 * 2 ** 20;
const CLEAN_UP_MS = 30_000;

/**
 * PVE lists volumes only through a storage, and the pool's own may be gone or may hide a content type.
 * So one is defined for as long as the look takes.
 */
async function volumesIn(pve: Pve, node: string, dataset: string): Promise<string[]> {
  const storage = `pulumi-look-${randomBytes(4).toString("hex")}`;
  try {
    await pve.post("/storage", { storage, type: "zfspool", pool: dataset, nodes: node, content: "images,rootdir" });
    const volumes = await pve.get<{ volid: string }[]>(url`/nodes/${node}/storage/${storage}/content`);
    return volumes.map(({ volid }) => volid.replace(`${storage}:`, `${dataset}/`));
  } finally {
    await pve
      .withSignal(AbortSignal.timeout(CLEAN_UP_MS))
      .delete(url`/storage/${storage}`, {}, { repeatable: true })
      .catch((error: Error) => {
        if (!isMissing(error)) pve.warn(`Remove the storage ${storage} by hand; that erases nothing. ${error.message}`);
      });
  }
}

/** What destroying a pool would erase, in words. Undefined if it is empty. */
export async function contentsOf(pve: Pve, node: string, pool: string): Promise<string | undefined> {
  const all = await pve.get<{ pool: string; size: number; free: number }[]>(url`/nodes/${node}/scan/zfs`);
  const datasets = all.filter((dataset) => `${dataset.pool}/`.startsWith(`${pool}/`));
  const root = datasets.find((dataset) => dataset.pool === pool);
  if (!root) return "data that cannot be listed";
  const volumes: string[] = [];
  for (const dataset of datasets) volumes.push(...(await volumesIn(pve, node, dataset.pool)));
  if (volumes.length > 0) return `the volumes ${volumes.sort().join(", ")}`;
  const used = root.size - root.free;
  return used > EMPTY_BYTES ? `${Math.round(used / 2 ** 20)} MiB of files or snapshots` : undefined;
}
