import { errorText, failure, splitList, type Values } from "../core";
import type { Config } from "../guests/guest";
import { bootDrives } from "./boot";
import { cloudInitChanges, recordCloudInitChange, regenerateCloudInit } from "./cloud-init-state";
import { releaseDrive, removeDrive } from "./detach";
import { agentFields, maxCpus, memoryMib, parseNic } from "./devices";
import { memorySteps, staticMemory } from "./dimms";
import { busOf, isCdrom, isCloudInit, isDriveKey, parseDrive } from "./drives";
import { guestOs } from "./guest-os";
import { cloudInitOptions } from "./options";
import { parseFields } from "./property-strings";
import { checkNicFits } from "./start-checks";
import { type Edit, tidyConfig } from "./vm";

const PAPERWORK =
  /^(name|description|tags|onboot|startup|protection|hookscript|lock|shares|vmstatestorage|migrate_downtime|migrate_speed)$/;
const COLD_DISK_FIELDS = ["aio", "cache", "discard", "iothread", "queues", "ssd", "ro", "vendor", "product"];
const UNPLUG_WAIT_MS = 6000;

const needsNoDevice = (key: string): boolean => PAPERWORK.test(key) || key in cloudInitOptions;
const differ = (a: Values, b: Values, fields: readonly string[]): boolean => fields.some((name) => a[name] !== b[name]);

export const canHotplug = ({ hotplug = "1" }: Config, feature: string): boolean =>
  splitList(hotplug === "1" ? "network,disk,usb" : hotplug).includes(feature);

async function unplug({ cluster, guest }: Edit, key: string): Promise<void> {
  if (bootDrives(guest.config).some(([bootKey]) => bootKey === key)) throw failure(`can't unplug bootdisk '${key}'`);
  // A SCSI disk leaves its controller without the guest's help.
  const needsGuest = busOf(key) !== "scsi" || guest.config.scsihw === "virtio-scsi-single";
  if (!needsGuest || !guestOs(cluster, guest.vmid).behaviour.refusesUnplug) return;
  await cluster.sleep(UNPLUG_WAIT_MS);
  throw failure(`error on hot-unplugging device '${key.replace(/^scsi/, "virtioscsi")}' - still busy in guest?`);
}

async function plugNic(edit: Edit, key: string, value: string | undefined): Promise<boolean> {
  const { config } = edit.guest;
  const [old, nic] = [config[key], value].map((text) => (text ? parseNic(text) : undefined));
  const isRewired = old?.bridge && nic?.bridge && !differ(old, nic, ["model", "macaddr", "queues", "mtu"]);
  if (!isRewired && !canHotplug(config, "network")) return false;
  if (old && !isRewired) await unplug(edit, key);
  if (value) checkNicFits(edit, key, value);
  return true;
}

async function plugDrive(edit: Edit, key: string, value: string | undefined): Promise<boolean> {
  const { config, pendingDelete } = edit.guest;
  const [old, drive] = [config[key], value].map((text) => (text ? parseDrive(key, text) : undefined));
  if (key === "efidisk0" || key === "tpmstate0") return false;
  if (old && drive) {
    if (isCdrom(old) !== isCdrom(drive)) throw failure("unable to change media type");
    if (drive.file === "none" && isCloudInit(old)) await releaseDrive(edit, old);
    if (isCdrom(old)) return true;
    if (old.file === drive.file) return !differ(old, drive, COLD_DISK_FIELDS);
  }
  if (!canHotplug(config, "disk") || /^(ide|sata)/.test(key)) return false;
  if (old) {
    await unplug(edit, key);
    await removeDrive(edit, key, old, pendingDelete.get(key)?.force ?? false);
  }
  return true;
}

/** Whole modules are plugged in until there is enough, or pulled until there is no more than was asked for. */
function plugMemory({ guest: { config, pending } }: Edit, value: string | undefined): boolean {
  if (!canHotplug(config, "memory")) return false;
  const wanted = memoryMib(value);
  if (wanted < staticMemory(config)) throw failure(`memory can't be lower than ${staticMemory(config)} MB`);
  const totals = memorySteps(config).map(({ total }) => total);
  const reached =
    wanted > memoryMib(config.memory)
      ? totals.find((total) => total >= wanted)
      : totals.findLast((total) => total <= wanted);
  if (reached === undefined) throw failure("you cannot add more memory than max mem 4194304 MB!");
  if (reached !== wanted) pending.memory = String(reached);
  return true;
}

function plugCpus(config: Config, value: string | undefined): boolean {
  if (!canHotplug(config, "cpu")) return false;
  if (Number(value ?? 0) > maxCpus(config)) throw failure("you can't add more vcpus than maxcpus");
  return true;
}

/** Whether a running VM takes the change at once. Undefined stands for a removal. It throws if the attempt fails. */
function plug(edit: Edit, key: string, value: string | undefined): boolean | Promise<boolean> {
  const { config } = edit.guest;
  if (needsNoDevice(key) || key === "cpulimit" || key === "cpuunits") return true;
  if (isDriveKey(key)) return plugDrive(edit, key, value);
  if (/^net\d/.test(key)) return plugNic(edit, key, value);
  if (/^usb\d/.test(key)) return canHotplug(config, "usb") && /^(l26|win8|win1\d)$/.test(config.ostype ?? "");
  switch (key) {
    case "memory":
      return plugMemory(edit, value);
    case "vcpus":
      return plugCpus(config, value);
    case "tablet":
      return canHotplug(config, "usb");
    case "balloon":
      return (config.balloon === "0") === (value === "0");
    case "hotplug":
      return !/cpu|memory/.test(`${config.hotplug},${value}`);
    case "agent": {
      const [old, agent] = [config.agent, value].map((text) => (text ? parseFields(agentFields, text) : undefined));
      const coldFields = Object.keys(agentFields).filter((name) => name !== "fstrim_cloned_disks");
      return config.agent !== "0" && old !== undefined && agent !== undefined && !differ(old, agent, coldFields);
    }
    default:
      return false;
  }
}

/** Applies to a running VM what it can of the keys just changed. The rest stays pending, failures included. */
export async function hotplugPending(edit: Edit, changed: ReadonlySet<string>): Promise<Record<string, string>> {
  const { cluster, guest } = edit;
  const { config, pending, pendingDelete } = guest;
  const removals = [...pendingDelete.keys()].sort().filter((key) => changed.has(key));
  const writes = Object.keys(pending).filter((key) => changed.has(key) || needsNoDevice(key));
  const errors: Record<string, string> = {};

  // The flags that count are those from before the update.
  for (const key of [...removals, ...writes].sort((a, b) => Number(a === "hotplug") - Number(b === "hotplug"))) {
    const value = pendingDelete.has(key) ? undefined : pending[key];
    try {
      if (!(await plug(edit, key, value))) continue;
      recordCloudInitChange(guest, key, value);
      if (value === undefined) delete config[key];
      else config[key] = pending[key] ?? value;
      delete pending[key];
      pendingDelete.delete(key);
      if (value && isDriveKey(key) && isCloudInit(parseDrive(key, value))) regenerateCloudInit(edit);
    } catch (error) {
      cluster.reportIfBug(error);
      errors[key] = `hotplug problem - ${errorText(error)}\n`;
    }
  }
  tidyConfig(guest);
  if (canHotplug(config, "cloudinit") && cloudInitChanges(guest).size > 0) regenerateCloudInit(edit);
  return errors;
}
