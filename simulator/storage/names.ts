import { failure } from "../core";
import type { Storage } from "./storage";
import type { Content, Layout } from "./types";

export interface VolumeName {
  /** Guests' volumes are all `images`, a container's too. */
  content: Exclude<Content, "rootdir">;
  /** The last part: `vm-100-disk-0.raw`, `debian.iso`. */
  name: string;
  owner?: number;
  /** `raw` for ISOs, templates, backups and snippets. */
  format: string;
  isBase: boolean;
  /** The base of a linked clone, on the storages that put it in the name. */
  baseName?: string;
}

export const ISO_NAME = /^[^/]+\.(iso|img)$/i;
export const TEMPLATE_NAME = /^[^/]+\.tar(\.(gz|xz|zst|bz2))?$/i;
const BACKUP_NAME = /^[^/]+\.(tgz|(tar|vma)(\.(gz|lzo|zst|bz2))?)$/;
const IMPORT_NAME = /^[ \w.+=-]+\.(ova|ovf|qcow2|raw|vmdk)$/;
const OVA_MEMBER = /^[ \w.+=-]+\.ova\/[ \w.+=-]+\.(qcow2|raw|vmdk)$/;

/** Undefined for anything but `storage:name`, such as a path or `none`. */
export function splitVolumeId(volid: string): { storageId: string; volname: string } | undefined {
  const [, storageId, volname] = /^([a-z][a-z0-9\-_.]*[a-z0-9]):(.+)$/i.exec(volid) ?? [];
  return storageId && volname ? { storageId, volname } : undefined;
}

export function parseImageFile(name: string): Pick<VolumeName, "name" | "format" | "isBase"> {
  const format = /^[^/\s]+\.(raw|qcow2|vmdk|subvol)$/.exec(name)?.[1];
  if (!format) throw failure(`unable to parse volume filename '${name}'`);
  return { name, format, isBase: name.startsWith("base-") };
}

function parseFile(volname: string): VolumeName | undefined {
  const [, baseName, owner, image] = /^(?:\d+\/(\S+)\/)?(\d+)\/(\S+)$/.exec(volname) ?? [];
  if (image) return { content: "images", owner: Number(owner), baseName, ...parseImageFile(image) };

  const [, folder, name = ""] = /^([a-z]+)\/(.+)$/.exec(volname) ?? [];
  const file = { name, format: "raw", isBase: false };
  if (folder === "iso" && ISO_NAME.test(name)) return { content: folder, ...file };
  if (folder === "vztmpl" && TEMPLATE_NAME.test(name)) return { content: folder, ...file };
  if (folder === "snippets" && !name.includes("/")) return { content: folder, ...file };
  if (folder === "backup" && BACKUP_NAME.test(name)) {
    const guest = /^vzdump-(?:openvz|lxc|qemu)-(\d+)-/.exec(name)?.[1];
    return { content: folder, ...file, owner: guest ? Number(guest) : undefined };
  }
  if (folder !== "import") return undefined;
  const packed = OVA_MEMBER.exec(name)?.[1];
  const format = packed ? `ova+${packed}` : IMPORT_NAME.exec(name)?.[1];
  return format ? { content: folder, ...file, format } : undefined;
}

function blockParser(pattern: RegExp): (volname: string) => VolumeName | undefined {
  return (volname) => {
    const { baseName, name, prefix = "", owner } = pattern.exec(volname)?.groups ?? {};
    if (!name) return undefined;
    const format = prefix.endsWith("vol") ? "subvol" : name.endsWith(".qcow2") ? "qcow2" : "raw";
    return { content: "images", name, owner: Number(owner), format, isBase: prefix.startsWith("base"), baseName };
  };
}

function parseLun(name: string): VolumeName | undefined {
  return /^\d+\.\d+\.\d+\.\S+$|^lun\d+$/.test(name)
    ? { content: "images", name, format: "raw", isBase: false }
    : undefined;
}

function parseServerBackup(volname: string): VolumeName | undefined {
  const [, name, kind, owner] = /^backup\/((vm|ct)\/(\d+)\/\S+Z)$/.exec(volname) ?? [];
  return name ? { content: "backup", name, owner: Number(owner), format: `pbs-${kind}`, isBase: false } : undefined;
}

const PARSERS: Record<Layout, [label: string, parse: (volname: string) => VolumeName | undefined]> = {
  dir: ["directory", parseFile],
  btrfs: ["directory", parseFile],
  lvm: ["lvm", blockParser(/^(?<name>(?<prefix>vm)-(?<owner>\d+)-[\w.-]+)$/)],
  lvmthin: ["lvm", blockParser(/^(?<name>(?<prefix>vm|base)-(?<owner>\d+)-[\w.-]+)$/)],
  zfs: [
    "zfs",
    blockParser(/^((?<baseName>base(vol)?-\d+-\S+)\/)?(?<name>(?<prefix>base|basevol|vm|subvol)-(?<owner>\d+)-\S+)$/),
  ],
  rbd: ["rbd", blockParser(/^((?<baseName>base-\d+-\S+)\/)?(?<name>(?<prefix>base|vm)-(?<owner>\d+)-\S+)$/)],
  iscsi: ["iscsi", parseLun],
  pbs: ["PBS", parseServerBackup],
};

export function parseVolumeName(storage: Storage, volname: string): VolumeName {
  const [label, parse] = PARSERS[storage.layout];
  const parsed = parse(volname);
  if (!parsed) throw failure(`unable to parse ${label} volume name '${volname}'`);
  return parsed;
}

export function holdsFiles(storage: Storage): boolean {
  return storage.layout === "dir" || storage.layout === "btrfs";
}

/** The name of a guest's volume as the storage writes it, without any base. */
export function imageVolname(storage: Storage, owner: number, name: string): string {
  return holdsFiles(storage) ? `${owner}/${name}` : name;
}

export function nextDiskName(storage: Storage, owner: number, format: string, taken: readonly string[]): string {
  const numbers = new Set(taken.map((name) => /-disk-(\d+)/.exec(name)?.[1]));
  let index = 0;
  while (numbers.has(String(index))) index++;
  const suffix = holdsFiles(storage) || format === "qcow2" ? `.${format}` : "";
  return `${format === "subvol" ? "subvol" : "vm"}-${owner}-disk-${index}${suffix}`;
}

const FOLDERS = { images: "images", iso: "template/iso", vztmpl: "template/cache", backup: "dump" };

/** Where the node sees the volume. */
export function volumePath(storage: Storage, { content, owner, name, format }: VolumeName): string {
  const { vgname, pool = "rbd", server } = storage.options;
  if (storage.layout === "zfs") return format === "subvol" ? `/${pool}/${name}` : `/dev/zvol/${pool}/${name}`;
  if (storage.layout === "rbd") return `rbd:${pool}/${name}`;
  if (storage.layout === "pbs") return `pbs://${server}/${name}`;
  if (storage.layout === "iscsi") return `/dev/disk/by-id/${name}`;
  if (!holdsFiles(storage)) return `/dev/${vgname}/${name}`;

  const overrides = String(storage.options["content-dirs"] ?? "").split(",");
  const override = overrides.find((entry) => entry.startsWith(`${content}=`))?.slice(content.length + 1);
  const folder = override ?? (content === "snippets" || content === "import" ? content : FOLDERS[content]);
  // Btrfs keeps each raw image in a subvolume of its own.
  const file = storage.layout === "btrfs" && content === "images" ? name.replace(/\.raw$/, "/disk.raw") : name;
  return [storage.path, folder, ...(content === "images" ? [owner] : []), file].join("/");
}
