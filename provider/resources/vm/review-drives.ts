import { type Path, formatPath, isOption, valueAt } from "../../fields";
import type { Context, Inspection, Review } from "../../lifecycle";
import type { Change } from "../../plan";
import { NODE, VMID, announceReturn, isTemplate, pendingKeys, stateIn } from "../guest";
import { ownerOf, storageOf } from "../shared/volumes";
import { storagesOn } from "../shared/storages";
import { allocationOf } from "./allocation";
import { BUSES_WITH } from "./disks";
import { drivesOf, fileOf, isCdrom, isDriveKey } from "./drive-format";
import type { VmFields } from "./fields";
import { bootOrderOf } from "./platform";

type VmReview = Review<VmFields>;

export function validateDrives({ inputs, isStated, refuse }: Inspection<VmFields>): void {
  const drives: [Path, { storage?: string; volume?: string } | undefined][] = [
    [["efiDisk"], inputs.efiDisk],
    [["tpm"], inputs.tpm],
  ];
  for (const [slot, disk] of Object.entries(inputs.disks ?? {})) {
    drives.push([["disks", slot], disk]);
    if (inputs.cdroms?.[slot]) refuse(["cdroms", slot], "is in the same slot as a disk. Give one of them another.");
    for (const [name, buses] of Object.entries(BUSES_WITH)) {
      if (valueAt(disk, [name]) && !buses.some((bus) => slot.startsWith(bus))) {
        refuse(["disks", slot, name], `exists only on ${buses.join(" and ")} disks. Leave it out, or use such a slot.`);
      }
    }
  }
  for (const [path, { storage, volume } = {}] of drives) {
    if (isStated([...path, "volume"]) && isStated([...path, "importFrom"]))
      refuse([...path, "importFrom"], "cannot stand beside volume. Keep one of the two.");
    if (storage && volume && storageOf(volume) !== storage) {
      refuse(
        [...path, "storage"],
        "is not where volume lies. To move the disk, leave out volume, whose id changes with the move.",
      );
    }
  }
}

export function reviewDrives(review: VmReview): void {
  const { plan, refuse } = review;
  for (const change of plan.changes.filter(
    ({ key, after }) => isDriveKey(key) && after !== undefined && !isCdrom(after),
  )) {
    if (change.added) reviewNewDrive(review, change, change.added.path);
    else reviewChangedDrive(review, change);
    reviewVolume(review, change);
    if (/^[^:/]+:iso\//.test(fileOf(change.after ?? "")))
      refuse(
        ["disks", change.key],
        "is an ISO image attached as a disk, which PVE's API refuses to write. Use cdroms, or edit the VM's config file on its node.",
      );
  }
}

function reviewNewDrive(review: VmReview, change: Change, path: Path): void {
  const { inputs, ledger, plan, complete, creating, isUnknown, refuse, disrupt, markUnknown } = review;
  const allocation = allocationOf(change, inputs, ledger, plan.target);
  const former = stateIn(ledger).detached[change.key];
  const [elsewhere] =
    drivesOf(plan.target).find(([, raw]) => former !== undefined && fileOf(raw) === fileOf(former)) ?? [];
  if (allocation.how === "attach" || allocation.how === "reattach") {
    const hasLeftBootOrder =
      bootOrderOf(ledger.baseline).includes(change.key) && !bootOrderOf(plan.target).includes(change.key);
    const bootNote = hasLeftBootOrder
      ? " PVE has taken it out of the boot order: to boot from it, declare bootOrder."
      : "";
    if (allocation.how === "reattach") announceReturn(review, path, allocation.volume, bootNote);
    markUnknown([...path, "storage"]);
    if (!creating) markUnknown("unusedDisks");
  } else if (elsewhere !== undefined) {
    refuse(
      path,
      `has lost its volume to ${elsewhere}. Declare the disk in that slot, or move it back, rather than get a blank one here.`,
    );
  } else if (allocation.how === "incomplete") {
    const mayBeComplete = !complete || isUnknown(path) || (path.length === 1 && isUnknown("disks"));
    if (!mayBeComplete)
      refuse(
        path,
        `is new, and needs ${allocation.lacks}.${inputs.clone ? " The source has no disk in that slot." : ""}`,
      );
  } else {
    if (valueAt(inputs, [...path, "storage"]) === undefined) markUnknown([...path, "storage"]);
    if (former !== undefined)
      disrupt(
        `blank ${change.key}`,
        path,
        `has lost its volume ${fileOf(former)}, and gets a new one without that data.`,
      );
  }
}

/** On a directory, PVE makes a template's disks immutable. */
export async function reviewTemplateDisks(
  { pve }: Context,
  { before, plan, creating, refuse }: VmReview,
): Promise<void> {
  if (creating || !isTemplate(before)) return;
  for (const { key, edits, before: was } of plan.changes) {
    const grown = isDriveKey(key) && edits.find(({ spot }) => spot.part === "size");
    if (!grown || was === undefined || !/\/base-[^/]+$/.test(fileOf(was))) continue;
    if ((await storagesOn(pve, before[NODE] ?? "")).get(storageOf(fileOf(was)) ?? "")?.type !== "dir") continue;
    refuse(
      grown.spot.path,
      "cannot grow, as a template's disk on a directory is read-only. Declare the size on its clones, or rebuild the " +
        `template with the resource option replaceOnChanges: ["${formatPath(grown.spot.path)}"].`,
    );
  }
}

const FIXED_PARTS = ["efitype", "pre-enrolled-keys", "version"];

function reviewChangedDrive(
  { before, creating, refuse, warn, markUnknown }: VmReview,
  { key, edits, before: was = "", after = "" }: Change,
): void {
  if (fileOf(was) !== fileOf(after)) return markUnknown("unusedDisks");
  for (const { spot, from, to } of edits) {
    const device = spot.path.slice(0, -1);
    if (!isOption(spot)) continue;
    if (FIXED_PARTS.includes(spot.part ?? "")) {
      refuse(
        spot.path,
        `is fixed once the volume exists. To start over without its contents, list "${formatPath(device)}" in remove for one update, then declare it again.`,
      );
    }
    if (!/^(storage|format|size)$/.test(spot.part ?? "")) continue;
    if (storageOf(fileOf(was)) === undefined)
      refuse(spot.path, `cannot change for ${fileOf(was)}, which no storage manages. Leave it out.`);
    if (spot.part === "size") continue;
    if (!creating && ownerOf(fileOf(was)) !== before[VMID])
      refuse(spot.path, `cannot change for ${fileOf(was)}, which is not this VM's own. Leave it out.`);
    if (pendingKeys(before).includes(key))
      refuse(spot.path, "cannot change while the disk has a pending change. Restart the VM first.");
    if (!creating) warn(spot.path, `copies the disk from ${from} to ${to}, and then deletes the original.`);
    markUnknown([...device, "volume"]);
    if (spot.part === "storage") markUnknown([...device, "format"]);
  }
}

function reviewVolume({ plan, inputs, before, refuse, warn }: VmReview, { key, edits }: Change): void {
  const attached = edits.find(({ spot }) => spot.part === "file");
  const volume = attached?.to;
  if (!attached || !volume) return;
  const [twin] = drivesOf(plan.target).find(([other, raw]) => other !== key && fileOf(raw) === volume) ?? [];
  if (twin)
    refuse(
      attached.spot.path,
      `is attached as ${twin} too. To move it here, take that disk out of the program or list it in remove.`,
    );
  const isOwn = ownerOf(volume) === (before[VMID] ?? String(inputs.vmId));
  if (isOwn && !drivesOf(before).some(([, raw]) => fileOf(raw) === volume)) {
    warn(
      attached.spot.path,
      "belongs to this VM's id, and will be erased with the VM. For data that must outlive it, use a storage.Volume.",
    );
  }
}
