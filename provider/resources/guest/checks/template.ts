import type { Context, Review } from "../../../lifecycle";
import { canLinkClone } from "../../shared/storage-types";
import { storagesOfCluster } from "../../shared/storages";
import { ownerOf, storageOf } from "../../shared/volumes";
import { type GuestFields, VMID, isTemplate } from "../fields";
import { pathOfConfig, snapshotsOf } from "../listing";
import type { GuestModel } from "../model";

/** What stands in the way of becoming a template, found before the guest is shut down for it. */
export async function checkTemplating(
  { pve }: Context,
  model: GuestModel,
  { plan: { target }, before, creating, refuse }: Review<GuestFields>,
): Promise<void> {
  if (isTemplate(before) || !isTemplate(target)) return;
  // A clone gets copies of its source's volumes.
  const copied = creating ? model.volumes(before) : [];
  const disks = model.volumes(target).filter((volume) => ownerOf(volume) && !copied.includes(volume));
  for (const volume of disks.filter((disk) => ownerOf(disk) !== target[VMID])) {
    // A VM's volume stays as it is on a storage that has no base images.
    const storage = (await storagesOfCluster(pve)).get(storageOf(volume) ?? "");
    if (model.api === "qemu" && storage && !canLinkClone(storage, "qemu")) continue;
    refuse(
      "template",
      `would rename ${volume} and make it read-only, though it is not this ${model.noun}'s own. Attach it to a clone instead.`,
    );
  }
  const snapshots = creating ? [] : await snapshotsOf(pve, pathOfConfig(model.api, before));
  if (snapshots.length > 0)
    refuse(
      "template",
      `is not possible while the ${model.noun} has snapshots. Delete them first: ${snapshots.map(({ name }) => name).join(", ")}.`,
    );
}
