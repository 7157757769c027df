import { failure } from "../core";
import { addUnused, type Guest } from "../guests/guest";
import { discardVolumes, ownsVolume } from "../guests/volumes";
import { volumesOf } from "../storage";
import { forgetCloudInitChanges } from "./cloud-init-state";
import { type Drive, drivesOf, isCdrom, isCloudInit, isOptical } from "./drives";
import type { Edit } from "./vm";

/** Whether another slot or a snapshot holds the volume. */
export function isUsedElsewhere(guest: Guest, key: string, volid: string): boolean {
  const others = [
    ...drivesOf(guest.config).filter(([other]) => other !== key),
    ...[...guest.snapshots.values()].flatMap(drivesOf),
  ];
  return others.some(([, drive]) => drive.file === volid && !isCdrom(drive));
}

/** The VM's own disk becomes unused, a cloud-init drive is erased, and anything else is just forgotten. */
export async function releaseDrive({ cluster, guest, node }: Edit, drive: Drive): Promise<void> {
  if (isCloudInit(drive)) {
    await discardVolumes(cluster, node, [drive.file]);
    forgetCloudInitChanges(guest);
  } else if (!isCdrom(drive) && ownsVolume(cluster, guest.vmid, drive.file)) {
    addUnused(guest.config, drive.file);
  }
}

/** Destroys the volume, if it is the VM's own. */
export async function eraseDrive({ cluster, guest, node, caller }: Edit, key: string, drive: Drive): Promise<void> {
  if (isOptical(drive) || !ownsVolume(cluster, guest.vmid, drive.file)) return;
  caller?.require(`/storage/${volumesOf(cluster).parse(drive.file).storage.id}`, "Datastore.AllocateSpace");
  if (isUsedElsewhere(guest, key, drive.file)) {
    throw failure(`unable to delete '${drive.file}' - volume is still in use (snapshot?)`);
  }
  await volumesOf(cluster).free(node, drive.file);
}

export const removeDrive = (edit: Edit, key: string, drive: Drive, force: boolean): Promise<void> =>
  force ? eraseDrive(edit, key, drive) : releaseDrive(edit, drive);
