import { badParams, failure } from "../core";
import type { Config } from "../guests/guest";
import { isUnusedKey } from "../guests/kind";
import { checkBridgeUse, checkGuestPrivilege, type Requester } from "../guests/permissions";
import { checkVolumeAccess, splitVolumeId, type Storage, storagesOf, volumesOf } from "../storage";
import { numberedEntries, parseNic, pciFields, usbFields, virtiofsFields } from "./devices";
import { type Drive, drivesOf, isCdrom, isCloudInit, isDriveKey, newDiskRequest, parseDrive } from "./drives";
import { cloudInitOptions } from "./options";
import { parseFields } from "./property-strings";

/** A VM, with the pool that it is about to join. */
export interface Subject {
  vmid: number;
  pool?: string;
}

const OPTIONS_BY_PRIVILEGE = {
  "VM.Config.CPU": /^(cores|cpu|runningcpu|cpulimit|cpuunits|numa\d*|smp|sockets|vcpus)$/,
  "VM.Config.Memory": /^(memory|balloon|shares|allow-ksm)$/,
  "VM.Config.HWType": /^(acpi|hotplug|kvm|machine|runningmachine|scsihw|smbios1|tablet|vga|watchdog|audio0|rng0)$/,
  "VM.Config.Options":
    /^(agent|autostart|bios|description|keyboard|localtime|migrate_downtime|migrate_speed|name|onboot|ostype|protection|reboot|startdate|startup|tdf|template)$/,
  "VM.PowerMgmt": /^freeze$/,
  "VM.Config.Disk": /^(boot|bootdisk|vmstatestorage|vmstate)$/,
  "VM.Config.Network": /^net\d+$/,
};
/** Who may set these depends on their value. */
const JUDGED_BY_VALUE = /^(cdrom|tags|(unused|serial|usb|hostpci|virtiofs)\d+)$/;

/** Whatever no privilege covers is for root alone. */
export function checkOptionPrivileges({ caller }: Requester, subject: Subject, keys: readonly string[]): void {
  if (caller.isRoot) return;
  for (const key of keys.filter((name) => !isDriveKey(name) && !JUDGED_BY_VALUE.test(name))) {
    const privilege = Object.entries(OPTIONS_BY_PRIVILEGE).find(([, pattern]) => pattern.test(key))?.[0];
    if (privilege) checkGuestPrivilege(caller, subject, privilege);
    else if (key in cloudInitOptions) checkGuestPrivilege(caller, subject, "VM.Config.Cloudinit", "VM.Config.Network");
    else throw failure(`only root can set '${key}' config`);
    if (key === "startup") caller.require("/", "Sys.Modify");
  }
}

/** Whether the caller may use the host's device behind an option. */
export function checkMappingUse({ caller }: Requester, key: string, value: string): void {
  if (caller.isRoot) return;
  const use = (type: string, mapping: string | undefined): void => {
    if (!mapping) throw failure("either 'host' or 'mapping' must be set.");
    caller.require(`/mapping/${type}/${mapping}`, "Mapping.Use");
  };
  if (/^usb\d/.test(key)) {
    const { host, mapping } = parseFields(usbFields, value);
    if (host && !/^spice/i.test(host)) throw failure(`only root can set '${key}' config for real devices`);
    if (!host) use("usb", mapping);
  } else if (/^hostpci\d/.test(key)) {
    const { host, mapping } = parseFields(pciFields, value);
    if (host) throw failure(`only root can set '${key}' config for non-mapped devices`);
    use("pci", mapping);
  } else if (/^virtiofs\d/.test(key)) {
    use("dir", parseFields(virtiofsFields, value).dirid);
  } else if (key === "rng0" && value.includes("/dev/hwrng")) {
    caller.require("/mapping/hwrng", "Mapping.Use");
  }
}

/** Checks an old or a new value of a device that reaches into the host. */
export function checkDeviceAccess(
  requester: Requester,
  subject: Subject,
  key: string,
  value: string,
  verb = "set",
): void {
  const { caller } = requester;
  if (caller.isRoot) return;
  if (/^serial\d/.test(key) && value !== "socket")
    throw failure(`only root can ${verb} '${key}' config for real devices`);
  checkMappingUse(requester, key, value);
  if (/^(serial|usb|hostpci)\d/.test(key)) checkGuestPrivilege(caller, subject, "VM.Config.HWType");
  if (/^virtiofs\d/.test(key)) checkGuestPrivilege(caller, subject, "VM.Config.Disk");
  if (/^hostpci\d/.test(key) && parseFields(pciFields, value).romfile) {
    throw badParams({ [key]: "only root@pam can set 'romfile' option" });
  }
}

export function checkDrivePrivilege({ caller }: Requester, vmid: number, drive: Drive): void {
  const privileges = isCloudInit(drive)
    ? ["VM.Config.Cloudinit", "VM.Config.CDROM"]
    : [isCdrom(drive) ? "VM.Config.CDROM" : "VM.Config.Disk"];
  caller.require(`/vms/${vmid}`, ...privileges);
}

export function checkBridges(requester: Requester, config: Config): void {
  for (const [, value] of numberedEntries(config, "net")) checkBridgeUse(requester, parseNic(value));
}

export function checkHoldsImages(storage: Storage): void {
  if (!storage.holds("images")) throw badParams({ storage: `storage '${storage.id}' does not support vm images` });
}

function checkImportSource(requester: Requester, vmid: number, key: string, source: string): void {
  const { content, owner } = splitVolumeId(source) ? volumesOf(requester.cluster).parse(source) : { content: "import" };
  if (content !== "images" && content !== "import") {
    throw badParams({ [key]: `${source} has wrong type '${content}' - needs to be 'images' or 'import'` });
  }
  if (owner) requester.caller.require(`/vms/${owner}`, "VM.Clone");
  else checkVolumeAccess(requester, source, { vmid });
}

/** Whether the caller may use the storages and volumes in the options that it sent. */
export function checkStorageAccess(requester: Requester, vmid: number, sent: Config): void {
  const { cluster, caller } = requester;
  for (const [key, drive] of drivesOf(sent)) {
    const request = isCdrom(drive) ? undefined : newDiskRequest(drive);
    if (request) {
      caller.require(`/storage/${request.storage}`, "Datastore.AllocateSpace");
      checkHoldsImages(storagesOf(cluster).get(request.storage));
    } else if (drive.file === "cdrom") {
      caller.require("/", "Sys.Console");
    } else if (drive.file !== "none" && !drive.file.endsWith(":cloudinit")) {
      checkVolumeAccess(requester, drive.file, { vmid });
      if (splitVolumeId(drive.file) && !["images", "iso"].includes(volumesOf(cluster).parse(drive.file).content)) {
        throw badParams({ [key]: "content type needs to be 'images' or 'iso'" });
      }
    }
    if (drive["import-from"]) checkImportSource(requester, vmid, key, drive["import-from"]);
  }
  for (const [key, value] of Object.entries(sent)) {
    if (isUnusedKey(key)) checkVolumeAccess(requester, parseDrive(key, value).file, { vmid, content: "images" });
  }
  if (sent.vmstatestorage) caller.require(`/storage/${sent.vmstatestorage}`, "Datastore.AllocateSpace");
}
