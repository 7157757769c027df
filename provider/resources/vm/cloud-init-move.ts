import type { Config } from "../../fields";
import { type Guest, isMigrating, type Step } from "../guest";
import { bootStorage, drivesOf } from "./drive-format";
import type { VmFields } from "./fields";
import { changeMedium } from "./nocloud/attach";

/*
 * PVE sends a cloud-init drive like a stopped disk, even in a live migration, and some storages have no stream in common.
 * The drive is then taken out and made anew. The empty slot is marked, so that any later run can finish that.
 */
const SERIAL = "serial=cloudinit-moving";

export const vacatedSlot = (config: Config): string | undefined =>
  drivesOf(config).find(([, raw]) => raw.split(",").includes(SERIAL))?.[0];

export const takeOutCloudInit: Step<VmFields> = (now) => {
  const slot = now.facts.move?.passage?.regenerates?.slot;
  if (!slot || !isMigrating(now)) return [];
  const former = now.model.mobility.disks(now.live).find((disk) => disk.slot === slot)?.storage;
  const undo = (vm: Guest<VmFields>): Promise<void> =>
    putBack(vm, vm.node === now.goal.migration?.from ? former : undefined);
  const run = (vm: Guest<VmFields>): Promise<void> => changeMedium(vm, slot, `none,media=cdrom,${SERIAL}`);
  return [{ unknownOutputs: ["cloudInit.drive"], run: vacatedSlot(now.live) ? undefined : run, undo }];
};

export const putBackCloudInit: Step<VmFields> = ({ live, facts }) =>
  vacatedSlot(live) ? [{ run: (vm) => putBack(vm, facts.move?.passage?.regenerates?.storage) }] : [];

async function putBack(vm: Guest<VmFields>, storage: string | undefined): Promise<void> {
  const slot = vacatedSlot(vm.live);
  const home = storage ?? bootStorage(vm.live);
  if (slot && home) await changeMedium(vm, slot, `${home}:cloudinit`);
}
