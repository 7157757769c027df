import { valueAt } from "../../../fields";
import type { Context, Review } from "../../../lifecycle";
import { dataDrivesIn } from "../../shared/attachments";
import { askNodes } from "../../shared/nodes";
import { replicationTargets } from "../../shared/replication";
import { canReplicate, formatsOf, holdsFormat } from "../../shared/storage-types";
import { type StorageEntry, storagesOn } from "../../shared/storages";
import { ownerOf, storageOf, storagesOf } from "../../shared/volumes";
import { type GuestFields, NODE, VMID } from "../fields";
import { isListedUnderHa } from "../ha";
import { snapshotConfigs } from "../listing";
import type { GuestModel } from "../model";
import { declaredStorage } from "../moves/cargo";
import type { Disk } from "../moves/mobility";
import { stateIn } from "../state";
import type { Goal } from "../step";

type GuestReview = Review<GuestFields>;

/** Holds the disks that a plan adds or moves against what their storages, the guest's snapshots and its replication allow. */
export async function checkDisks(context: Context, model: GuestModel, review: GuestReview, goal: Goal): Promise<void> {
  const { plan, before, creating } = review;
  const former = new Map(model.mobility.disks(before).map((disk) => [disk.slot, disk]));
  const arriving = model.mobility.disks(plan.target).filter(({ slot, storage, format, volume, isGenerated }) => {
    const was = former.get(slot);
    return !isGenerated && (was?.storage !== storage || was.format !== format || was.volume !== volume);
  });
  await checkFormats(context, model, review, goal, arriving);
  if (creating) return;
  await checkReplication(context, model, review, arriving);
  if (arriving.length === 0) return;
  await checkSnapshots(
    context,
    model,
    review,
    arriving.filter(({ slot, volume }) => former.get(slot)?.volume === volume),
  );
  if (context.preview) await warnOfLostFailover(context, model, review, arriving);
}

/** PVE would fall back to the storage's default format, and say nothing. */
async function checkFormats(
  { pve }: Context,
  model: GuestModel,
  review: GuestReview,
  { migration }: Goal,
  arriving: readonly Disk[],
): Promise<void> {
  const { plan, inputs, creating, refuse } = review;
  const disks = model.mobility.disks(plan.target).filter(({ isGenerated }) => !isGenerated);
  const declared = (path: Disk["path"]) => ({
    path: [...path, "format"],
    format: valueAt(inputs, [...path, "format"]) as string | undefined,
  });
  const cloned = creating ? disks.filter(({ path, volume }) => volume && !declared(path).format) : [];
  const wishes = [
    ...(creating || migration ? disks : arriving).map((disk) => ({ ...declared(disk.path), disk })),
    ...cloned.map((disk) => ({ ...declared(["clone"]), disk })),
  ].filter(({ format }) => format !== undefined);
  if (wishes.length === 0) return;

  const node = migration?.to ?? plan.target[NODE];
  const lists = [...(await askNodes(pve, storagesOn, node ? [node] : undefined)).values()];
  const find = (name = ""): StorageEntry | undefined => lists.find((list) => list.has(name))?.get(name);
  for (const { path, format = "", disk } of wishes) {
    const isMapped = migration && !declaredStorage(inputs, disk) && !find(disk.storage)?.shared;
    const storage = find((isMapped && inputs.migration?.storage) || disk.storage);
    if (!storage || holdsFormat(storage, format)) continue;
    const formats = formatsOf(storage)?.filter((name) => name !== "subvol") ?? [];
    refuse(
      path,
      `is "${format}", which the ${storage.type} storage "${storage.storage}" cannot hold. Use ${formats.join(" or ")}, or leave it out.`,
    );
  }
}

async function checkSnapshots(
  { pve }: Context,
  model: GuestModel,
  { before, refuse, warn }: GuestReview,
  moving: readonly Disk[],
): Promise<void> {
  const snapshots = moving.length > 0 ? await snapshotConfigs(pve, model.api, before) : [];
  for (const { path, volume, storage } of moving) {
    const names = snapshots.flatMap(({ name, config }) => (model.volumes(config).includes(volume) ? name : []));
    if (names.length === 0) continue;
    if (model.api === "lxc")
      warn([...path, "storage"], `leaves ${volume} in unusedDisks, as snapshots hold it: ${names.join(", ")}.`);
    else
      refuse(
        [...path, storage === storageOf(volume) ? "format" : "storage"],
        `cannot change, as snapshots hold ${volume} and would not follow it. Delete them first: ${names.join(", ")}.`,
      );
  }
}

async function checkReplication(
  { pve }: Context,
  model: GuestModel,
  review: GuestReview,
  arriving: readonly Disk[],
): Promise<void> {
  const { before, plan, refuse, warn } = review;
  const node = before[NODE] ?? "";
  const included = dataDrivesIn(plan.target).filter(({ isReplicated }) => isReplicated);
  const paths = plan.changes.filter(({ key }) =>
    included.some(({ slot, volume }) => slot === key && volume.startsWith("/")),
  );
  if (arriving.length + paths.length === 0) return;
  // A guest whose disks are all files has nothing on ZFS, which spares it the requests.
  const present = model.volumes(before).filter((volume) => !/\.\w+$/.test(volume));
  const storages = present.length > 0 ? await storagesOn(pve, node) : new Map<string, StorageEntry>();
  const replicates = (name: string): boolean | undefined => {
    const storage = storages.get(name);
    return storage && !storage.shared ? canReplicate(storage) : undefined;
  };
  if (!storagesOf(present).some(replicates) || (await replicationTargets(pve, Number(before[VMID]), node)).length === 0)
    return;
  for (const { edits } of paths)
    refuse(
      edits[0]?.spot.path ?? [],
      `puts a path of the node into a ${model.noun} that has a replication job. Declare replicate: false beside it.`,
    );
  for (const { slot, path, storage, volume } of arriving) {
    if (!included.some((drive) => drive.slot === slot) || replicates(storage) === undefined) continue;
    if (!replicates(storage)) {
      refuse(
        [...path, "storage"],
        `is "${storage}", which PVE cannot replicate, and the ${model.noun} has a replication job. Use ZFS, or declare replicate: false.`,
      );
    } else if (volume && ownerOf(volume) !== before[VMID]) {
      warn(
        [...path, "volume"],
        `is left out of the ${model.noun}'s replication, as PVE replicates only a guest's own volumes.`,
      );
    }
  }
}

/** HA would recover the guest on a node that lacks the disk. */
async function warnOfLostFailover(
  { pve }: Context,
  { noun }: GuestModel,
  { before, ledger, warn }: GuestReview,
  arriving: readonly Disk[],
): Promise<void> {
  if (!(await isListedUnderHa({ pve, vmid: Number(before[VMID]), state: stateIn(ledger) }))) return;
  const storages = await storagesOn(pve, before[NODE] ?? "");
  for (const { path, storage: name, volume } of arriving) {
    const storage = storages.get(name);
    if (!storage || storage.shared || (canReplicate(storage) && (!volume || ownerOf(volume) === before[VMID])))
      continue;
    warn(
      path,
      `lies on the local storage ${name}, so HA cannot start the ${noun} on another node. Use shared storage.`,
    );
  }
}
