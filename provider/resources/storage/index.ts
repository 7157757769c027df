/*
 * Storages, and the files and volumes on them. `transfer/` moves bytes, and `content.ts` finds and deletes what a
 * storage holds.
 */
import type { ResourceKind } from "../../lifecycle";
import { backupServer } from "./definitions/backup-server";
import { btrfs, directory, lvm, lvmThin, zfsPool } from "./definitions/local";
import { cephFs, cifs, iscsi, nfs, rbd } from "./definitions/network";
import { download } from "./files/download";
import { file } from "./files/file";
import { ociImage } from "./files/oci-image";
import { volume } from "./volume/volume";

export const resources: ResourceKind[] = [
  file,
  download,
  ociImage,
  volume,
  directory,
  lvm,
  lvmThin,
  zfsPool,
  btrfs,
  nfs,
  cifs,
  iscsi,
  rbd,
  cephFs,
  backupServer,
];
