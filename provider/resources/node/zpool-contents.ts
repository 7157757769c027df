import { type Pve, url } from "../../pve";
import { volumesAt, withTemporaryStorage } from "./temporary-storage";

/** More than the bookkeeping of an empty pool. */
const EMPTY_BYTES = 64 * 2 ** 20;

async function volumesIn(pve: Pve, node: string, dataset: string): Promise<string[]> {
  const definition = { type: "zfspool", pool: dataset, content: "images,rootdir" };
  const volumes = await withTemporaryStorage(pve, node, definition, (storage) => volumesAt(pve, storage));
  return volumes.map((name) => `${dataset}/${name}`);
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
