import { field, flag, matching, restricted, int, text, asciiOnly, storedAsBytes } from "../../../fields";
import { volumeId } from "../../common";
import { storageDefinition } from "./definition";
import {
  FIXED,
  absolutePath,
  bandwidthLimits,
  contentDirs,
  diskFormat,
  folderFields,
  isMountPoint,
  localPath,
  lvmName,
  preallocation,
  shared,
  volumeChains,
} from "./fields";
import { FILE_CONTENT, GUEST_CONTENT } from "./types";

const anyContent = { allowed: [...GUEST_CONTENT, ...FILE_CONTENT, "none"], absent: GUEST_CONTENT };
const guestContent = { allowed: GUEST_CONTENT, absent: GUEST_CONTENT };
const volumeGroup = field("vgname", lvmName, "The volume group.", FIXED);

export const directory = storageDefinition("dir", {
  description: "A folder on each node, used as a storage.",
  example: 'new proxmox.storage.Directory("media", { path: "/srv/media", content: ["iso", "vztmpl", "import"] });',
  importId: "media",
  content: anyContent,
  fields: {
    path: field("path", localPath, "The folder.", FIXED),
    shared,
    isMountPoint,
    format: diskFormat("raw", "qcow2", "vmdk", "subvol"),
    preallocation,
    snapshotAsVolumeChain: volumeChains("replace"),
    contentDirs,
    ...folderFields,
    bandwidthLimits,
  },
});

export const btrfs = storageDefinition("btrfs", {
  description: "A folder on a Btrfs file system, with snapshots and linked clones as subvolumes.",
  example: 'new proxmox.storage.Btrfs("fast", { path: "/mnt/btrfs/pve", isMountPoint: "/mnt/btrfs" });',
  importId: "fast",
  content: anyContent,
  fields: {
    path: field("path", localPath, "The folder.", FIXED),
    shared,
    isMountPoint,
    format: diskFormat("raw", "subvol"),
    noCopyOnWrite: field("nocow", flag, "Write disks in place. It also turns their checksums off.", { absent: false }),
    preallocation,
    ...folderFields,
  },
});

export const lvm = storageDefinition("lvm", {
  description: "An LVM volume group, with a logical volume for each disk.",
  example: 'new proxmox.storage.Lvm("san", { volumeGroup: "vg-san", shared: true, content: ["images", "rootdir"] });',
  importId: "san",
  content: { ...guestContent, absent: ["images"] },
  fields: {
    volumeGroup,
    base: field(
      "base",
      volumeId,
      "The iSCSI volume that the group lies on. PVE makes the group there if it has none.",
      { effect: "replace" },
    ),
    shared,
    taggedOnly: field("tagged_only", flag, "Use only the logical volumes that are tagged `pve-vm-ID`.", {
      absent: false,
    }),
    safeRemove: field("saferemove", flag, "Overwrite a volume with zeros when it is removed.", { absent: false }),
    safeRemoveStepSize: field(
      "saferemove-stepsize",
      restricted(int(), (step) => [1, 2, 4, 8, 16, 32].includes(step), "1, 2, 4, 8, 16 or 32"),
      "How many MiB are zeroed at a time.",
      { absent: 32, since: "9.1" },
    ),
    safeRemoveThroughput: field(
      "saferemove_throughput",
      asciiOnly(text),
      "How fast volumes are zeroed, as `cstream -t` takes it.",
    ),
    snapshotAsVolumeChain: volumeChains(),
    bandwidthLimits,
  },
  review({ creating, inputs: { base }, disrupt }) {
    if (creating && base)
      disrupt(
        "base",
        "base",
        `is ${base}. If that holds no volume group yet, PVE formats it, and whatever else is on it is lost.`,
      );
  },
});

export const lvmThin = storageDefinition("lvmthin", {
  description: "An LVM thin pool, with snapshots and linked clones.",
  example: 'new proxmox.storage.LvmThin("thin", { volumeGroup: "pve", thinPool: "data" });',
  importId: "local-lvm",
  content: guestContent,
  fields: { volumeGroup, thinPool: field("thinpool", lvmName, "The thin pool in that group.", FIXED), bandwidthLimits },
});

export const zfsPool = storageDefinition("zfspool", {
  description: "A ZFS pool or dataset on each node. `node.Zpool` makes the pool itself.",
  example: 'new proxmox.storage.ZfsPool("tank", { pool: "tank/guests", sparse: true, nodes: ["pve1"] });',
  importId: "local-zfs",
  content: guestContent,
  fields: {
    pool: field("pool", asciiOnly(text), "The pool, or a dataset in it.", FIXED),
    blockSize: field(
      "blocksize",
      matching(/^\d+[km]?$/i, 'a power of two as ZFS writes it, such as "16k"'),
      "The block size of new disks.",
    ),
    sparse: field("sparse", flag, "Reserve no space for disks.", { absent: false }),
    mountPoint: field(
      "mountpoint",
      storedAsBytes(absolutePath),
      "Where the dataset is mounted. PVE finds that out if it is omitted.",
      { generated: true, keep: true },
    ),
    bandwidthLimits,
  },
});
