import { type Path, valueAt } from "../../fields";
import type { Context, Review } from "../../lifecycle";
import { askNodes } from "../shared/nodes";
import { formatsOf, holdsFiles } from "../shared/storage-types";
import { type StorageEntry, storagesOn } from "../shared/storages";
import { formatOf, storageOf } from "../shared/volumes";
import { formerDrive } from "./drives";
import { type GuestFields, NODE } from "./fields";
import type { GuestModel } from "./model";
import type { Disk } from "./moves/mobility";
import type { Leg } from "./moves/route";
import type { Situation } from "./step";

type GuestReview = Review<GuestFields>;

/** Tells on which storage and in which format new and moved disks end. A snapshot or a replication job depends on both. */
export async function forecastDisks(
  { pve }: Context,
  model: GuestModel,
  review: GuestReview,
  { goal: { migration }, facts }: Situation,
): Promise<void> {
  const { plan, creating, isStated, isUnknown, foretell, markUnknown } = review;
  const legs = migration ? (facts.move?.passage?.legs ?? []) : [];
  const node = migration?.to ?? plan.target[NODE];
  for (const disk of model.mobility.disks(plan.target).filter(({ isGenerated }) => !isGenerated)) {
    const { slot, path, volume } = disk;
    const at = (name: string): Path => [...path, name];
    const isPlaced = isStated(at("storage"));
    // Whether a clone is migrated is decided when it is made.
    if (creating && volume && !isPlaced && !isStated("clone.storage") && isStated("migration.storage")) {
      for (const name of model.api === "qemu" ? ["storage", "format"] : ["storage"]) markUnknown(at(name));
      continue;
    }
    const leg = legs.find(({ cargo }) => cargo.slot === slot && cargo.volume === volume);
    if (isUnknown(path) || isUnknown("migration") || (migration && volume && !leg)) continue;
    const name = isPlaced ? disk.storage : (leg?.ends ?? disk.storage);
    if (leg) foretell(at("storage"), name);

    const formatIn = model.api === "qemu" && !isStated(at("format")) && formatRule(model, review, disk, leg);
    if (!formatIn) continue;
    // The check of the program's references explains a node that does not answer.
    const lists = await askNodes(pve, storagesOn, node ? [node] : undefined).catch(() => undefined);
    const storage = [...(lists?.values() ?? [])].find((list) => list.has(name))?.get(name);
    if (storage) foretell(at("format"), formatIn(storage));
  }
}

/** How a disk's format follows from the storage that it ends on. Undefined if it stays, or cannot be told. */
function formatRule(
  { mobility }: GuestModel,
  { plan, inputs, ledger, before, creating, isUnknown }: GuestReview,
  { slot, path, volume, storage: wanted }: Disk,
  leg: Leg | undefined,
): ((storage: StorageEntry) => string | undefined) | undefined {
  const keeping = (format: string) => (storage: StorageEntry) => mobility.formatOn(storage, format);
  if (!volume) {
    const change = plan.changes.find(({ key }) => key === slot);
    const isBlank = change && !valueAt(inputs, [...path, "importFrom"]) && !formerDrive(change, ledger, true);
    return isBlank ? (storage) => formatsOf(storage)?.[0] : undefined;
  }
  if (!before[slot]?.includes(volume)) return undefined;
  const moves = wanted !== storageOf(volume);
  if (creating && inputs.clone?.linked && !moves)
    return (storage) => (holdsFiles(storage) && storage.type !== "btrfs" ? "qcow2" : formatOf(volume));
  if (creating) {
    const asked = valueAt(inputs, ["clone", "format"]) as string | undefined;
    // A disk that is moved after the cloning may have changed its format on the way.
    return isUnknown("clone") || (moves && (inputs.clone?.linked || (asked ?? formatOf(volume)) !== "raw"))
      ? undefined
      : keeping(asked ?? formatOf(volume));
  }
  const format = leg?.first?.format ?? formatOf(volume);
  const isCertain = leg ? leg.arrives === leg.ends || format === "raw" : moves;
  return isCertain ? keeping(format) : undefined;
}
