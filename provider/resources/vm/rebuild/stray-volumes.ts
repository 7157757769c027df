import { type Config, pveSizeInBytes } from "../../../fields";
import { url } from "../../../pve";
import type { Guest } from "../../guest";
import { storageOf, storagesOf } from "../../shared/volumes";
import { type ContentEntry, deleteVolume } from "../../storage/content";
import { drive, fileOf } from "../drive-format";
import type { VmFields } from "../fields";

// PVE hands a disk over by renaming it, and then writing two configs. Without quorum it does only the first.

/** What tells such a volume from the VM's others. */
export interface Handover {
  readonly storages: readonly string[];
  readonly sizes: readonly number[];
  /** The volumes that the VM had there before. */
  readonly known: readonly string[];
}

async function volumesOf({ pve, node, vmid }: Guest<VmFields>, storages: readonly string[]): Promise<ContentEntry[]> {
  const lists = storages.map((storage) =>
    pve.get<ContentEntry[]>(url`/nodes/${node}/storage/${storage}/content`, { vmid }),
  );
  return (await Promise.all(lists)).flat();
}

export async function noteHandover(vm: Guest<VmFields>, donor: Config, slots: readonly string[]): Promise<Handover> {
  const drives = slots.map((slot) => donor[slot] ?? "");
  const storages = storagesOf(drives.map(fileOf));
  const known = (await volumesOf(vm, storages)).map(({ volid }) => volid);
  return { storages, known, sizes: drives.map((raw) => pveSizeInBytes(drive.parse(raw).size ?? "0")) };
}

export async function eraseStrays(vm: Guest<VmFields>, { storages, sizes, known }: Handover): Promise<void> {
  const named = Object.values(vm.live).join("\n");
  for (const { volid, size = NaN } of await volumesOf(vm, storages)) {
    if (known.includes(volid) || named.includes(volid) || !sizes.includes(size)) continue;
    await deleteVolume(vm.pve, { node: vm.node, storage: storageOf(volid) ?? "", volid });
  }
}
