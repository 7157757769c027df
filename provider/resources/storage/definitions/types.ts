/** The resource for each of PVE's types of storage. */
export const KIND_OF_TYPE = {
  dir: "Directory",
  lvm: "Lvm",
  lvmthin: "LvmThin",
  zfspool: "ZfsPool",
  btrfs: "Btrfs",
  nfs: "Nfs",
  cifs: "Cifs",
  iscsi: "Iscsi",
  rbd: "Rbd",
  cephfs: "CephFs",
  pbs: "BackupServer",
} as const;

export const GUEST_CONTENT = ["images", "rootdir"];
export const FILE_CONTENT = ["iso", "vztmpl", "import", "snippets", "backup"];
