import { randomUUID } from "node:crypto";
import { type Config, isSet } from "../guests/guest";
import { defineGuestKind, isUnusedKey, type VolumeUse } from "../guests/kind";
import { setRunning, withGuest } from "../guests/store";
import { bootDrives } from "./boot";
import { maxCpus, memoryMib } from "./devices";
import { bytesOf, DRIVE_KEYS, drivesOf, isCdrom, parseDrive, printDrive } from "./drives";
import { migrateVm } from "./migrate";
import { presentOption, readOption } from "./options";
import { saveState, shutDownVm, startVm, stopVm } from "./power";

function volumes(config: Config): VolumeUse[] {
  const attached = drivesOf(config)
    .filter(([, { file }]) => file !== "none")
    .sort(([a], [b]) => DRIVE_KEYS.indexOf(a) - DRIVE_KEYS.indexOf(b))
    .map(([key, drive]) => ({
      key,
      volid: drive.file,
      size: bytesOf(drive),
      isCdrom: isCdrom(drive),
      backup: !isCdrom(drive) && drive.backup !== 0,
      shared: Boolean(drive.shared),
    }));
  const aside = Object.entries(config).filter(([key]) => isUnusedKey(key) || key === "vmstate");
  return [
    ...attached,
    ...aside.map(([key, value]) => ({ key, volid: value.replace(/^(file|volume)=/, ""), backup: false })),
  ];
}

export const vmKind = defineGuestKind({
  type: "qemu",
  readOption,
  present: presentOption,
  volumes,
  withVolume: (key, value, file) =>
    key === "vmstate" ? file : printDrive(key, { ...parseDrive(key, value), file, format: undefined }),

  figures: (cluster, { config, vmid, node }) => {
    const bootDisk = bootDrives(config).find(([, drive]) => !isCdrom(drive))?.[1];
    return {
      name: config.name ?? `VM ${vmid}`,
      cpus: Number(config.vcpus ?? Math.min(maxCpus(config), cluster.node(node).cpus)),
      maxmem: memoryMib(config.memory) * 1024 ** 2,
      maxdisk: (bootDisk && bytesOf(bootDisk)) ?? 0,
    };
  },

  start: (job) => withGuest(job.cluster, job.guest, () => startVm(job)),
  stop: (job, timeout) =>
    withGuest(job.cluster, job.guest, () => (timeout > 0 ? shutDownVm(job, { timeout, force: true }) : stopVm(job))),
  migrate: (job, target) => migrateVm(job, { target, withLocalDisks: true }),
  saveState,

  afterRollback: ({ cluster, guest }) => {
    const { config } = guest;
    if (isSet(config.vmgenid)) config.vmgenid = randomUUID();
    if (guest.snapshots.get(config.parent ?? "")?.vmstate) setRunning(cluster, guest, true);
  },
});
