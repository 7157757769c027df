import {
  type Config,
  type DeviceOptions,
  type Leaf,
  type ValueType,
  caseless,
  decimal,
  device,
  devices,
  durationIn,
  field,
  flag,
  flagAs,
  int,
  matching,
  numbered,
  oneOf,
  propertyString,
  growsOnly,
  restricted,
  parseSize,
  setting,
  size,
  text,
  latin1Only,
} from "../../fields";
import { VMID, hotplug } from "../guest";
import { storageId } from "../common";
import { ownerOf } from "../shared/volumes";
import { BUSES, drive, fileOf, isCdrom } from "./drive-format";
import { percentDecoded } from "./percent";

const live = { effect: "live" } as const;
const restart = { effect: "restart" } as const;

const isOwned = (_: string, config: Config, key: string): boolean =>
  ownerOf(fileOf(config[key] ?? "")) === config[VMID];
/** `storage:32` would make PVE allocate a blank disk in place of attaching one. */
const existingVolume = matching(
  /^(?![^/]*:(\d+(\.\d+)?|cloudinit)$)([a-z][\w.-]*:.+|\/.+)$/i,
  'a volume id such as "local-lvm:vm-100-disk-0", or a path on the node',
);
/** Making a template renames its volumes. */
const asUsed = (volume: string): string => volume.replace(/([:/])base-(?=[^/]*$)/, "$1vm-");

/** Text that PVE keeps percent-encoded. */
const encoded = (maxLength: number): ValueType<string> => ({
  ...restricted(text, (value) => Buffer.byteLength(value) <= maxLength, `at most ${maxLength} bytes`),
  encode: encodeURIComponent,
  decode: percentDecoded,
  canonical: percentDecoded,
});

export const diskFormat = oneOf("raw", "qcow2", "vmdk");

/** Where a drive's data lies and comes from. */
const placement = {
  storage: field("storage", storageId, "The storage that holds it; another one moves it there.", {
    ...live,
    keep: true,
    imported: isOwned,
  }),
  volume: field(
    "file",
    existingVolume,
    "An existing volume, or a device on the node, to attach instead of allocating one.",
    {
      keep: true,
      always: true,
      generated: true,
      imported: (...where) => !isOwned(...where),
      satisfiedBy: (attached, wanted) => asUsed(attached) === asUsed(wanted),
      clears: ["storage", "format", "size"],
    },
  ),
  format: field("format", diskFormat, "Its image format; another one converts it. The storage decides if omitted.", {
    ...live,
    keep: true,
    generated: true,
  }),
  importFrom: setting(existingVolume, "A disk image or another volume to fill it from.", { source: true }),
};

const onHost = (raw: string): boolean => /^(\/|cdrom$)/.test(fileOf(raw));
const driveOptions: DeviceOptions = { format: drive, dataOf: fileOf, rootOnly: onHost };

/** What each adds to a throttle's field and to its name in PVE, and what it limits. */
export const THROTTLE_DIRECTIONS = [
  ["", "", "reads and writes"],
  ["Read", "_rd", "reads"],
  ["Write", "_wr", "writes"],
] as const;

function throttles(): Record<string, Leaf> {
  return Object.fromEntries(
    THROTTLE_DIRECTIONS.flatMap(([name, key, what]): [string, Leaf][] => [
      [`mbps${name}`, field(`mbps${key}`, decimal(0), `Limit for ${what}, in MiB a second.`, live)],
      [`mbps${name}Max`, field(`mbps${key}_max`, decimal(0), `Burst limit for ${what}, in MiB a second.`, live)],
      [
        `bps${name}MaxLength`,
        field(`bps${key}_max_length`, durationIn("s"), `How long ${what} may burst in throughput.`, live),
      ],
      [`iops${name}`, field(`iops${key}`, int(0), `Limit for ${what}, in operations a second.`, live)],
      [`iops${name}Max`, field(`iops${key}_max`, int(0), `Burst limit for ${what}, in operations a second.`, live)],
      [
        `iops${name}MaxLength`,
        field(`iops${key}_max_length`, durationIn("s"), `How long ${what} may burst in operations.`, live),
      ],
    ]),
  );
}

export const disks = devices("Disk", "Hard disks. A disk is its slot.", {
  ...driveOptions,
  slots: numbered(BUSES),
  holds: (raw) => !isCdrom(raw),
  effect: hotplug("disk"),
  fields: {
    ...placement,
    size: field(
      "size",
      restricted(size, (value) => parseSize(value) > 0, 'a size with a unit, such as "32G"'),
      "The least size that it has. A disk grows in place, and never shrinks.",
      {
        ...live,
        keep: true,
        generated: true,
        imported: isOwned,
        ...growsOnly("disk"),
      },
    ),
    cache: field(
      "cache",
      oneOf("none", "writethrough", "writeback", "unsafe", "directsync"),
      "How the node caches it.",
      { ...restart, absent: "none" },
    ),
    aio: field("aio", oneOf("native", "threads", "io_uring"), "How the node does asynchronous I/O on it.", restart),
    discard: field("discard", flagAs("on", "ignore"), "Give blocks that the guest trims back to the storage.", {
      ...restart,
      absent: false,
    }),
    ssd: field("ssd", flag, "Present it as a solid-state drive. Not on virtio.", { ...restart, absent: false }),
    ioThread: field("iothread", flag, "Give it an I/O thread of its own. On scsi and virtio.", {
      ...restart,
      absent: false,
    }),
    readOnly: field("ro", flag, "Refuse the guest's writes. On scsi and virtio.", { ...restart, absent: false }),
    queues: field("queues", int(2), "The number of queues. On scsi.", restart),
    vendor: field(
      "vendor",
      matching(/^[\w -]{1,8}$/, "up to 8 letters, digits and spaces"),
      "The maker that it reports. On scsi.",
      restart,
    ),
    product: field(
      "product",
      matching(/^[\w -]{1,16}$/, "up to 16 letters, digits and spaces"),
      "The product that it reports. On scsi.",
      restart,
    ),
    model: field("model", encoded(40), "The model that it reports. On ide.", live),
    serial: field("serial", encoded(20), "The serial number that it reports.", live),
    wwn: field(
      "wwn",
      caseless(matching(/^0x[0-9a-f]{16}$/i, '"0x" and 16 hex digits')),
      "The world wide name that it reports. Not on virtio.",
      live,
    ),
    scsiBlock: field("scsiblock", flag, "Pass SCSI commands straight to a device of the node. On scsi.", {
      ...live,
      absent: false,
    }),
    backup: field("backup", flag, "Include it in backups.", { ...live, absent: true }),
    replicate: field("replicate", flag, "Include it in replication.", { ...live, absent: true }),
    shared: field("shared", flag, "Vouch that a device of the node is the same on every node.", {
      ...live,
      absent: false,
    }),
    snapshot: field("snapshot", flag, "Throw the guest's writes away when it stops.", { ...live, absent: false }),
    detectZeroes: field("detect_zeroes", flag, "Treat writes of zeroes as holes.", { ...live, absent: true }),
    onReadError: field("rerror", oneOf("ignore", "report", "stop"), "What happens when a read fails.", live),
    onWriteError: field(
      "werror",
      oneOf("enospc", "ignore", "report", "stop"),
      "What happens when a write fails.",
      live,
    ),
    ...throttles(),
  },
});

/** The buses that have a field, for those that not all have. */
export const BUSES_WITH: Readonly<Record<string, readonly string[]>> = {
  ssd: ["ide", "sata", "scsi"],
  wwn: ["ide", "sata", "scsi"],
  ioThread: ["scsi", "virtio"],
  readOnly: ["scsi", "virtio"],
  queues: ["scsi"],
  vendor: ["scsi"],
  product: ["scsi"],
  scsiBlock: ["scsi"],
  model: ["ide"],
};

export const cdroms = devices("Cdrom", "CD-ROM drives.", {
  slots: numbered({ ide: BUSES.ide, sata: BUSES.sata, scsi: BUSES.scsi }),
  format: propertyString({ defaultKey: "file", aliases: { volume: "file" }, fill: { file: "none", media: "cdrom" } }),
  startingValues: { media: "cdrom" },
  holds: isCdrom,
  dataOf: () => "",
  rootOnly: onHost,
  effect: hotplug("disk"),
  fields: {
    file: field(
      "file",
      latin1Only(
        matching(
          /^(none|cdrom|\/.+|[a-z][\w.-]*:.+\/.+)$/i,
          'an image such as "local:iso/debian.iso", "none" or "cdrom"',
        ),
      ),
      "The image in the drive; `none` leaves it empty, and `cdrom` is the node's own drive.",
      {
        ...live,
        absent: "none",
        clears: ["size"],
      },
    ),
  },
});

export const efiDisk = device(
  "efidisk0",
  "Where OVMF keeps its variables. A new one goes on the boot disk's storage unless told otherwise.",
  {
    ...placement,
    type: field(
      "efitype",
      oneOf("2m", "4m"),
      "The layout; secure boot needs `4m`, which a new one gets. Fixed once it exists.",
      { keep: true, absent: "2m" },
    ),
    preEnrolledKeys: field(
      "pre-enrolled-keys",
      flag,
      "Start with the usual secure boot keys enrolled. Fixed once it exists.",
      { keep: true, absent: false },
    ),
    microsoftCertificate: field("ms-cert", text, "Which of Microsoft's certificates are enrolled, such as `2023k`.", {
      keep: true,
      generated: true,
      since: "9.0",
    }),
  },
  { ...driveOptions, startingValues: { efitype: "4m" } },
);

export const tpm = device(
  "tpmstate0",
  "An emulated TPM. A new one goes on the boot disk's storage unless told otherwise.",
  {
    ...placement,
    version: field("version", oneOf("v1.2", "v2.0"), "The interface; a new one gets `v2.0`. Fixed once it exists.", {
      keep: true,
      absent: "v1.2",
    }),
  },
  { ...driveOptions, startingValues: { version: "v2.0" } },
);
