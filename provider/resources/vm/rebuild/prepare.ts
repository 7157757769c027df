import { type Config, isWithinAny, parsePath, toConfig } from "../../../fields";
import { type Guest, eraseAfterMove, newRevision, unusedSlots } from "../../guest";
import { storagesOf } from "../../shared/volumes";
import { drive, driveString, fileOf } from "../drive-format";
import type { VmFields } from "../fields";
import { writesOf } from "../writes";
import { type OldDisk, type Scope, diskSlots, pathOfDisk } from "./disks";
import { type Donor, makeDonor } from "./donor";
import { JOURNAL, type Journal, notesOf } from "./journal";
import { asBaseline, contestedSlots, planFresh, swapOf } from "./options";
import { noteHandover } from "./stray-volumes";

type Vm = Guest<VmFields>;

export const contestedMessage = (slots: readonly string[]): string =>
  `has a drive in ${slots.join(", ")}, where this VM keeps one of its own. Move that one to a free slot, or choose another source.`;

async function record(vm: Vm, donor: Donor, journal: Journal): Promise<void> {
  vm.note({ [JOURNAL]: JSON.stringify(journal) });
  await donor.set({ description: notesOf(journal) });
}

/** Moves and grows the donor's disks as declared, which spares the VM that downtime. Gives whether it changed any. */
async function shape(vm: Vm, donor: Donor, config: Config, scope: Scope, slots: readonly string[]): Promise<boolean> {
  const { pve, inputs, ledger, node } = vm;
  const { changes, target } = planFresh(vm, config, scope, []);
  const { resize, move } = writesOf(
    changes.filter(({ key }) => slots.includes(key)),
    inputs,
    ledger,
    target,
    false,
  );
  const { storage: wanted } = inputs.clone ?? {};
  const misplaced = slots.flatMap((key) => {
    const from = drive.parse(config[key] ?? "").storage ?? "";
    const isDeclared = inputs.disks?.[key]?.storage !== undefined || move.some((other) => other.key === key);
    return wanted && from !== wanted && !isDeclared ? [{ key, storage: wanted, format: inputs.clone?.format }] : [];
  });
  for (const { key, storage, format } of [...move, ...misplaced]) {
    const volume = fileOf(config[key] ?? "");
    const params = { disk: key, storage, format, delete: true };
    const result = await pve.throttled({ node, storages: [...storagesOf([volume]), storage] }, () =>
      donor.task(
        "POST",
        "/move_disk",
        params,
        `moving the new ${key} to ${storage}`,
        (now) => fileOf(now[key] ?? "") !== volume,
      ),
    );
    await eraseAfterMove(pve, node, result, volume);
  }
  for (const { key, size } of resize) {
    const hasGrown = (now: Config): boolean => drive.parse(now[key] ?? "").size !== drive.parse(config[key] ?? "").size;
    await donor.task("PUT", "/resize", { disk: key, size }, `growing the new ${key} to ${size}`, hasGrown);
  }
  return resize.length + move.length + misplaced.length > 0;
}

/** Gives the VM its new disks as unused ones, and settles what the swap is to write. The VM keeps running. */
export async function prepare(vm: Vm, scope: Scope, old: readonly OldDisk[]): Promise<void> {
  const donor = await makeDonor(vm, scope);
  let config = await donor.read();
  const removed = (vm.inputs.remove ?? []).map(parsePath);
  const slots = diskSlots(config).filter((slot) => !isWithinAny(pathOfDisk(slot), removed));
  const leaving = old.filter(({ slot, isCertain }) => isCertain || slots.includes(slot));
  const replaced = leaving.map(({ slot }) => slot);
  const contested = contestedSlots(vm.live, config, replaced).filter((slot) => !isWithinAny(pathOfDisk(slot), removed));
  if (contested.length > 0) throw new Error(`The new source ${contestedMessage(contested)}`);
  if (await shape(vm, donor, config, scope, slots)) config = await donor.read();

  await vm.reread();
  const taken = unusedSlots(vm.live);
  const free = Array.from({ length: 256 }, (_, index) => `unused${255 - index}`).filter((key) => !(key in taken));
  const journal = { donor: donor.vmid, revision: newRevision(), slots: free.slice(0, slots.length), ran: vm.isRunning };
  await record(vm, donor, { ...journal, handover: await noteHandover(vm, config, slots) });
  for (const [index, disk] of slots.entries()) {
    const params = { disk, "target-vmid": vm.vmid, "target-disk": journal.slots[index] };
    await donor.task("POST", "/move_disk", params, `handing the new ${disk} to ${vm.label}`, (now) => !(disk in now));
  }
  await vm.reread();

  const volumes = journal.slots.map((key) => fileOf(vm.live[key] ?? ""));
  const renamed = slots.map((slot, index) => [
    slot,
    driveString.print({ ...driveString.parse(config[slot] ?? ""), file: volumes[index] ?? "" }),
  ]);
  const source = toConfig({ ...config, ...(Object.fromEntries(renamed) as Config) });
  const kept = diskSlots(vm.live).filter((slot) => !replaced.includes(slot));
  const swap = swapOf(vm, source, planFresh(vm, source, scope, kept).target, [...slots, ...replaced]);
  // PVE edits the boot order along with a drive.
  const former = Object.fromEntries([...Object.keys(swap), "boot"].map((key) => [key, vm.live[key] ?? null]));
  await record(vm, donor, { ...journal, volumes, former });
  const doomed = leaving.map(({ slot, isCertain, ...volume }) => volume);
  vm.remember({
    rebuild: { swap, baseline: asBaseline(vm, source, scope), formerBaseline: vm.ledger.baseline, doomed },
  });
}
