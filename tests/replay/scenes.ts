import type { Cluster } from "../../simulator";
import { haManager } from "../../simulator/ha";
import { networkOf } from "../../simulator/network/store";
import { type Behaviour, scriptAllGuests } from "../../simulator/qemu";
import { storagesOf } from "../../simulator/storage";

const NO_SYSTEM: Partial<Behaviour> = { agentInstalled: false, ignoresShutdown: true, refusesUnplug: true };

/** What ran inside the recorded VMs, which no request says. */
const GUESTS: Record<string, Partial<Behaviour>> = {
  "vm-running": NO_SYSTEM,
  "vm-hotplug": NO_SYSTEM,
  "vm-guest": {
    bootMs: 6000,
    deafWhileBooting: true,
    exec: () => ({ exitcode: 3, stdout: "out\n", stderr: "err\n" }),
  },
};

export const nodesIn = (recording: string) => (recording.startsWith("cluster/cluster-") ? 3 : 1);

/** Gives the simulator the recording machine's two CPUs, its storages and its guests' systems. */
export function setScene(recording: string, cluster: Cluster) {
  for (const node of cluster.nodes) node.cpus = 2;
  scriptAllGuests(cluster, GUESTS[recording] ?? {});
  if (cluster.nodes.length === 1) return;
  haManager(cluster).candidate = "pve2";
  cluster.profile.durations = { "ha-round": 5000 };
  const content = "images,rootdir,iso,vztmpl,backup,snippets,import";
  storagesOf(cluster).add("shared", "dir", { path: "/mnt/shared", shared: 1, content });
  storagesOf(cluster).add("only2", "dir", { path: "/mnt/data/only2", nodes: "pve2", content: "images,rootdir" });
}

/** Does what was done to the recorded cluster outside its API. */
export function meetPrecondition(cluster: Cluster, precondition: string) {
  const node = cluster.findNode("pve3");
  if (precondition.includes("lost power")) node.online = false;
  if (precondition.includes("packets are dropped")) Object.assign(node, { cutOff: true, online: true });
  if (precondition.includes("packets pass again")) node.cutOff = false;
  if (precondition.includes("vmbr1 was deleted")) networkOf(cluster, "pve3").active.delete("vmbr1");
}
