import { removeGuestAccess } from "../access/membership";
import { type Cluster, failure, guestDestroyed } from "../core";
import { splitVolumeId, storagesOf, volumesOf } from "../storage";
import { emptyFile, type Guest, isTemplate, labelOf } from "./guest";
import { ask, haLookup, replicationTargets } from "./hooks";
import { allVolumes, type Job } from "./kind";
import { checkProtection, removeGuest } from "./store";
import { freeOrWarn, ownedVolumes } from "./volumes";

/** The refusals that both types share. Whether the guest runs or is locked is for the caller to check. */
export function checkDestroyable(cluster: Cluster, guest: Guest, purge: boolean): void {
  const name = `${labelOf(guest.type)} ${guest.vmid}`;
  checkProtection(guest, `can't remove ${name}`);
  if (purge) return;
  if (ask(haLookup, cluster, guest)) {
    throw failure(`unable to remove ${name} - used in HA resources and purge parameter not set.`);
  }
  if (ask(replicationTargets, cluster, guest.vmid)?.length) {
    throw failure(`There is a replication job '${guest.vmid}-0' for guest '${guest.vmid}' - Please remove that first.`);
  }
}

function unreferencedVolumes({ cluster, guest }: Job): string[] {
  const content = guest.type === "qemu" ? "images" : "rootdir";
  return storagesOf(cluster)
    .all()
    .filter((storage) => storage.isEnabledOn(guest.node) && storage.holds(content))
    .flatMap(({ id }) => volumesOf(cluster).list(guest.node, id))
    .filter((volume) => volume.content === "images" && volume.owner === guest.vmid)
    .map(({ volid }) => volid);
}

/** Erases a guest with every volume that it owns. The caller holds its flock. */
export async function destroyGuest(job: Job, options: { purge: boolean; unreferenced: boolean }): Promise<void> {
  const { cluster, guest, task } = job;
  const { vmid, type, node } = guest;
  const owned = ownedVolumes(cluster, guest);
  const base = isTemplate(guest) && owned.find((volid) => volumesOf(cluster).hasLinkedClones(node, volid));
  if (base) throw failure(`base volume '${base}' is still in use by linked cloned`);
  await task.spend(type === "qemu" ? "qmdestroy" : "vzdestroy", 250);

  for (const { volid } of allVolumes(guest)) {
    const storageId = splitVolumeId(volid)?.storageId;
    if (!storageId || storagesOf(cluster).find(storageId)) continue;
    task.warn(`failed to get path and owner of volume '${volid}': storage '${storageId}' does not exist`);
  }
  for (const volid of owned) await freeOrWarn(job, volid);
  for (const volid of options.unreferenced ? unreferencedVolumes(job) : []) await freeOrWarn(job, volid);

  Object.assign(guest, emptyFile({ lock: "destroyed" }));
  await removeGuestAccess(cluster, vmid);
  if (options.purge) task.log(`purging ${labelOf(type)} ${vmid} from related configurations..`);
  await guestDestroyed.emit(cluster, { vmid, type, purge: options.purge });
  removeGuest(cluster, guest);
}
