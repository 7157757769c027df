import {
  each,
  flag,
  formats,
  formatted,
  int,
  list,
  numbered,
  oneOf,
  type Param,
  type Params,
  propertyString,
  required,
  text,
  validate,
} from "../core";
import { cpuOption } from "./cpu";
import * as devices from "./devices";
import { DRIVE_KEYS, driveFields, isDriveKey, UNUSED_KEYS } from "./drives";

/** A number that reads back as it was spelt. */
const spelledNumber = (min: number, max?: number): Param<string> => ({
  ...formatted(formats.matching(/^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i, "type check ('number') failed - got '%s'")),
  min,
  max,
});

const isBootDevice = (name: string): boolean =>
  (isDriveKey(name) && !/^(efidisk|tpmstate)/.test(name)) || (/^(net|usb|hostpci)\d+$/.test(name) && name in vmOptions);

export const bootFields = {
  legacy: text({ defaultKey: true, pattern: /[acdn]{1,4}/ }),
  order: list(formats.matching(isBootDevice, "invalid boot device '%s'")),
};

const STARTUP_PART = /^((order=)?\d+|(up|down)=\d+|)$/;
const HOTPLUG = /^([01]|[,;\s]*((network|disk|cpu|memory|usb|cloudinit)([,;\s]+|$))*)$/;

const general = {
  ...each(
    "onboot autostart protection template reboot localtime tdf freeze tablet acpi kvm numa keephugepages",
    flag(),
  ),
  name: formatted(formats.dnsName),
  description: text({ maxLength: 8192 }),
  tags: list(formats.tag),
  lock: oneOf("backup clone create migrate rollback snapshot snapshot-delete suspending suspended"),
  ostype: oneOf("other wxp w2k w2k3 w2k8 wvista win7 win8 win10 win11 l24 l26 solaris"),
  keyboard: oneOf("de de-ch da en-gb en-us es fi fr fr-be fr-ca fr-ch hu is it ja lt mk nl no pl pt pt-br sv sl tr"),
  startup: formatted(
    formats.matching(
      (value) => value.split(",").every((part) => STARTUP_PART.test(part)),
      "unable to parse startup options",
    ),
  ),
  startdate: text({ pattern: /now|\d{4}-\d{1,2}-\d{1,2}(T\d{1,2}:\d{1,2}:\d{1,2})?/ }),
  hookscript: formatted(formats.volumeId),
  hotplug: formatted(formats.matching(HOTPLUG, "unable to parse hotplug option")),
  agent: propertyString(devices.agentFields),
  args: text(),
  migrate_speed: int(0),
  migrate_downtime: spelledNumber(0),
  vmstatestorage: formatted(formats.storageId),
};

const compute = {
  ...each("cores sockets smp vcpus", int(1)),
  cpu: cpuOption,
  cpulimit: spelledNumber(0, 128),
  cpuunits: int(1, 262144),
  affinity: formatted(formats.matching(/^\s*\d+(-\d+)?\s*(,\s*\d+(-\d+)?\s*)*$/, "unable to parse cpuset option")),
  arch: oneOf("x86_64 aarch64"),
  memory: propertyString(devices.memoryFields),
  balloon: int(0),
  shares: int(0, 50000),
  hugepages: oneOf("any 2 1024"),
  "allow-ksm": flag({ only: 9 }),
  ...numbered("numa", 8, propertyString(devices.numaFields)),
  "amd-sev": propertyString({
    type: required(oneOf("std es snp", { defaultKey: true })),
    ...each("allow-smt kernel-hashes no-debug no-key-sharing", flag()),
  }),
  "intel-tdx": propertyString(
    {
      type: required(oneOf("tdx", { defaultKey: true })),
      attestation: required(flag()),
      "vsock-cid": int(2),
      "vsock-port": int(0),
    },
    { only: 9 },
  ),
};

const hardware = {
  bios: oneOf("seabios ovmf"),
  machine: propertyString(devices.machineFields),
  boot: propertyString(bootFields),
  bootdisk: text({ pattern: /(ide|sata|scsi|virtio)\d+/ }),
  scsihw: oneOf("lsi lsi53c810 virtio-scsi-pci virtio-scsi-single megasas pvscsi"),
  smbios1: propertyString(devices.smbiosFields, { maxLength: 512 }),
  vmgenid: text({ pattern: new RegExp(`${devices.UUID.source}|[01]`, "i") }),
  vga: propertyString(devices.vgaFields),
  audio0: propertyString({ device: required(oneOf("ich9-intel-hda intel-hda AC97")), driver: oneOf("spice none") }),
  spice_enhancements: propertyString({ foldersharing: flag(), videostreaming: oneOf("off all filter") }),
  ivshmem: propertyString({ size: required(int(1)), name: text({ pattern: /[a-zA-Z0-9-]+/ }) }),
  rng0: propertyString({
    source: required(oneOf("/dev/urandom /dev/random /dev/hwrng", { defaultKey: true })),
    max_bytes: int(),
    period: int(),
  }),
  watchdog: propertyString({
    model: oneOf("i6300esb ib700", { defaultKey: true }),
    action: oneOf("reset shutdown poweroff pause debug none"),
  }),
  ...numbered("net", 32, propertyString(devices.nicFields)),
  ...numbered("hostpci", 16, propertyString(devices.pciFields)),
  ...numbered("usb", 14, propertyString(devices.usbFields)),
  ...numbered("virtiofs", 10, propertyString(devices.virtiofsFields)),
  ...numbered("serial", 4, text({ pattern: /\/dev\/.+|socket/ })),
  ...numbered("parallel", 3, text({ pattern: /\/dev\/parport\d+|\/dev\/usb\/lp\d+/ })),
  ...Object.fromEntries([...DRIVE_KEYS, ...UNUSED_KEYS].map((key) => [key, propertyString(driveFields(key))])),
  cdrom: propertyString(driveFields("ide2")),
};

export const cloudInitOptions: Params = {
  ...each("ciuser cipassword searchdomain", text()),
  citype: oneOf("configdrive2 nocloud opennebula"),
  ciupgrade: flag(),
  cicustom: propertyString(devices.snippetFields),
  nameserver: list(formats.address),
  sshkeys: formatted(formats.urlEncoded),
  ...numbered("ipconfig", 32, propertyString(devices.ipConfigFields)),
};

/** Everything that a create or an update may set. */
export const vmOptions: Params = { ...general, ...compute, ...hardware, ...cloudInitOptions };

/** What a config file may hold: the options, and what only PVE writes. */
const storedOptions: Params = {
  ...vmOptions,
  ...each("lock meta parent vmstate runningmachine runningcpu running-nets-host-mtu", text()),
  snaptime: int(0),
};

export const isKnownOption = (key: string): boolean => Object.hasOwn(storedOptions, key);

const OLD_BOOLEANS: Record<string, string> = { on: "1", yes: "1", true: "1", off: "0", no: "0", false: "0" };

/** The value as PVE reads it back from the file, or undefined if it skips the line as invalid. */
export function readOption(key: string, written: string): string | undefined {
  const value = storedOptions[key]?.type === "boolean" ? (OLD_BOOLEANS[written.toLowerCase()] ?? written) : written;
  const param = storedOptions[key];
  for (const pve of [9, 8] as const) {
    try {
      return String(validate(param ? { [key]: param } : {}, { [key]: value }, pve)[key]);
    } catch {
      continue;
    }
  }
  return undefined;
}

export function presentOption(key: string, value: string): string | number {
  const type = storedOptions[key]?.type;
  return type === "integer" || type === "boolean" ? Number(value) : value;
}
