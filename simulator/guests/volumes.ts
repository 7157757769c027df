import { type Cluster, errorText } from "../core";
import { splitVolumeId, storagesOf, volumesOf } from "../storage";
import type { Guest } from "./guest";
import { allVolumes, type Job } from "./kind";

const KIB = 1024;
/** Copies skip the holes in an image, and a simulated one holds this much data. */
const DATA_BYTES = 8 * KIB ** 2;

/** A volume belongs to the guest whose id is in its name, whoever has it attached. */
export function ownsVolume(cluster: Cluster, vmid: number, volid: string): boolean {
  const storageId = splitVolumeId(volid)?.storageId;
  if (!storageId || !storagesOf(cluster).find(storageId)) return false;
  const { content, owner } = volumesOf(cluster).parse(volid);
  return content === "images" && owner === vmid;
}

export const ownedVolumes = (cluster: Cluster, guest: Guest): string[] =>
  [...new Set(allVolumes(guest).map(({ volid }) => volid))].filter((volid) => ownsVolume(cluster, guest.vmid, volid));

/** Cleans up after a failure, which a second one must not hide. */
export async function discardVolumes(cluster: Cluster, node: string, volids: readonly string[]): Promise<void> {
  for (const volid of volids) {
    await volumesOf(cluster)
      .free(node, volid)
      .catch((error: unknown) => cluster.reportIfBug(error));
  }
}

export async function freeOrWarn({ cluster, guest, task }: Job, volid: string): Promise<void> {
  try {
    await volumesOf(cluster).free(guest.node, volid, (line) => task.log(line));
  } catch (error) {
    task.warn(`Could not remove disk '${volid}', check manually: ${errorText(error)}`);
  }
}

/** `64.0 MiB`, as PVE's logs put it. */
export function humanBytes(bytes: number): string {
  const units = ["B", "KiB", "MiB", "GiB", "TiB"];
  const power = Math.max(
    0,
    units.findLastIndex((_, index) => bytes >= KIB ** index),
  );
  return `${(bytes / KIB ** power).toFixed(1)} ${units[power]}`;
}

export const transferLine = (bytes: number, fraction: number): string =>
  `transferred ${humanBytes(bytes * fraction)} of ${humanBytes(bytes)} (${(fraction * 100).toFixed(2)}%)`;

/** How long a copy takes by default. `bwlimit` is in KiB/s. */
export function copyMs(bytes: number, bwlimit?: number): number {
  if (bwlimit) return (Math.min(bytes, DATA_BYTES) / (bwlimit * KIB)) * 1000;
  return 200 + Math.min(2000, (bytes / KIB ** 3) * 30);
}
