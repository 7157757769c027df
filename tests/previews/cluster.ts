import type { SimulatorOptions } from "../../simulator";
import { networkOf } from "../../simulator/network";
import { storagesOf, volumesOf } from "../../simulator/storage";
import { startTestSimulator, type TestSimulator } from "../support/simulator";

export const NODES = ["pve1", "pve2", "pve3"];

export const startBareCluster = (options: SimulatorOptions = {}) =>
  startTestSimulator({ members: NODES.map((name) => ({ name, cpus: name === "pve3" ? 4 : 16 })), ...options });

/** A storage of each common type, templates on five of them, and a few things that only pve1 has. */
export async function furnish(sim: TestSimulator) {
  const { api, cluster } = sim;
  const content = "images,rootdir";
  const storages = storagesOf(cluster);
  storages.add("thin", "lvmthin", { content });
  storages.add("san", "lvm", { content, shared: 1 });
  storages.add("tank", "zfspool", { content, nodes: "pve1,pve2" });
  storages.add("ceph", "rbd", { content });
  storages.add("nas", "nfs", { content: `${content},iso,snippets,backup` });
  volumesOf(cluster).add("pve1", "nas:iso/shared.iso", { size: 2048 });
  volumesOf(cluster).add("pve1", "local:iso/first.iso", { size: 2048 });
  const { applied, active } = networkOf(cluster, "pve1");
  applied.set("vmbr2", { ...applied.get("vmbr1") });
  active.add("vmbr2");

  await api.post("/pools", { poolid: "prod" });
  await api.post("/cluster/mapping/pci", { id: "gpu", map: "node=pve1,path=0000:00:02.0,id=8086:3e92" });
  await api.post("/cluster/firewall/groups", { group: "web" });
  for (const [index, storage] of ["ceph", "thin", "tank", "nas", "data"].entries()) {
    const devices = {
      scsi0: `${storage}:2${storage === "data" ? ",format=qcow2" : ""}`,
      ide2: `${storage}:cloudinit`,
      net0: "virtio,bridge=vmbr0",
    };
    await api.post("/nodes/pve1/qemu", { vmid: 9000 + index, name: `on-${storage}`, ...devices });
    await api.post(`/nodes/pve1/qemu/${9000 + index}/template`);
  }
  return sim;
}

/** Three unequal nodes. */
export const startMixedCluster = async () => furnish(await startBareCluster());
