import {
  decimal,
  each,
  failure,
  flag,
  formats,
  formatted,
  int,
  oneOf,
  type Params,
  parseSize,
  printPropertyString,
  required,
  text,
  type Values,
} from "../core";
import { type Config, isSet } from "../guests/guest";
import { splitVolumeId } from "../storage";
import { parseFields } from "./property-strings";

const BUSES = { ide: 4, scsi: 31, virtio: 16, sata: 6 };
const slots = (prefix: string, count: number): string[] =>
  Array.from({ length: count }, (_, index) => `${prefix}${index}`);

/** In the order in which PVE looks for a boot disk. */
export const DRIVE_KEYS = [
  ...Object.entries(BUSES).flatMap(([bus, count]) => slots(bus, count)),
  "efidisk0",
  "tpmstate0",
];
export const UNUSED_KEYS = slots("unused", 256);

const driveKeys = new Set(DRIVE_KEYS);
export const isDriveKey = (key: string): boolean => driveKeys.has(key);

const isPathOrVolume = (file: string): boolean => file.startsWith("/") || splitVolumeId(file) !== undefined;
const UNPARSABLE = "unable to parse volume ID '%s'";

const image = {
  file: required(
    formatted(
      formats.matching((file) => file === "none" || file === "cdrom" || isPathOrVolume(file), UNPARSABLE),
      { defaultKey: true },
    ),
  ),
  volume: text({ alias: "file" }),
  size: formatted(formats.diskSize),
  format: oneOf("raw qcow qed qcow2 vmdk cloop"),
  "import-from": formatted(formats.matching(isPathOrVolume, UNPARSABLE)),
};

const throttles = (direction: string): Params => ({
  ...each(`bps${direction} iops${direction} iops${direction}_max`, int()),
  ...each(`mbps${direction} mbps${direction}_max`, decimal()),
  ...each(`bps${direction}_max_length iops${direction}_max_length`, int(1)),
  ...(direction && {
    [`bps${direction}_length`]: text({ alias: `bps${direction}_max_length` }),
    [`iops${direction}_length`]: text({ alias: `iops${direction}_max_length` }),
  }),
});

const disk = {
  ...image,
  ...throttles(""),
  ...throttles("_rd"),
  ...throttles("_wr"),
  ...each("backup replicate detect_zeroes shared snapshot", flag()),
  ...each("cyls heads secs", int(undefined, undefined, { only: 8 })),
  trans: oneOf("none lba auto", { only: 8 }),
  media: oneOf("cdrom disk"),
  aio: oneOf("native threads io_uring"),
  cache: oneOf("none writethrough writeback unsafe directsync"),
  discard: oneOf("ignore on"),
  rerror: oneOf("ignore report stop"),
  werror: oneOf("enospc ignore report stop"),
  serial: formatted(formats.urlEncoded, { maxLength: 60 }),
};
const sata = { ...disk, ssd: flag(), wwn: text({ pattern: /0x[0-9a-fA-F]{16}/ }) };

const FIELDS: Record<string, Params> = {
  sata,
  ide: { ...sata, model: formatted(formats.urlEncoded, { maxLength: 120 }) },
  virtio: { ...disk, ...each("iothread ro", flag()) },
  scsi: {
    ...sata,
    ...each("iothread ro scsiblock", flag()),
    queues: int(2),
    product: text({ pattern: /[\w\s-]{0,16}/ }),
    vendor: text({ pattern: /[\w\s-]{0,8}/ }),
  },
  efidisk: {
    ...image,
    efitype: oneOf("2m 4m"),
    "pre-enrolled-keys": flag(),
    "ms-cert": oneOf("2011 2023 2023w 2023k"),
  },
  tpmstate: { ...image, format: oneOf("raw qcow2 vmdk", { only: 9 }), version: oneOf("v1.2 v2.0") },
  unused: { file: required(formatted(formats.volumeId, { defaultKey: true })), volume: image.volume },
};

export const busOf = (key: string): string => key.replace(/\d+$/, "");
export const driveFields = (key: string): Params => FIELDS[busOf(key)] ?? {};

export interface Drive extends Values {
  file: string;
  media?: string;
  format?: string;
  size?: string;
  "import-from"?: string;
}

const NEEDS = [
  ...["", "_rd", "_wr"].flatMap((direction) => [
    [`mbps${direction}_max`, `mbps${direction}`],
    [`bps${direction}_max_length`, `mbps${direction}_max`],
    [`iops${direction}_max_length`, `iops${direction}_max`],
  ]),
] as [option: string, needed: string][];

/** Whether the fields, each valid, make sense together. */
export function isCoherent(key: string, drive: Drive): boolean {
  const has = (name: string): boolean => isSet(drive[name]?.toString());
  if (NEEDS.some(([option, needed]) => has(option) && !has(needed))) return false;
  if (["mbps", "iops"].some((limit) => has(limit) && (has(`${limit}_rd`) || has(`${limit}_wr`)))) return false;
  return !isCdrom(drive) || !(has("snapshot") || has("format") || busOf(key) === "virtio");
}

export function parseDrive(key: string, value: string): Drive {
  const drive = parseFields(driveFields(key), value) as Drive;
  for (const name of ["bps", "bps_rd", "bps_wr"]) {
    if (drive[name] === undefined) continue;
    if (drive[`m${name}`] !== undefined) throw failure(`both ${name} and m${name} specified`);
    // PVE converts the fact that the limit is set, not the limit, so any number of bytes becomes no limit at all.
    drive[`m${name}`] = "0.000";
    delete drive[name];
  }
  return drive;
}

export const printDrive = (key: string, drive: Drive): string => printPropertyString(driveFields(key), drive);

/** By slot name, as PVE numbers their volumes. */
export const drivesOf = (config: Config): [key: string, drive: Drive][] =>
  Object.keys(config)
    .filter(isDriveKey)
    .sort()
    .map((key) => [key, parseDrive(key, config[key] ?? "")]);

export const bytesOf = (drive: Drive): number | undefined => parseSize(drive.size ?? "");
export const isCdrom = (drive: Drive): boolean => drive.media === "cdrom";
export const isCloudInit = ({ file }: Drive): boolean => /[:/](vm-\d+-)?cloudinit(\.(raw|qcow2|vmdk))?$/.test(file);
/** A CD-ROM drive other than cloud-init's. */
export const isOptical = (drive: Drive): boolean => isCdrom(drive) && !isCloudInit(drive);

export const cloudInitKey = (config: Config): string | undefined =>
  drivesOf(config).find(([, drive]) => isCloudInit(drive))?.[0];

/** Reads `storage:32`, which asks for a new disk of that many GiB. */
export function newDiskRequest({ file }: Drive): { storage: string; gib: number } | undefined {
  const [, storage, gib] = /^([^/:\s]+):(\d+(?:\.\d+)?)$/.exec(file) ?? [];
  return storage ? { storage, gib: Number(gib) } : undefined;
}
