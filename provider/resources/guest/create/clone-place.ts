import { valueAt } from "../../../fields";
import type { Context, Review } from "../../../lifecycle";
import type { Pve } from "../../../pve";
import { onlineNodeNames } from "../../shared/nodes";
import { canLinkClone, holdsFiles } from "../../shared/storage-types";
import { type StorageEntry, storagesOn } from "../../shared/storages";
import { formatOf, ownerOf, storageOf, storagesOf } from "../../shared/volumes";
import { type GuestFields, type GuestInputs, memoryOf, NODE, VMID } from "../fields";
import type { GuestModel } from "../model";
import { declaredStorage, type Traveller } from "../moves/cargo";
import type { Disk } from "../moves/mobility";
import { type Passage, passageTo } from "../moves/survey";
import { plannedStorages } from "../../shared/planned";
import { findNode } from "./placement";
import { findSource, type Source } from "./source";

/** Where a clone is made, and what is then left to get it where it belongs. */
export interface ClonePlace {
  /** The node on which it is to end, and the one on which the clone call leaves it. */
  readonly node: string;
  readonly landsOn: string;
  /** The parameters of the call. */
  readonly full: boolean;
  readonly storage?: string;
  readonly format?: string;
  /** The storages that the call loads. */
  readonly loads: readonly string[];
  /** By slot, where its disks are to be moved afterwards. */
  readonly homes: Readonly<Record<string, string>>;
}

type Clone = NonNullable<GuestInputs["clone"]> & { format?: string };

/** PVE clones to another node only between shared storages. Otherwise the clone is made beside its source, and migrated. */
export async function placeClone(
  context: Context,
  model: GuestModel,
  inputs: GuestInputs,
  source: Source,
  memoryBytes: number,
): Promise<ClonePlace | { problem: string }> {
  const clone: Clone = inputs.clone ?? {};
  const config = model.view?.(source.config) ?? source.config;
  const disks = model.mobility.disks(config).filter(({ volume }) => ownerOf(volume) !== undefined);
  const origins = storagesOf(disks.map(({ volume }) => volume));
  const storages = await storagesOn(context.pve, source.node, clone.storage ? [clone.storage] : origins);
  const isShared = (name = ""): boolean => Boolean(storages.get(name)?.shared);
  const isLocal = !model.volumes(config).every((volume) => isShared(storageOf(volume)));
  const here = storages.has(clone.storage ?? "") ? clone.storage : undefined;
  const elsewhere = here === undefined ? clone.storage : undefined;
  // A linked clone that is then moved is a full one, for one copy instead of two.
  const mayLink =
    !clone.linked &&
    clone.snapshot === undefined &&
    source.template &&
    disks.every((disk) => isLinkable(model, disk, storages));
  const goesAnywhere = !isLocal && (here === undefined || isShared(here) || mayLink);

  const passages = new Map<string, Passage>();
  const traveller = cloneAsTraveller(model, inputs, source, disks, storages, here);
  async function objection(pve: Pve, node: string): Promise<string | undefined> {
    if (goesAnywhere || node === source.node) return undefined;
    const passage = await passageTo(pve, traveller, node, true);
    if (typeof passage === "string") return passage;
    passages.set(node, passage);
    return undefined;
  }
  const needed = disks.map(
    (disk) =>
      declaredStorage(inputs, disk) ??
      clone.storage ??
      (isLocal ? inputs.migration?.storage : undefined) ??
      disk.storage,
  );
  const node = await findNode(context, inputs, {
    storages: [...new Set(needed.filter((_, index) => !disks[index]?.isGenerated))],
    volumes: [],
    memoryBytes,
    objection,
    only: isLocal && clone.linked ? source.node : undefined,
    preferred: (!isLocal && (here === undefined || isShared(here))) || elsewhere ? undefined : source.node,
  });
  if (typeof node !== "string") return node;

  const landsOn = goesAnywhere ? node : source.node;
  const toCloneStorage = Object.fromEntries(
    disks.flatMap(({ slot }) => (clone.storage ? [[slot, clone.storage]] : [])),
  );
  const isOutOfReach = goesAnywhere && clone.storage !== undefined && node !== source.node && !isShared(here);
  const data = disks.filter(({ isGenerated }) => !isGenerated);
  const allMove = data.length > 0 && !clone.format && data.every((disk) => movesAway(inputs, disk, clone.storage));
  if (landsOn === node && mayLink && (isOutOfReach || allMove))
    return { node, landsOn, full: false, loads: origins, homes: toCloneStorage };
  if (isOutOfReach) return { node, landsOn, full: true, loads: origins, homes: toCloneStorage };

  // Where every disk would first have to move, the clone is made there at once.
  const { legs = [] } = passages.get(node) ?? {};
  const stop = legs[0]?.first;
  if (stop && legs.every(({ first }) => first?.storage === stop.storage && first.format === stop.format)) {
    const homes = { ...Object.fromEntries(legs.map(({ cargo, ends }) => [cargo.slot ?? "", ends])), ...toCloneStorage };
    return {
      node,
      landsOn,
      full: true,
      storage: stop.storage,
      format: model.api === "qemu" ? stop.format : undefined,
      loads: [stop.storage],
      homes,
    };
  }
  const storage = landsOn === node ? clone.storage : here;
  return {
    node,
    landsOn,
    full: !clone.linked,
    storage,
    format: clone.format,
    loads: storage ? [storage] : origins,
    homes: elsewhere && landsOn !== node ? toCloneStorage : {},
  };
}

/** On a directory a linked clone is qcow2, which would change the format of any other disk. */
function isLinkable(
  { api }: GuestModel,
  { volume, isGenerated }: Disk,
  storages: ReadonlyMap<string, StorageEntry>,
): boolean {
  const storage = storages.get(storageOf(volume) ?? "");
  if (isGenerated) return true;
  if (!storage || !canLinkClone(storage, api) || !/[:/]base(vol)?-[^/]*$/.test(volume)) return false;
  return !holdsFiles(storage) || formatOf(volume) === (storage.type === "btrfs" ? "raw" : "qcow2");
}

/** Whether the program puts a disk on another storage than both its source and the clone call would. */
function movesAway(inputs: GuestInputs, disk: Disk, cloneStorage: string | undefined): boolean {
  const declared = declaredStorage(inputs, disk);
  return declared !== undefined && declared !== disk.storage && declared !== cloneStorage;
}

/** The clone as it will lie beside its source. */
function cloneAsTraveller(
  model: GuestModel,
  inputs: GuestInputs,
  source: Source,
  disks: readonly Disk[],
  storages: ReadonlyMap<string, StorageEntry>,
  here: string | undefined,
): Traveller {
  const copies = disks.map((disk): Disk => {
    const storage = here ?? disk.storage;
    const wish = (valueAt(inputs, ["clone", "format"]) as string | undefined) ?? formatOf(disk.volume);
    const entry = storages.get(storage);
    return {
      ...disk,
      storage,
      volume: `${storage}:vm-${source.vmid}-${disk.slot}.${entry ? model.mobility.formatOn(entry, wish) : wish}`,
    };
  });
  const elsewhere = here === undefined ? inputs.clone?.storage : undefined;
  return {
    model,
    inputs,
    config: { [VMID]: String(source.vmid), [NODE]: source.node },
    disks: copies,
    snapshots: [],
    isLive: false,
    storages,
    homes: Object.fromEntries(disks.flatMap(({ slot }) => (elsewhere ? [[slot, elsewhere]] : []))),
    fallback: inputs.migration?.storage,
  };
}

/** Refuses a clone that could be made beside its source, and then not get to its node. */
export async function checkClonePlace(context: Context, model: GuestModel, review: Review<GuestFields>): Promise<void> {
  const { pve } = context;
  const { inputs, complete, plan, isUnknown, refuse } = review;
  const isOpen =
    ["node", "allowedNodes", "migration", "disks", "rootfs"].some(isUnknown) || plannedStorages(context).length > 0;
  if (!inputs.clone || (inputs.clone.linked && !inputs.migration?.storage) || !complete || isOpen) return;
  const online = await onlineNodeNames(pve);
  // The check of the program's references explains a node that is missing or offline.
  if (
    online.length === 1 ||
    ![inputs.node ?? inputs.allowedNodes ?? online].flat().some((node) => online.includes(node))
  )
    return;
  const source = await findSource(pve, model, inputs.clone);
  if ("message" in source) return;
  const place = await placeClone(context, model, inputs, source, memoryOf(plan.target));
  if ("problem" in place) refuse("clone", `cannot get from ${source.node} to its node: ${place.problem}.`);
}
