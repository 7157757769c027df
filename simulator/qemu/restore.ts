import { randomUUID } from "node:crypto";
import { failure } from "../core";
import { type Archive, readArchive, restoreVolumes } from "../guests/archives";
import { addUnused, type Config, emptyFile, isSet, isTemplate } from "../guests/guest";
import type { Job } from "../guests/kind";
import type { Requester } from "../guests/permissions";
import { checkProtection } from "../guests/store";
import { freeOrWarn, ownedVolumes } from "../guests/volumes";
import { volumesOf } from "../storage";
import { checkBridges, checkMappingUse } from "./access";
import { allocateCloudInit } from "./copy-disk";
import { numberedEntries, withMac } from "./devices";
import { drivesOf, isCdrom, isCloudInit, printDrive } from "./drives";
import { withNewUuid } from "./machine";
import { makeBases } from "./template";
import { editOf, tidyConfig } from "./vm";

interface RestoreOptions {
  archive: string;
  storage?: string;
  unique?: number;
  overrides: Config;
  refusal: string;
}

/** Frees the old disks that the archive replaces. The VM's other disks are returned, to be kept as unused. */
async function clearOldDisks(job: Job, archive: Archive): Promise<string[]> {
  const { cluster, guest } = job;
  const owned = ownedVolumes(cluster, guest);
  const replaced = drivesOf(guest.config).filter(
    ([key, drive]) => isCloudInit(drive) || archive.volumes.some((volume) => volume.key === key),
  );
  const states = [...guest.snapshots.values()].map(({ vmstate }) => vmstate);
  const doomed = owned.filter((volid) => states.includes(volid) || replaced.some(([, { file }]) => file === volid));
  for (const volid of doomed) await freeOrWarn(job, volid);
  return owned.filter((volid) => !doomed.includes(volid));
}

async function restoreDrives(job: Job, archive: Archive, storage: string | undefined): Promise<Config> {
  const restored = await restoreVolumes(job, archive, { storage });
  const config = { ...archive.config };
  for (const [key, drive] of drivesOf(config)) {
    const home = isCloudInit(drive) && (storage ?? volumesOf(job.cluster).parse(drive.file).storage.id);
    const volume = home ? await allocateCloudInit(editOf(job), home) : restored.get(key);
    if (volume) config[key] = printDrive(key, { ...drive, file: volume.volid, format: undefined });
    else if (drive.backup === 0 && !isCdrom(drive)) {
      // PVE comments the line out, and comments are the description.
      config.description = [config.description, `${key}: ${config[key]}`].filter(Boolean).join("\n");
      delete config[key];
    }
  }
  return config;
}

/** Fills a claimed VM from a backup. The caller holds its flock. */
export async function restoreVm(requester: Requester, job: Job, options: RestoreOptions): Promise<void> {
  const { cluster, guest, task } = job;
  checkProtection(guest, options.refusal);
  if (guest.process) throw failure(`${options.refusal} vm is running`);
  const archive = readArchive(cluster, guest.node, options.archive);
  if (archive.type !== "qemu") throw failure(`ERROR: file '${options.archive}' is not the backup of a virtual machine`);
  const wanted = { ...archive.config, ...options.overrides };
  checkBridges(requester, wanted);
  for (const [key, value] of Object.entries(wanted)) checkMappingUse(requester, key, value);
  for (const { storage } of archive.volumes)
    requester.caller.require(`/storage/${options.storage ?? storage}`, "Datastore.AllocateSpace");
  await task.spend("qmrestore", 300);

  const kept = await clearOldDisks(job, archive);
  const config = await restoreDrives(job, archive, options.storage);
  if (isSet(config.vmgenid)) config.vmgenid = randomUUID();
  if (options.unique) {
    for (const [key, value] of numberedEntries(config, "net")) config[key] = withMac(cluster, value, true);
    if (config.smbios1) config.smbios1 = withNewUuid(config.smbios1);
  }
  Object.assign(guest, emptyFile({ ...config, ...options.overrides }));
  for (const volid of kept) addUnused(guest.config, volid);
  tidyConfig(guest);
  if (isTemplate(guest)) await makeBases(editOf(job));
}
