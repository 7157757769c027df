import {
  type Call,
  type Cluster,
  failure,
  flag,
  int,
  list,
  needs,
  oneOf,
  propertyString,
  required,
  route,
  splitList,
} from "../core";
import { type Volume, volumesOf } from "../storage";
import {
  addStorage,
  allow,
  checkUnused,
  deleteParams,
  diskTask,
  forgetStorages,
  name,
  reading,
  volumesUnder,
} from "./disk-tasks";
import { type Disk, disksOf, findDisk } from "./hardware";
import { defineNodeState } from "./settings";

interface Zpool {
  raidlevel: string;
  disks: Disk[];
  ashift: number;
  compression: string;
  /** Child file systems, by their full names. */
  datasets: string[];
  /** Bytes in files that are no volumes. */
  otherBytes: number;
}

export const zpoolsOf = defineNodeState(() => new Map<string, Zpool>());

const MIN_DISKS = { single: 1, mirror: 2, raid10: 4, raidz: 3, raidz2: 4, raidz3: 5, draid: 3, draid2: 4, draid3: 5 };
const EMPTY_POOL_BYTES = 442_368;
const VOLUME_BYTES = 57_344;

const volumesIn = (cluster: Cluster, node: string, pool: string): Volume[] =>
  volumesUnder(cluster, node, `zfspool ${pool}`);

function summary({ cluster, node }: Call, name: string, pool: Zpool): { size: number; alloc: number; free: number } {
  const size = pool.disks
    .slice(0, pool.raidlevel === "mirror" ? 1 : undefined)
    .reduce((sum, disk) => sum + disk.size, 0);
  const stored = volumesIn(cluster, node, name).reduce((sum, volume) => sum + (volume.used ?? VOLUME_BYTES), 0);
  const alloc = EMPTY_POOL_BYTES + pool.otherBytes + stored;
  return { size, alloc, free: size - alloc };
}

function vdevs({ raidlevel, disks }: Zpool): object[] {
  const healthy = { state: "ONLINE", read: 0, write: 0, cksum: 0, msg: "" };
  const leaves = disks.map((disk) => ({ ...healthy, name: `${disk.by_id_link}-part1`, leaf: 1 }));
  if (raidlevel === "single") return leaves;
  const width = raidlevel === "raid10" ? 2 : disks.length;
  const kind = raidlevel === "raid10" ? "mirror" : raidlevel.replace(/^(raidz|draid)$/, "$&1");
  return Array.from({ length: disks.length / width }, (_, index) => ({
    ...healthy,
    name: `${kind}-${index}`,
    leaf: 0,
    children: leaves.slice(index * width, (index + 1) * width),
  }));
}

function checkCount(raidlevel: string, count: number): void {
  const least = MIN_DISKS[raidlevel as keyof typeof MIN_DISKS];
  if (raidlevel === "raid10" && count % 2 !== 0) throw failure("raid10 needs an even number of disks");
  if (raidlevel === "single" && count > 1) throw failure("please give only one disk for single disk mode");
  if (count < least) throw failure(`${raidlevel} needs at least ${least} disks`);
}

const createParams = {
  name,
  raidlevel: required(oneOf(Object.keys(MIN_DISKS))),
  devices: required(list()),
  "draid-config": propertyString({ data: required(int(1)), spares: required(int(0)) }),
  ashift: int(9, 16),
  compression: oneOf("on off gzip lz4 lzjb zle zstd"),
  add_storage: flag(),
};

export const zpoolRoutes = [
  route("GET /nodes/{node}/disks/zfs", reading, (call) =>
    [...zpoolsOf(call.cluster, call.node)].map(([id, pool]) => ({
      name: id,
      health: "ONLINE",
      frag: 0,
      dedup: 1,
      ...summary(call, id, pool),
    })),
  ),

  route("GET /nodes/{node}/disks/zfs/{name}", reading, ({ cluster, node, params }) => {
    const pool = zpoolsOf(cluster, node).get(params.name);
    if (!pool) throw failure(`command '/sbin/zpool status -P ${params.name}' failed: exit code 1`);
    const top = { name: params.name, state: "ONLINE", leaf: 0 };
    return { ...top, errors: "No known data errors", children: [{ ...top, children: vdevs(pool) }] };
  }),

  route("GET /nodes/{node}/scan/zfs", { allow: needs("/storage", "Datastore.Allocate"), daemon: true }, (call) =>
    [...zpoolsOf(call.cluster, call.node)].flatMap(([id, pool]) => {
      const { size, free } = summary(call, id, pool);
      return [id, ...pool.datasets].map((dataset) => ({ pool: dataset, size, free }));
    }),
  ),

  route("POST /nodes/{node}/disks/zfs", { params: createParams, allow }, (call) => {
    const { cluster, caller, node, params } = call;
    const { name: id, raidlevel, ashift = 12, compression = "on" } = params;
    if (params["draid-config"] && !raidlevel.startsWith("draid")) {
      throw failure("draid-config set without using dRAID level");
    }
    const disks = splitList(params.devices).map((path) => findDisk(disksOf(cluster, node), path));
    checkUnused(disks);
    if (params.add_storage) caller.require("/storage", "Datastore.Allocate");
    if (zpoolsOf(cluster, node).has(id)) throw failure(`pool '${id}' already exists on node '${node}'`);
    checkCount(raidlevel, disks.length);
    return diskTask(call, "zfscreate", id, () => {
      checkUnused(disks);
      for (const disk of disks) disk.used = "ZFS";
      zpoolsOf(cluster, node).set(id, { raidlevel, disks, ashift, compression, datasets: [], otherBytes: 0 });
      addStorage(call, "zfspool", { pool: id, content: "rootdir,images" });
    });
  }),

  route("DELETE /nodes/{node}/disks/zfs/{name}", { params: deleteParams, allow }, ({ cluster, node, params, task }) =>
    task("zfsremove", params.name, async (running) => {
      const pool = zpoolsOf(cluster, node).get(params.name);
      if (!pool) throw failure(`command 'zpool destroy ${params.name}' failed: exit code 1`);
      await running.spend("zfsremove", 1000);
      // PVE asks no questions: whatever the pool holds is gone.
      for (const volume of volumesIn(cluster, node, params.name)) volumesOf(cluster).remove(volume);
      zpoolsOf(cluster, node).delete(params.name);
      for (const disk of pool.disks) disk.used = params["cleanup-disks"] ? undefined : "partitions";
      if (params["cleanup-config"]) forgetStorages(cluster, node, `zfspool ${params.name}`);
    }),
  ),
];
