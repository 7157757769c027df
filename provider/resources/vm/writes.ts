import { type Config, isVirtual, isWithin, parsePath, pveSizeInBytes } from "../../fields";
import type { Ledger } from "../../lifecycle";
import type { Change } from "../../plan";
import { stateIn } from "../guest";
import { allocationOf, cloudInitPlace, optionsOf } from "./allocation";
import { isCloudInitKey } from "./cloud-init";
import { CLOUD_INIT_DRIVE, cloudInitDrive } from "./cloud-init-drive";
import { drive, driveString, fileOf, isCdrom, isDriveKey } from "./drive-format";
import type { VmInputs } from "./fields";
import { inlineDataOf } from "./nocloud/fields";

/** Changes sorted into the calls that make them, in the order in which those must come. */
export interface Writes {
  /** Drives that must be gone before the main write: they make way for another kind, or their volume changes slots. */
  readonly detach: string[];
  readonly set: Record<string, string>;
  readonly unset: string[];
  readonly allocatesOn: string[];
  readonly resize: { key: string; size: string }[];
  readonly move: { key: string; storage: string; format?: string }[];
}

/** Whether cloud-init is being given something, and has no drive to read it from. */
export function lacksCloudInitDrive(
  changes: readonly Change[],
  inputs: VmInputs,
  target: Config,
  creating: boolean,
): boolean {
  if (target[CLOUD_INIT_DRIVE] !== undefined || inputs.cloudInit === undefined) return false;
  if (inputs.remove?.some((path) => isWithin(["cloudInit", "drive"], parsePath(path)))) return false;
  // The image of inline data needs no storage for disks.
  if (inlineDataOf(inputs) && cloudInitPlace(target).storage === undefined) return false;
  return creating || changes.some(({ key, after }) => isCloudInitKey(key) && after !== undefined);
}

export function writesOf(
  changes: readonly Change[],
  inputs: VmInputs,
  ledger: Readonly<Ledger>,
  target: Config,
  running: boolean,
): Writes {
  const writes: Writes = { detach: [], set: {}, unset: [], allocatesOn: [], resize: [], move: [] };
  const arriving = changes.flatMap(({ key, before = "", after }) =>
    isDriveKey(key) && after && fileOf(after) !== fileOf(before) ? fileOf(after) : [],
  );

  for (const change of changes) {
    const { key, before, after, added } = change;
    if (isVirtual(key)) continue;
    const makesWay =
      isDriveKey(key) &&
      before !== undefined &&
      (added !== undefined || (!isCdrom(before) && arriving.includes(fileOf(before))));
    if (makesWay) writes.detach.push(key);

    if (after === undefined) {
      if (!makesWay) writes.unset.push(key);
    } else if (!isDriveKey(key) || (isCdrom(after) && !added)) {
      writes.set[key] = after;
    } else if (added || before === undefined || fileOf(before) !== fileOf(after)) {
      const allocation = allocationOf(change, inputs, ledger, target);
      if (allocation.how === "incomplete") throw new Error(`${key} is new, and needs ${allocation.lacks}.`);
      writes.set[key] = allocation.text;
      if ("storage" in allocation) writes.allocatesOn.push(allocation.storage);
    } else {
      changeDisk(writes, key, before, after, running);
    }
  }

  const moved = changes.find(({ key }) => key === CLOUD_INIT_DRIVE);
  const { slot: formerSlot } = cloudInitDrive(ledger.live);
  if (moved && formerSlot) writes.detach.push(formerSlot);
  if (
    moved?.after !== undefined ||
    lacksCloudInitDrive(changes, inputs, target, stateIn(ledger).temporaryName !== undefined)
  ) {
    const { slot, storage } = cloudInitPlace(target);
    if (!slot || !storage) throw new Error("cloudInit.drive needs a storage and a free slot. Declare them.");
    if (writes.unset.includes(slot)) writes.detach.push(...writes.unset.splice(writes.unset.indexOf(slot), 1));
    writes.set[slot] = `${storage}:cloudinit`;
    writes.allocatesOn.push(storage);
  }
  return writes;
}

/** A disk that stays. Its text always names its present volume: `storage:size` there would swap it for a blank one. */
function changeDisk(writes: Writes, key: string, before: string, after: string, running: boolean): void {
  const [was, is] = [drive.parse(before), drive.parse(after)];
  const grows = is.size !== undefined && pveSizeInBytes(is.size) > pveSizeInBytes(was.size ?? "0");
  const moves = is.storage !== was.storage || is.format !== was.format;
  if (grows) writes.resize.push({ key, size: is.size ?? "" });
  if (moves)
    writes.move.push({
      key,
      storage: is.storage ?? "",
      format: is.format === was.format ? undefined : is.format,
    });

  // Options that go pending would carry the old volume and size along, so they wait for the next round.
  const sameOptions = driveString.print(optionsOf(was)) === driveString.print(optionsOf(is));
  if (sameOptions || moves || (grows && running)) return;
  const { file = "", format, size } = driveString.parse(before);
  writes.set[key] = driveString.print({ ...optionsOf(is), file, ...(format && { format }), ...(size && { size }) });
}
