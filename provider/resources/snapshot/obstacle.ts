import type { Prospect } from "../guest";
import { canSnapshot } from "../shared/storage-types";

/** Why PVE would take no snapshot of a guest. Its own refusal names no disk. */
export function snapshotObstacle({ api, isTemplate, disks }: Prospect): string | undefined {
  const none = "The guest cannot have snapshots, as";
  if (isTemplate) return `${none} it is a template. Take the snapshot of a clone.`;
  const mounted = disks.find(({ isHostPath }) => isHostPath);
  if (mounted) return `${none} its ${mounted.name} is a path of the node. Do without one of the two.`;
  const unfit = disks.flatMap(({ name, volume, storage, format }) =>
    storage && format && !canSnapshot(storage, format) ? `${volume || name} (${format} on ${storage.type})` : [],
  );
  if (unfit.length === 0) return undefined;
  const remedy = api === "qemu" ? 'Declare format: "qcow2" where the storage holds files, or move it' : "Move it";
  return `${none} PVE takes none of ${unfit.join(", ")}. ${remedy} to LVM-thin, ZFS or Ceph.`;
}
