import { randomUUID } from "node:crypto";
import { failure, oneOf, route } from "../core";
import { bytesBesideVolumes } from "../storage";
import {
  addStorage,
  allow,
  checkUnused,
  deleteParams,
  diskTask,
  erase,
  oneDiskParams,
  reading,
  unusedDisk,
} from "./disk-tasks";
import type { Disk } from "./hardware";
import { defineNodeState } from "./settings";

interface FileSystem {
  disk: Disk;
  type: string;
  device: string;
  /** Its own bookkeeping, and files that are no volumes. */
  otherBytes: number;
}

export const fileSystemsOf = defineNodeState(() => new Map<string, FileSystem>());

const pathOf = (id: string): string => `/mnt/pve/${id}`;
const unitOf = (id: string): string => `/etc/systemd/system/mnt-pve-${id.replaceAll("-", "\\x2d")}.mount`;
const bytesWhenNew = (type: string, { size }: Disk): number => (type === "xfs" ? Math.round(size * 0.019) : 28_672);

bytesBesideVolumes.on((cluster, { node, storage }) => {
  const mounted = [...fileSystemsOf(cluster, node)].find(([id]) => storage.path === pathOf(id));
  return mounted?.[1].otherBytes ?? 0;
});

export const directoryRoutes = [
  route("GET /nodes/{node}/disks/directory", reading, ({ cluster, node }) =>
    [...fileSystemsOf(cluster, node)].map(([id, { type, device }]) => ({
      unitfile: unitOf(id),
      path: pathOf(id),
      device,
      type,
      options: "defaults",
    })),
  ),

  route(
    "POST /nodes/{node}/disks/directory",
    { params: { ...oneDiskParams, filesystem: oneOf("ext4 xfs") }, allow },
    (call) => {
      const { name: id, filesystem: type = "ext4" } = call.params;
      const [disk, all] = [unusedDisk(call), fileSystemsOf(call.cluster, call.node)];
      const taken = all.get(id);
      if (taken) throw failure(`the path for '${id}' is already mounted: ${pathOf(id)} (${taken.disk.devpath}1)`);
      return diskTask(call, "dircreate", id, () => {
        checkUnused([disk]);
        disk.used = "partitions";
        all.set(id, { disk, type, device: `/dev/disk/by-uuid/${randomUUID()}`, otherBytes: bytesWhenNew(type, disk) });
        const content = "rootdir,images,iso,backup,vztmpl,snippets";
        addStorage(call, "dir", { path: pathOf(id), is_mountpoint: "1", content });
      });
    },
  ),

  route("DELETE /nodes/{node}/disks/directory/{name}", { params: deleteParams, allow }, (call) =>
    diskTask(call, "dirremove", call.params.name, () => {
      const [id, all] = [call.params.name, fileSystemsOf(call.cluster, call.node)];
      const fileSystem = all.get(id);
      if (!fileSystem) throw failure(`can't open '${unitOf(id)}' - No such file or directory`);
      all.delete(id);
      erase(call, `dir ${pathOf(id)}`);
      if (call.params["cleanup-disks"]) fileSystem.disk.used = undefined;
    }),
  ),
];
