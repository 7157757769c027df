import type { Cluster } from "../core";
import { fileSystemsOf } from "../node/directories";
import { volumesUnder } from "../node/disk-tasks";
import { type Disk, disksOf } from "../node/hardware";
import { volumeGroupsOf } from "../node/lvm";
import { asText, at, type Part, type Replies, rowsIn } from "./format";
import { each } from "./reader";

const READS = { lvm: "Volume groups", lvmthin: "Thin pools", directory: "Nodes' file systems" };

const unlistedDisk = (size = 0): Disk => ({ devpath: "", by_id_link: "", serial: "", size });

function loadNode(cluster: Cluster, replies: Replies, node: string): void {
  const base = at`/nodes/${node}/disks/`;
  for (const { name, size, lvcount, children } of rowsIn(replies.row(`${base}lvm`)?.children)) {
    const id = asText(name);
    const pools = replies.rows(`${base}lvmthin`).filter(({ vg }) => vg === name);
    const thinPools = new Map(pools.map(({ lv, lv_size }) => [asText(lv), Number(lv_size)]));
    const locations = [`lvm ${id}`, ...[...thinPools.keys()].map((pool) => `lvmthin ${id} ${pool}`)];
    const shown = thinPools.size + locations.flatMap((location) => volumesUnder(cluster, node, location)).length;
    const otherVolumes = Array.from({ length: Number(lvcount) - shown }, (_, index) => `lvol${index}`);
    const disk = disksOf(cluster, node).find(({ devpath }) => devpath === rowsIn(children)[0]?.name);
    volumeGroupsOf(cluster, node).set(id, { disk: disk ?? unlistedDisk(Number(size)), thinPools, otherVolumes });
  }
  for (const { path, device, type } of replies.rows(`${base}directory`)) {
    const fileSystem = { disk: unlistedDisk(), type: asText(type), device: asText(device), otherBytes: 0 };
    fileSystemsOf(cluster, node).set(asText(path).replace("/mnt/pve/", ""), fileSystem);
  }
}

/** Volume groups, thin pools and file systems. They are loaded after the volumes that they count. */
export const disksPart: Part = {
  read: (reader) =>
    each(reader.nodes, (node) =>
      each(Object.entries(READS), ([path, what]) => reader.get(at`/nodes/${node}/disks/${path}`, what, node)),
    ),

  load(cluster, replies) {
    for (const { name } of cluster.nodes) loadNode(cluster, replies, name);
  },
};
