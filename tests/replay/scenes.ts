import type { Cluster } from "../../simulator";
import { type Behaviour, scriptAllGuests } from "../../simulator/qemu";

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

/** Gives the simulator the recording machine's two CPUs and its guests' systems. */
export function setScene(recording: string, cluster: Cluster) {
  cluster.node("pve1").cpus = 2;
  scriptAllGuests(cluster, GUESTS[recording] ?? {});
}
