import {
  type Config,
  type Format,
  type ValueType,
  caseless,
  device,
  durationIn,
  field,
  flag,
  group,
  int,
  list,
  matching,
  oneOf,
  propertyString,
  restricted,
  text,
  within,
  storedAsBytes,
  latin1Only,
  asciiOnly,
} from "../../fields";
import { hotplug, hotplugFeatures } from "../guest";
import { storageId, volumeId } from "../common";
import { cloudInitSlot } from "./cloud-init-drive";

const live = { effect: "live" } as const;
const rootOnly = { rootOnly: true } as const;

export const isWindows = ({ ostype = "" }: Config): boolean => /^w/.test(ostype);

/** For Windows, PVE pins `q35` to a version such as `pc-q35-10.0+pve1`. */
function isMachineOf(live: string, wanted: string, config: Config): boolean {
  const family = /^pc-q35-/.test(live) ? "q35" : /^pc-(i440fx-)?\d/.test(live) ? "pc" : live.replace(/-.*/, "");
  return live === wanted || (isWindows(config) && wanted === family);
}

const bootString = propertyString({ defaultKey: "legacy" });
export const bootOrderOf = (config: Config): string[] => bootString.parse(config.boot ?? "").order?.split(";") ?? [];
export const hasDevice = (config: Config, slot: string): boolean =>
  config[slot] !== undefined || cloudInitSlot(config) === slot;

/** PVE has no way back to its default order, so without a baseline the present one stays. */
function restoreOrder(baseline: string | undefined, config: Config): string | undefined {
  const present = (order: string[]): string => order.filter((slot) => hasDevice(config, slot)).join(";");
  return present(baseline?.split(";") ?? []) || present(bootOrderOf(config)) || undefined;
}

const bootDevices = list(matching(/^(ide|sata|scsi|virtio|net|usb|hostpci)\d+$/, 'a slot, such as "scsi0" or "net0"'));
const features = list(oneOf("network", "disk", "usb", "cpu", "memory", "cloudinit"), {
  separator: ",",
  unordered: true,
});
const hotplugList: typeof features = {
  ...features,
  encode: (values) => features.encode(values) || "0",
  decode: (hotplug) => features.decode(hotplugFeatures({ hotplug }).join(",")),
  canonical: (hotplug) => hotplugFeatures({ hotplug }).sort().join(",") || "0",
};

const SMBIOS_TEXTS = ["manufacturer", "product", "version", "serial", "sku", "family"];
const base64: ValueType<string> = {
  ...text,
  encode: (value) => Buffer.from(value).toString("base64"),
  decode: (raw) => Buffer.from(raw, "base64").toString(),
};
const smbiosString = propertyString();
/** One flag says whether all the texts are encoded. They are always encoded here, so that any text can be written. */
const smbiosFormat: Format = {
  parse(raw) {
    const { base64: isEncoded = "0", ...parts } = smbiosString.parse(raw);
    const encode = ([name, value]: [string, string]): [string, string] => [
      name,
      SMBIOS_TEXTS.includes(name) ? base64.encode(value) : value,
    ];
    return flag.decode(isEncoded) ? parts : Object.fromEntries(Object.entries(parts).map(encode));
  },
  print: (parts) => smbiosString.print(SMBIOS_TEXTS.some((name) => name in parts) ? { ...parts, base64: "1" } : parts),
};
export const uuidOf = (config: Config): string | undefined => smbiosString.parse(config.smbios1 ?? "").uuid;
const UUID = "[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}";

const agentString = propertyString({
  defaultKey: "enabled",
  // The old name is the one that PVE 8 and 9 both take.
  aliases: { "freeze-fs": "freeze-fs-on-backup", "guest-fsfreeze": "freeze-fs-on-backup" },
  fill: { enabled: "0" },
});
export const hasAgent = (config: Config): boolean => flag.decode(agentString.parse(config.agent ?? "").enabled ?? "0");

export const platformFields = {
  bios: field("bios", oneOf("seabios", "ovmf"), "The firmware. `ovmf` is UEFI, and wants an `efiDisk`.", {
    absent: "seabios",
  }),
  machine: group(
    "The chipset.",
    within("machine", propertyString({ defaultKey: "type" }), {
      type: field(
        "type",
        matching(/^(pc|q35|virt)([-+][\w.+-]+)?$/, 'a machine type, such as "q35" or "pc-q35-9.0"'),
        "`pc` or `q35`, or one version of either.",
        { absent: "pc", satisfiedBy: isMachineOf },
      ),
      viommu: field("viommu", oneOf("intel", "virtio"), "Give the guest an IOMMU of this kind."),
      addressWidth: field("aw-bits", int(32, 64), "That IOMMU's address width in bits.", { since: "9.0" }),
      enableS3: field("enable-s3", flag, "Offer the guest suspend to memory."),
      enableS4: field("enable-s4", flag, "Offer the guest suspend to disk."),
    }),
  ),
  osType: field(
    "ostype",
    text,
    "The kind of guest system, such as `l26` or `win11`. A VM made from nothing gets `l26`.",
    { absent: "other" },
  ),
  scsiController: field(
    "scsihw",
    text,
    "The controller of the scsi slots. A VM made from nothing gets `virtio-scsi-single`.",
    { absent: "lsi" },
  ),
  ...within("boot", bootString, {
    bootOrder: field(
      "order",
      restricted(
        bootDevices,
        (slots) => slots.length > 0 && new Set(slots).size === slots.length,
        "a list of one or more different slots",
      ),
      "The slots to boot from, in turn.",
      {
        clears: ["legacy"],
        restore: restoreOrder,
        imported: (raw, config) => raw.split(";").every((slot) => hasDevice(config, slot)),
      },
    ),
  }),
  hotplug: field("hotplug", hotplugList, "What can be plugged in while it runs.", {
    absent: ["network", "disk", "usb"],
  }),
  agent: group(
    "The channel to qemu-guest-agent, through which addresses are read and `waitFor` looks.",
    within("agent", agentString, {
      enabled: field("enabled", flag, "Whether the guest has the agent.", { absent: false }),
      type: field("type", oneOf("virtio", "isa"), "The kind of channel.", { absent: "virtio" }),
      trimClonedDisks: field("fstrim_cloned_disks", flag, "Trim the file systems after a disk has moved.", {
        ...live,
        absent: false,
      }),
      freezeFilesystems: field("freeze-fs-on-backup", flag, "Freeze the file systems for a backup.", { absent: true }),
    }),
  ),
  smbios: group(
    "What the firmware tells the guest about its machine.",
    within("smbios1", smbiosFormat, {
      uuid: field(
        "uuid",
        caseless(matching(new RegExp(`^${UUID}$`, "i"), "a UUID")),
        "The machine's UUID. Generated if omitted.",
        { keep: true, generated: true },
      ),
      manufacturer: field("manufacturer", base64, "Its maker."),
      product: field("product", base64, "Its product name."),
      version: field("version", base64, "Its version."),
      serial: field("serial", base64, "Its serial number."),
      sku: field("sku", base64, "Its stock-keeping unit."),
      family: field("family", base64, "Its product family."),
    }),
  ),
  generationId: field(
    "vmgenid",
    caseless(matching(new RegExp(`^(0|${UUID})$`, "i"), 'a UUID, or "0" for none')),
    "The id by which the guest notices a rollback or a copy. Generated if omitted.",
    { ...rootOnly, keep: true, generated: true },
  ),
  acpi: field("acpi", flag, "Offer ACPI.", { absent: true }),
  kvm: field("kvm", flag, "Use hardware virtualisation.", { absent: true }),
  tablet: field("tablet", flag, "Attach an absolute pointing device for the console.", {
    absent: true,
    effect: hotplug("usb"),
  }),
  keyboard: field("keyboard", asciiOnly(text), "The console's keyboard layout, such as `en-gb`."),
  localTime: field("localtime", flag, "Run its clock on local time. PVE does so for Windows unless told otherwise."),
  startDate: field(
    "startdate",
    matching(/^(now|\d{4}-\d\d?-\d\d?(T\d\d?:\d\d?:\d\d?)?)$/, '"now" or a time such as "2030-01-31T12:00:00"'),
    "What its clock shows at start.",
    { absent: "now" },
  ),
  timeDriftFix: field("tdf", flag, "Make up for timer ticks that the guest missed.", { absent: false }),
  freeze: field("freeze", flag, "Start with the CPUs halted.", { absent: false }),
  allowReboot: field("reboot", flag, "Whether a reboot inside the guest restarts it, rather than ending it.", {
    absent: true,
  }),
  autoRestart: field("autostart", flag, "Restart after a crash. PVE stores this, and does nothing with it.", {
    absent: false,
  }),
  args: field("args", storedAsBytes(text), "More arguments for QEMU, as on its command line.", rootOnly),
  hookScript: field("hookscript", latin1Only(volumeId), "A snippet that the node runs around each start and stop.", {
    ...live,
    ...rootOnly,
  }),
  stateStorage: field("vmstatestorage", storageId, "Where its memory is saved by snapshots and hibernation.", live),
  migrateDowntime: field(
    "migrate_downtime",
    durationIn("s", { fractions: true }),
    "The longest pause that a live migration aims for.",
    { ...live, absent: "100ms" },
  ),
  migrateSpeed: field("migrate_speed", int(0), "The limit for a migration in MiB a second; 0 is none.", {
    ...live,
    absent: 0,
  }),
  amdSev: device(
    "amd-sev",
    "Memory encryption by AMD SEV.",
    {
      type: field("type", oneOf("std", "es", "snp"), "The generation.", { needed: true, always: true }),
      allowSmt: field("allow-smt", flag, "Allow simultaneous multithreading.", { absent: true }),
      kernelHashes: field("kernel-hashes", flag, "Measure the kernel along with the firmware.", { absent: false }),
      noDebug: field("no-debug", flag, "Forbid debugging.", { absent: false }),
      noKeySharing: field("no-key-sharing", flag, "Forbid sharing keys with other guests.", { absent: false }),
    },
    { format: propertyString({ defaultKey: "type" }), ...rootOnly },
  ),
  intelTdx: device(
    "intel-tdx",
    "Memory encryption by Intel TDX.",
    {
      type: field("type", oneOf("tdx"), "The generation.", { needed: true, always: true }),
      attestation: field("attestation", flag, "Offer the guest remote attestation.", { needed: true, always: true }),
      vsockCid: field("vsock-cid", int(2), "The address of the quote service.", { absent: 2 }),
      vsockPort: field("vsock-port", int(0), "Its port.", { absent: 4050 }),
    },
    {
      format: propertyString({ defaultKey: "type" }),
      startingValues: { type: "tdx", attestation: "1" },
      since: "9.1",
      ...rootOnly,
    },
  ),
};
