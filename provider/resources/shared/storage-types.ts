/** What a type of storage can do, from PVE's storage plugins. */
interface StorageType {
  /** The formats of its volumes, the default first. */
  formats: readonly string[];
  /** Volumes are files in a folder named after their owner. Elsewhere the owner's id is in the volume's name. */
  files?: boolean;
  /** The formats that it can take snapshots of. */
  snapshots: readonly string[];
  /** The guests that can be linked clones of a template on it. */
  linkedClones: readonly ("qemu" | "lxc")[];
  /** How a volume that is not in use travels to another node. Both ends need the same kind of stream. */
  stream: "plain" | "zfs";
  /** The formats whose snapshots travel with them, to a storage of the same kind. */
  carriesSnapshots?: readonly string[];
  replicates?: boolean;
}

const FILES: StorageType = {
  formats: ["raw", "qcow2", "vmdk", "subvol"],
  files: true,
  snapshots: ["qcow2"],
  linkedClones: ["qemu"],
  stream: "plain",
  carriesSnapshots: ["qcow2"],
};
const SHARE: StorageType = { ...FILES, formats: ["raw", "qcow2", "vmdk"] };
const THIN: StorageType = { formats: ["raw"], snapshots: ["raw"], linkedClones: ["qemu", "lxc"], stream: "plain" };
const THICK: StorageType = { formats: ["raw"], snapshots: ["qcow2"], linkedClones: [], stream: "plain" };
const DATASETS = ["raw", "subvol"];

const STORAGE_TYPES: Readonly<Record<string, StorageType | undefined>> = {
  dir: FILES,
  nfs: SHARE,
  cifs: SHARE,
  glusterfs: SHARE,
  btrfs: {
    ...THIN,
    formats: DATASETS,
    files: true,
    snapshots: [...DATASETS, "qcow2"],
    carriesSnapshots: ["raw", "qcow2"],
  },
  lvm: THICK,
  lvmthin: THIN,
  rbd: THIN,
  zfspool: {
    ...THIN,
    formats: DATASETS,
    snapshots: DATASETS,
    stream: "zfs",
    carriesSnapshots: DATASETS,
    replicates: true,
  },
  zfs: { ...THIN, linkedClones: ["qemu"], stream: "zfs" },
  iscsi: THICK,
  iscsidirect: THICK,
};

/** A storage, from its definition or from a node's list. */
export interface TypedStorage {
  storage: string;
  type: string;
  /** A definition's default format, or what a node reports: the formats that it takes, then the default. */
  format?: string | [Record<string, unknown>, string];
  "snapshot-as-volume-chain"?: number;
}

// A type that is not in the table is someone's plugin. Nothing is refused for it here; PVE decides.

/** The default first. Undefined if nobody says. */
export function formatsOf({ type, format, "snapshot-as-volume-chain": chains }: TypedStorage): string[] | undefined {
  const known = type === "lvm" && chains ? ["qcow2", "raw"] : STORAGE_TYPES[type]?.formats;
  const [all, preferred] = Array.isArray(format) ? [Object.keys(format[0]).sort(), format[1]] : [known, format];
  return all && [...all.filter((name) => name === preferred), ...all.filter((name) => name !== preferred)];
}

export const holdsFormat = (storage: TypedStorage, format: string): boolean =>
  formatsOf(storage)?.includes(format) ?? true;

/** PVE falls back to the storage's default for a format that it does not hold, and says nothing. */
export const formatOnArrival = (storage: TypedStorage, format: string): string =>
  holdsFormat(storage, format) ? format : (formatsOf(storage)?.[0] ?? format);

export const holdsFiles = ({ type }: TypedStorage): boolean => STORAGE_TYPES[type]?.files ?? false;

export const canSnapshot = ({ type }: TypedStorage, format: string): boolean =>
  STORAGE_TYPES[type]?.snapshots.includes(format) ?? true;

export const canLinkClone = ({ type }: TypedStorage, guest: "qemu" | "lxc"): boolean =>
  STORAGE_TYPES[type]?.linkedClones.includes(guest) ?? true;

export const typesWithLinkedClones = (guest: "qemu" | "lxc"): string[] =>
  Object.keys(STORAGE_TYPES).filter((type) => STORAGE_TYPES[type]?.linkedClones.includes(guest));

export const canReplicate = ({ type }: TypedStorage): boolean =>
  STORAGE_TYPES[type]?.replicates ?? !STORAGE_TYPES[type];

export const carriesSnapshots = ({ type }: TypedStorage, format: string): boolean =>
  !STORAGE_TYPES[type] || (STORAGE_TYPES[type].carriesSnapshots?.includes(format) ?? false);

/** Whether PVE can send a volume to a storage of another node as it is. A running VM mirrors its disks instead. */
export function canSend(from: TypedStorage, to: TypedStorage, format: string, hasSnapshots = false): boolean {
  const [source, target] = [STORAGE_TYPES[from.type], STORAGE_TYPES[to.type]];
  if (!source || !target) return true;
  if (source.stream !== target.stream || (from.type !== to.type && !holdsFormat(to, format))) return false;
  // Such an image goes as the file that it is, so it needs a file system at both ends.
  if (format === "qcow2" || format === "vmdk") return Boolean(source.files && target.files);
  return !hasSnapshots || (from.type === to.type && carriesSnapshots(from, format));
}
