export type Content = "images" | "rootdir" | "iso" | "vztmpl" | "backup" | "snippets" | "import";
export type ImageFormat = "raw" | "qcow2" | "vmdk" | "subvol";
/** How a storage names and clones its volumes. */
export type Layout = "dir" | "btrfs" | "lvm" | "lvmthin" | "zfs" | "rbd" | "iscsi" | "pbs";

export interface StorageType {
  layout: Layout;
  contents: readonly string[];
  defaultContent: readonly Content[];
  /** The first one is the default. */
  formats: readonly ImageFormat[];
  alwaysShared?: boolean;
  required: readonly string[];
  /** Optional, but set once and for all. Required options are fixed too. */
  fixed?: readonly string[];
  optional: readonly string[];
  /** Kept outside the definition, and never read back. */
  secrets?: readonly string[];
  /** The options that say where the data lies, so that a new definition finds the volumes of an old one. */
  location: readonly string[];
}

const GUESTS = ["images", "rootdir"] as const;
const FILES = ["iso", "vztmpl", "backup", "snippets", "import"] as const;
const DISK_FILES = ["raw", "qcow2", "vmdk"] as const;
const RETENTION = ["prune-backups", "max-protected-backups"];
const FOLDERS = [...RETENTION, "format", "mkdir", "create-base-path", "create-subdirs"];
const MOUNTED = [...FOLDERS, "content-dirs", "bwlimit"];
const CHAIN = "snapshot-as-volume-chain";

const networkShare = {
  layout: "dir",
  contents: [...GUESTS, ...FILES],
  defaultContent: ["images"],
  formats: DISK_FILES,
  alwaysShared: true,
  fixed: [CHAIN],
} as const;

const iscsi: StorageType = {
  layout: "iscsi",
  contents: ["images", "none"],
  defaultContent: ["images"],
  formats: ["raw"],
  alwaysShared: true,
  required: ["portal", "target"],
  optional: ["bwlimit"],
  location: ["portal", "target"],
};

/** Every type also takes `nodes`, `disable` and `content`. */
export const STORAGE_TYPES = {
  btrfs: {
    layout: "btrfs",
    contents: [...GUESTS, ...FILES, "none"],
    defaultContent: GUESTS,
    formats: ["raw", "subvol"],
    required: ["path"],
    optional: [...FOLDERS, "shared", "is_mountpoint", "nocow", "preallocation"],
    location: ["path"],
  },
  cephfs: {
    layout: "dir",
    contents: FILES,
    defaultContent: ["backup"],
    formats: ["raw"],
    alwaysShared: true,
    required: ["path"],
    optional: [...MOUNTED, "monhost", "subdir", "options", "username", "fuse", "fs-name"],
    secrets: ["keyring"],
    location: ["monhost", "fs-name", "subdir"],
  },
  cifs: {
    ...networkShare,
    required: ["path", "server", "share"],
    optional: [...MOUNTED, "subdir", "username", "domain", "smbversion", "preallocation", "options"],
    secrets: ["password"],
    location: ["server", "share", "subdir"],
  },
  dir: {
    layout: "dir",
    contents: [...GUESTS, ...FILES, "none"],
    defaultContent: GUESTS,
    formats: [...DISK_FILES, "subvol"],
    required: ["path"],
    fixed: [CHAIN],
    optional: [...MOUNTED, "shared", "is_mountpoint", "preallocation"],
    location: ["path"],
  },
  esxi: {
    layout: "dir",
    contents: ["import"],
    defaultContent: ["import"],
    formats: DISK_FILES,
    required: ["server", "username"],
    optional: ["shared", "skip-cert-verification", "port"],
    secrets: ["password"],
    location: ["server"],
  },
  iscsi,
  iscsidirect: iscsi,
  lvm: {
    layout: "lvm",
    contents: GUESTS,
    defaultContent: ["images"],
    formats: ["raw"],
    required: ["vgname"],
    fixed: ["base"],
    optional: ["shared", "saferemove", "saferemove-stepsize", "saferemove_throughput", "tagged_only", "bwlimit", CHAIN],
    location: ["vgname"],
  },
  lvmthin: {
    layout: "lvmthin",
    contents: GUESTS,
    defaultContent: GUESTS,
    formats: ["raw"],
    required: ["vgname", "thinpool"],
    optional: ["bwlimit"],
    location: ["vgname", "thinpool"],
  },
  nfs: {
    ...networkShare,
    required: ["path", "server", "export"],
    optional: [...MOUNTED, "options", "preallocation"],
    location: ["server", "export"],
  },
  pbs: {
    layout: "pbs",
    contents: ["backup", "none"],
    defaultContent: ["backup"],
    formats: ["raw"],
    alwaysShared: true,
    required: ["server", "datastore"],
    optional: [...RETENTION, "namespace", "port", "username", "fingerprint"],
    secrets: ["password", "encryption-key", "master-pubkey"],
    location: ["server", "datastore", "namespace"],
  },
  rbd: {
    layout: "rbd",
    contents: GUESTS,
    defaultContent: ["images"],
    formats: ["raw"],
    alwaysShared: true,
    required: [],
    optional: ["monhost", "pool", "data-pool", "namespace", "username", "krbd", "bwlimit"],
    secrets: ["keyring"],
    location: ["monhost", "pool", "namespace"],
  },
  zfs: {
    layout: "zfs",
    contents: ["images"],
    defaultContent: ["images"],
    formats: ["raw"],
    alwaysShared: true,
    required: ["portal", "target", "pool", "blocksize", "iscsiprovider"],
    optional: ["nowritecache", "sparse", "comstar_hg", "comstar_tg", "lio_tpg", "bwlimit", "zfs-base-path"],
    location: ["portal", "pool"],
  },
  zfspool: {
    layout: "zfs",
    contents: GUESTS,
    defaultContent: GUESTS,
    formats: ["raw", "subvol"],
    required: ["pool"],
    optional: ["blocksize", "sparse", "bwlimit", "mountpoint"],
    location: ["pool"],
  },
} satisfies Record<string, StorageType>;

export type TypeName = keyof typeof STORAGE_TYPES;
