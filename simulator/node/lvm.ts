import { type Call, failure, route } from "../core";
import type { Volume } from "../storage";
import {
  addStorage,
  allow,
  checkUnused,
  deleteParams,
  diskTask,
  erase,
  name,
  oneDiskParams,
  reading,
  unusedDisk,
  volumesUnder,
} from "./disk-tasks";
import type { Disk } from "./hardware";
import { defineNodeState } from "./settings";

interface VolumeGroup {
  disk: Disk;
  /** Their sizes, by name. */
  thinPools: Map<string, number>;
  /** Logical volumes that no storage shows, such as `root`. */
  otherVolumes: string[];
}

export const volumeGroupsOf = defineNodeState(() => new Map<string, VolumeGroup>());

const GIB = 1024 ** 3;
const EXTENT = 4 * 1024 ** 2;
const sum = (sizes: number[]): number => sizes.reduce((total, size) => total + size, 0);
const thinVolumes = ({ cluster, node }: Call, group: string, pool: string): Volume[] =>
  volumesUnder(cluster, node, `lvmthin ${group} ${pool}`);

function describe(call: Call, id: string, { disk, thinPools, otherVolumes }: VolumeGroup) {
  const thick = volumesUnder(call.cluster, call.node, `lvm ${id}`);
  const thin = [...thinPools.keys()].flatMap((pool) => thinVolumes(call, id, pool));
  const size = disk.size - EXTENT;
  const free = size - sum([...thick.map((volume) => volume.size), ...thinPools.values()]);
  const lvcount = thick.length + thin.length + thinPools.size + otherVolumes.length;
  return { name: id, leaf: 0, size, free, lvcount, children: [{ name: disk.devpath, leaf: 1, size, free }] };
}

function makeGroup({ cluster, node }: Call, id: string, disk: Disk): VolumeGroup {
  checkUnused([disk]);
  if (volumeGroupsOf(cluster, node).has(id))
    throw failure(`volume group with name '${id}' already exists on node '${node}'`);
  const group = { disk, thinPools: new Map<string, number>(), otherVolumes: [] };
  volumeGroupsOf(cluster, node).set(id, group);
  disk.used = "LVM";
  return group;
}

export const lvmRoutes = [
  route("GET /nodes/{node}/disks/lvm", reading, (call) => ({
    leaf: 0,
    children: [...volumeGroupsOf(call.cluster, call.node)].map(([id, group]) => describe(call, id, group)),
  })),

  route("POST /nodes/{node}/disks/lvm", { params: oneDiskParams, allow }, (call) => {
    const [id, disk] = [call.params.name, unusedDisk(call)];
    return diskTask(call, "lvmcreate", id, () => {
      makeGroup(call, id, disk);
      addStorage(call, "lvm", { vgname: id, content: "rootdir,images" });
    });
  }),

  route("DELETE /nodes/{node}/disks/lvm/{name}", { params: deleteParams, allow }, (call) =>
    diskTask(call, "lvmremove", call.params.name, () => {
      const [id, groups] = [call.params.name, volumeGroupsOf(call.cluster, call.node)];
      const group = groups.get(id);
      if (!group) throw failure(`no such volume group '${id}'`);
      erase(call, `lvm ${id}`);
      for (const pool of group.thinPools.keys()) erase(call, `lvmthin ${id} ${pool}`);
      groups.delete(id);
      if (call.params["cleanup-disks"]) group.disk.used = undefined;
    }),
  ),

  route("GET /nodes/{node}/disks/lvmthin", reading, (call) =>
    [...volumeGroupsOf(call.cluster, call.node)].flatMap(([vg, { thinPools }]) =>
      [...thinPools].map(([lv, size]) => {
        const used = sum(thinVolumes(call, vg, lv).map((volume) => volume.used ?? 0));
        return { lv, vg, lv_size: size, used, metadata_size: GIB, metadata_used: 0 };
      }),
    ),
  ),

  route("POST /nodes/{node}/disks/lvmthin", { params: oneDiskParams, allow }, (call) => {
    const [id, disk] = [call.params.name, unusedDisk(call)];
    return diskTask(call, "lvmthincreate", id, () => {
      const group = makeGroup(call, id, disk);
      const usable = disk.size - GIB / 8;
      const size = usable - 2 * Math.min(Math.max(usable / 100, GIB), 16 * GIB);
      if (size <= 0) throw failure("command '/sbin/lvcreate --type thin-pool' failed: exit code 3");
      group.thinPools.set(id, Math.ceil(size / EXTENT) * EXTENT);
      addStorage(call, "lvmthin", { vgname: id, thinpool: id, content: "rootdir,images" });
    });
  }),

  route(
    "DELETE /nodes/{node}/disks/lvmthin/{name}",
    { params: { ...deleteParams, "volume-group": name }, allow },
    (call) => {
      const { name: pool, "volume-group": id } = call.params;
      return diskTask(call, "lvmthinremove", `${id}-${pool}`, () => {
        const groups = volumeGroupsOf(call.cluster, call.node);
        const group = groups.get(id);
        if (!group?.thinPools.delete(pool)) throw failure(`no such thin pool ${id}/${pool}`);
        erase(call, `lvmthin ${id} ${pool}`);
        if (!call.params["cleanup-disks"]) return;
        if (describe(call, id, group).lvcount > 0) throw failure(`volume group '${id}' still in use`);
        groups.delete(id);
        group.disk.used = undefined;
      });
    },
  ),
];
