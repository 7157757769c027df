import { toConfig } from "../../../fields";
import { type Guest, VMID, isProtected, shutDown, unusedSlots } from "../../guest";
import { ownerOf, storagesOf } from "../../shared/volumes";
import { cloudInitSlot } from "../cloud-init-drive";
import { fileOf, isCloudInitDrive, isDriveKey } from "../drive-format";
import type { VmFields } from "../fields";
import { bootOrderOf, hasDevice } from "../platform";
import { diskSlots } from "./disks";
import { HANDOVERS, discardDonors } from "./donor";
import { type Journal, journalIn } from "./journal";
import { eraseStrays } from "./stray-volumes";

type Vm = Guest<VmFields>;

/** Writes those values that differ to a stopped VM, in one call where PVE allows. A disk that makes way becomes unused. */
export async function writeAll(vm: Vm, values: Readonly<Record<string, string | null>>): Promise<void> {
  const { live } = vm;
  const isThere = (key: string, value: string | null): boolean =>
    key === cloudInitSlot(live) ? value !== null && isCloudInitDrive(value) : (live[key] ?? null) === value;
  const { boot = live.boot ?? null, ...others } = values;
  const due = Object.entries(others).filter(([key, value]) => !isThere(key, value));
  const set = toConfig(Object.fromEntries(due));
  const unset = due.flatMap(([key, value]) => (value === null ? [key] : []));
  if (isProtected(live) && unset.some(isDriveKey)) await vm.write({ protection: false });
  await vm.write(set, unset, {
    allocatesOn: storagesOf(Object.values(set).filter((raw) => raw.endsWith(":cloudinit"))),
  });

  const order = bootOrderOf(toConfig({ boot })).filter((slot) => hasDevice(vm.live, slot));
  const wanted = order.length > 0 ? `order=${order.join(";")}` : boot;
  if (wanted !== (vm.live.boot ?? null)) await (wanted === null ? vm.write({}, ["boot"]) : vm.write({ boot: wanted }));
}

/** Erases those of the volumes that are the VM's own and unused. The new source's protection is not meant for them. */
export async function eraseUnused(vm: Vm, volumes: readonly string[]): Promise<void> {
  const slots = Object.entries(unusedSlots(vm.live)).filter(
    ([, volume]) => volumes.includes(volume) && ownerOf(volume) === vm.live[VMID],
  );
  if (slots.length === 0) return;
  const wasProtected = isProtected(vm.live);
  if (wasProtected) await vm.write({ protection: false });
  await vm.write(
    {},
    slots.map(([key]) => key),
    { allocatesOn: storagesOf(volumes) },
  );
  if (wasProtected) await vm.write({ protection: true });
}

/** Whether the VM is on the new disks, and still has all the old ones to go back to. */
export function canGoBack({ volumes = [], former = {} }: Journal, live: Vm["live"]): boolean {
  const attached = diskSlots(live).map((slot) => fileOf(live[slot] ?? ""));
  const present = [...attached, ...Object.values(unusedSlots(live))];
  const old = toConfig(former);
  return (
    volumes.some((volume) => attached.includes(volume)) &&
    diskSlots(old).every((slot) => present.includes(fileOf(old[slot] ?? "")))
  );
}

/** Puts a VM back on its old disks and options, stopped if it had left them. */
export async function goBack(vm: Vm): Promise<void> {
  const journal = journalIn(vm.live);
  if (!journal?.former || !canGoBack(journal, vm.live)) return;
  if (journal.ran) vm.owe("start");
  await shutDown(vm);
  await vm.reread();
  await writeAll(vm, journal.former);
}

/** Clears away the new disks of a rebuild that is given up, and its donor. */
export async function discard(vm: Vm): Promise<void> {
  const { slots, volumes, handover } = journalIn(vm.live) ?? {};
  if (handover) {
    // Neither Ctrl-C nor a kill stops a handover that is under way.
    await vm.pve.waitForIdle(vm.node, HANDOVERS);
    await vm.reread();
  }
  await eraseUnused(vm, volumes ?? slots?.map((key) => vm.live[key] ?? "") ?? []);
  if (handover) await eraseStrays(vm, handover);
  await discardDonors(vm);
}
