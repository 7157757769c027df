import { type Config, type Path, isDevice, isPresent } from "../../fields";
import type { Ledger } from "../../lifecycle";
import type { Change, Plan } from "../../plan";
import { type GuestInputs, VMID } from "./fields";
import { detachedKey, recall, remember } from "./memo";
import { ownerOf, storagesOf } from "../shared/volumes";
import { currentOf } from "./pending";
import { unusedSlots } from "./read";
import type { Guest, GuestType } from "./type";

export interface Detachment {
  readonly path: Path;
  readonly volume: string;
  /** Only a volume that the guest owns is listed as unused, or can be erased. */
  readonly fate: "kept" | "erased" | "foreign";
}

/** The volumes that a plan takes off the guest. One that only moves to another slot is not among them. */
export function detachments(type: GuestType, plan: Plan, live: Config, inputs: GuestInputs): Detachment[] {
  const staying = type.volumes(plan.target);
  return plan.changes.flatMap(({ before, edits: [edit] }) => {
    const volume = before && edit?.spot.device?.options.dataOf?.(before);
    if (!edit || !volume || staying.includes(volume)) return [];
    const isRemoval = isDevice(edit.spot) && edit.to === undefined;
    if (!isRemoval && plan.target[edit.spot.key ?? ""]?.includes(volume)) return [];
    const erased = isRemoval && inputs.onDiskRemoval === "destroy";
    return [
      { path: edit.spot.path, volume, fate: ownerOf(volume) !== live[VMID] ? "foreign" : erased ? "erased" : "kept" },
    ];
  });
}

/**
 * The drive that a slot had before, if its volume is among the unused ones. That is a declared drive that somebody
 * detached, or an inherited one that the program removed and now declares without saying what to allocate. A drive
 * whose removal still waits for a restart stays, too.
 */
export function formerDrive(
  { key, added }: Change,
  { memo, baseline, live }: Readonly<Ledger>,
  allocates: boolean,
): string | undefined {
  const leaving = live[key] === undefined ? currentOf(live)[key] : undefined;
  if (leaving !== undefined && added && isPresent(added, { [key]: leaving })) return leaving;
  const former = memo[detachedKey(key)] ?? (allocates ? undefined : baseline[key]);
  const volume = former && added?.node.options.dataOf?.(former);
  return volume && Object.values(unusedSlots(live)).includes(volume) ? former : undefined;
}

/** Erases what `onDiskRemoval` gave up, as far as it has been detached by now. */
export async function eraseDetached(guest: Guest, type: GuestType): Promise<void> {
  const { ledger, inputs } = guest.job;
  const doomed = inputs.onDiskRemoval === "destroy" ? recall(ledger, "erase") : [];
  const slots = Object.entries(unusedSlots(guest.live)).filter(([, volume]) => doomed.includes(volume));
  await guest.write(
    {},
    slots.map(([key]) => key),
    { allocatesOn: storagesOf(slots.map(([, volume]) => volume)) },
  );
  // One whose removal is pending is erased by a later update.
  const [attached, staying] = [currentOf(guest.live), guest.live].map((config) => type.volumes(config));
  remember(
    ledger,
    "erase",
    doomed.filter((volume) => attached?.includes(volume) && !staying?.includes(volume)),
  );
}
