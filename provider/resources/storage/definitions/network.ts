import { exactText, field, flag, oneOf, text, storedAsBytes } from "../../../fields";
import { configId } from "../../common";
import { storageDefinition } from "./definition";
import {
  FIXED,
  absolutePath,
  bandwidthLimits,
  cephFields,
  diskFormat,
  host,
  hostAndPort,
  mountFields,
  preallocation,
  volumeChains,
} from "./fields";
import { FILE_CONTENT, GUEST_CONTENT } from "./types";

const shareContent = { allowed: [...GUEST_CONTENT, ...FILE_CONTENT], absent: ["images"] };
const server = field("server", host, "The file server.", FIXED);
const shareFields = {
  ...mountFields,
  format: diskFormat("raw", "qcow2", "vmdk"),
  preallocation,
  snapshotAsVolumeChain: volumeChains("replace"),
};

export const nfs = storageDefinition("nfs", {
  description: "An NFS export that the nodes mount and share.",
  example:
    'new proxmox.storage.Nfs("nas", { server: "nas.example.com", export: "/srv/pve", content: ["images", "backup"], retention: { keepDaily: 7 } });',
  importId: "nas",
  content: shareContent,
  fields: { server, export: field("export", storedAsBytes(absolutePath), "The exported path.", FIXED), ...shareFields },
});

export const cifs = storageDefinition("cifs", {
  description: "An SMB share that the nodes mount and share.",
  example:
    'new proxmox.storage.Cifs("office", { server: "files.example.com", share: "backups", content: ["backup"] });',
  importId: "office",
  content: shareContent,
  fields: {
    server,
    share: field("share", storedAsBytes(text), "The share's name.", FIXED),
    subdirectory: field("subdir", storedAsBytes(absolutePath), "The folder of the share to mount."),
    username: field("username", storedAsBytes(text), "The user on the server. PVE logs in as a guest without one."),
    password: field("password", exactText, "That user's password.", { writeOnly: "hidden" }),
    domain: field("domain", storedAsBytes(text), "That user's domain."),
    smbVersion: field(
      "smbversion",
      oneOf("default", "2.0", "2.1", "3", "3.0", "3.11"),
      "The version of the protocol.",
      { absent: "default" },
    ),
    ...shareFields,
  },
});

export const iscsi = storageDefinition("iscsi", {
  description: "An iSCSI target. Guests use its LUNs whole, or a `storage.Lvm` divides one.",
  example:
    'new proxmox.storage.Iscsi("array", { portal: "192.0.2.40", target: "iqn.2024-01.com.example:pve", content: ["none"] });',
  importId: "array",
  content: { allowed: ["images", "none"], absent: ["images"] },
  fields: {
    portal: field("portal", hostAndPort, "The portal's address, with or without a port.", FIXED),
    target: field("target", storedAsBytes(text), "The target's name.", FIXED),
    bandwidthLimits,
  },
});

export const rbd = storageDefinition("rbd", {
  description: "A Ceph pool of block devices. `cluster.CephPool` makes the pool itself.",
  example: 'new proxmox.storage.Rbd("ceph", { pool: "guests", content: ["images", "rootdir"] });',
  importId: "ceph",
  content: { allowed: GUEST_CONTENT, absent: ["images"] },
  fields: {
    pool: field("pool", storedAsBytes(text), "The pool.", { absent: "rbd", keep: true }),
    dataPool: field("data-pool", storedAsBytes(text), "An erasure-coded pool for the data of new disks."),
    namespace: field("namespace", storedAsBytes(text), "The namespace in the pool."),
    ...cephFields,
    krbd: field("krbd", flag, "Use the kernel's client for VM disks too.", { absent: false }),
    bandwidthLimits,
  },
});

export const cephFs = storageDefinition("cephfs", {
  description: "A Ceph file system that the nodes mount and share.",
  example: 'new proxmox.storage.CephFs("cephfs", { content: ["iso", "vztmpl", "snippets"] });',
  importId: "cephfs",
  content: { allowed: FILE_CONTENT, absent: ["backup"] },
  fields: {
    fileSystem: field("fs-name", configId, "The file system, where Ceph has several."),
    subdirectory: field("subdir", storedAsBytes(absolutePath), "The folder of the file system to mount."),
    ...cephFields,
    fuse: field("fuse", flag, "Mount it through FUSE rather than the kernel.", { absent: false }),
    ...mountFields,
  },
});
