import { networkOf } from "../../simulator/network";
import { storagesOf, volumesOf } from "../../simulator/storage";
import { startTestSimulator } from "../support/simulator";

export const NODES = ["pve1", "pve2", "pve3"];

/** Three unequal nodes, a storage of each common type, templates on two of them, and a few things that only pve1 has. */
export async function startMixedCluster() {
  const sim = await startTestSimulator({ members: NODES.map((name) => ({ name, cpus: name === "pve3" ? 4 : 16 })) });
  const { api, cluster } = sim;
  const content = "images,rootdir";
  const storages = storagesOf(cluster);
  storages.add("thin", "lvmthin", { content });
  storages.add("tank", "zfspool", { content, nodes: "pve1,pve2" });
  storages.add("ceph", "rbd", { content });
  storages.add("nas", "nfs", { content: `${content},iso,snippets` });
  volumesOf(cluster).add("pve1", "nas:iso/shared.iso", { size: 2048 });
  volumesOf(cluster).add("pve1", "local:iso/first.iso", { size: 2048 });
  const { applied, active } = networkOf(cluster, "pve1");
  applied.set("vmbr2", { ...applied.get("vmbr1") });
  active.add("vmbr2");

  await api.post("/pools", { poolid: "prod" });
  await api.post("/cluster/mapping/pci", { id: "gpu", map: "node=pve1,path=0000:00:02.0,id=8086:3e92" });
  for (const [vmid, storage] of [
    [9000, "ceph"],
    [9001, "thin"],
  ]) {
    const devices = { scsi0: `${storage}:2`, ide2: `${storage}:cloudinit`, net0: "virtio,bridge=vmbr0" };
    await api.post("/nodes/pve1/qemu", { vmid, name: `on-${storage}`, ...devices });
    await api.post(`/nodes/pve1/qemu/${vmid}/template`);
  }
  return sim;
}
