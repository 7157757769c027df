import { type Config, type Path, isDevice, isPresent, valueAt } from "../../fields";
import type { Ledger, Review } from "../../lifecycle";
import type { Change } from "../../plan";
import { ownerOf } from "../shared/volumes";
import { type GuestFields, VMID } from "./fields";
import { currentOf } from "./pending";
import { type DoomedVolume, stateIn } from "./state";
import type { Subject } from "./step";

export const unusedSlots = (config: Config): Config =>
  Object.fromEntries(Object.entries(config).filter(([key]) => /^unused\d+$/.test(key)));

/** A drive's volume with its size, as a preview names what it erases. */
export function withSize(volume: string, drive: string): DoomedVolume {
  const size = /(?:^|,)size=([^,]+)/.exec(drive)?.[1];
  return { volume, size, namedAs: volume };
}

export const describeVolume = ({ namedAs, size }: DoomedVolume): string => (size ? `${namedAs}, ${size}` : namedAs);

/** The harm of erasing it. */
export const erasureOf = ({ namedAs, size }: DoomedVolume): string => `erase ${namedAs} ${size}`;

export interface Detachment extends DoomedVolume {
  readonly path: Path;
  /** Only a volume that the guest owns is listed as unused, or can be erased. */
  readonly isOwn: boolean;
  /** False where the slot stays, and only gets another volume. */
  readonly isRemoval: boolean;
}

type Planned = Pick<Subject, "model" | "plan" | "live">;

/** The volumes that a plan takes off the guest. One that only moves to another slot is not among them. */
export function detachments({ model, plan, live }: Planned): Detachment[] {
  return plan.changes.flatMap(({ before = "", edits: [edit] }) => {
    const volume = before && edit?.spot.device?.options.dataOf?.(before);
    if (!edit || !volume || model.volumes(plan.target).includes(volume)) return [];
    const isRemoval = isDevice(edit.spot) && edit.to === undefined;
    if (!isRemoval && plan.target[edit.spot.key ?? ""]?.includes(volume)) return [];
    return [{ ...withSize(volume, before), path: edit.spot.path, isOwn: ownerOf(volume) === live[VMID], isRemoval }];
  });
}

/** What the program gives up: the disks that it removes now, each with its path, and those that it removed earlier. */
export function doomedVolumes(
  subject: Planned & Pick<Subject, "inputs" | "state">,
): (DoomedVolume & { path?: Path })[] {
  const { model, plan, inputs, state } = subject;
  if (inputs.onDiskRemoval !== "destroy") return [];
  const removed = detachments(subject).filter(({ isOwn, isRemoval }) => isOwn && isRemoval);
  const staying = [...model.volumes(plan.target), ...removed.map(({ volume }) => volume)];
  return [...removed, ...state.toErase.filter(({ volume }) => !staying.includes(volume))];
}

/**
 * The drive that a slot had before, if its volume is among the unused ones. That is a declared drive that somebody
 * detached, or an inherited one that the program removed and now declares without saying what to allocate. A drive
 * whose removal still waits for a restart stays, too.
 */
export function formerDrive({ key, added }: Change, ledger: Readonly<Ledger>, allocates: boolean): string | undefined {
  const { baseline, live } = ledger;
  const leaving = live[key] === undefined ? currentOf(live)[key] : undefined;
  if (leaving !== undefined && added && isPresent(added, { [key]: leaving })) return leaving;
  const former = stateIn(ledger).detached[key] ?? (allocates ? undefined : baseline[key]);
  const volume = former && added?.node.options.dataOf?.(former);
  return volume && Object.values(unusedSlots(live)).includes(volume) ? former : undefined;
}

/** Says that a slot gets its former volume back. Where it is newly declared, the preview must have seen that it was gone. */
export function announceReturn(
  { oldInputs, warn, disrupt }: Pick<Review<GuestFields>, "oldInputs" | "warn" | "disrupt">,
  path: Path,
  volume: string,
  remark = "",
): void {
  const message = `gets its former volume ${volume} back, with its data.${remark}`;
  if (valueAt(oldInputs, path) === undefined) disrupt(`reattach ${volume}`, path, message);
  else warn(path, message);
}
