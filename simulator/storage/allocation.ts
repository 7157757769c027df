import { failure } from "../core";
import { holdsFiles, parseImageFile, volumePath } from "./names";
import type { Storage } from "./storage";

const MIB = 1024 ** 2;
const GRANULARITY: Partial<Record<Storage["layout"], number>> = { lvm: 4 * MIB, lvmthin: 4 * MIB, zfs: MIB, rbd: MIB };

export function roundSize(storage: Storage, bytes: number): number {
  const unit = GRANULARITY[storage.layout] ?? 512;
  return Math.ceil(bytes / unit) * unit;
}

export function checkImageName(storage: Storage, owner: number, name: string, format: string): void {
  if (storage.layout === "iscsi" || storage.layout === "pbs") {
    throw failure(`can't allocate space in ${storage.layout} storage`);
  }
  if (holdsFiles(storage)) {
    const extension = parseImageFile(name).format;
    if (extension === format) return;
    throw failure(`illegal name '${name}' - wrong extension for format ('${extension} != '${format}')`);
  }
  if (!storage.formats.some((known) => known === format)) throw failure(`unsupported format '${format}'`);
  const prefix = `${format === "subvol" ? "subvol" : "vm"}-${owner}-`;
  if (!name.startsWith(prefix)) throw failure(`illegal name '${name}' - should be '${prefix}*'`);
}

export function alreadyExists(storage: Storage, owner: number, name: string, format: string): Error {
  const { vgname, pool } = storage.options;
  if (storage.layout === "zfs") return failure(`zfs error: cannot create '${pool}/${name}': dataset already exists`);
  if (storage.layout === "rbd") return failure(`rbd create '${name}' error: rbd: create error: (17) File exists`);
  if (holdsFiles(storage)) {
    const path = volumePath(storage, { content: "images", owner, name, format, isBase: false });
    return failure(`disk image '${path}' already exists`);
  }
  return failure(
    `lvcreate '${vgname}/${name}' error:   Logical Volume "${name}" already exists in volume group "${vgname}"`,
  );
}

/** What the storage's own tool prints into the task's log. */
export function creationLine(storage: Storage, path: string, format: string, size: number): string | undefined {
  if (storage.layout.startsWith("lvm")) return `  Logical volume "${path.split("/").at(-1)}" created.`;
  if (storage.layout !== "dir" || format === "subvol") return undefined;
  const options = {
    raw: `size=${size} preallocation=off`,
    qcow2: `cluster_size=65536 extended_l2=off preallocation=metadata compression_type=zlib size=${size} lazy_refcounts=off refcount_bits=16`,
  }[format];
  return `Formatting '${path}', fmt=${format} ${options ?? `size=${size} compat6=off hwversion=undefined`}`;
}
