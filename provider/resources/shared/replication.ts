import type { Pve } from "../../pve";

/** The nodes that a guest is replicated to. PVE turns a job around when the guest reaches its target. */
export async function replicationTargets(pve: Pve, vmid: number, node: string): Promise<string[]> {
  const jobs = await pve.getStable<{ guest: number; source?: string; target: string }[]>("/cluster/replication");
  return jobs
    .filter(({ guest }) => Number(guest) === vmid)
    .map(({ source, target }) => (target === node ? (source ?? target) : target));
}
