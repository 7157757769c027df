import { type Cluster, failure } from "../core";
import { accessState, dropAcl, type Pool } from "./store";

export function poolOf(cluster: Cluster, vmid: number): string | undefined {
  for (const [poolid, { guests }] of accessState(cluster).pools) if (guests.has(vmid)) return poolid;
  return undefined;
}

export function requirePool(cluster: Cluster, poolid: string): Pool {
  const pool = accessState(cluster).pools.get(poolid);
  if (!pool) throw failure(`pool '${poolid}' does not exist`);
  return pool;
}

export const addGuestToPool = (cluster: Cluster, vmid: number, poolid: string): Promise<void> =>
  cluster.locks.cfs("file-user_cfg", () => void accessState(cluster).pools.get(poolid)?.guests.add(vmid));

/** Takes a destroyed guest out of its pool and drops its ACL entries. */
export const removeGuestAccess = (cluster: Cluster, vmid: number): Promise<void> =>
  cluster.locks.cfs("file-user_cfg", () => {
    const state = accessState(cluster);
    for (const { guests } of state.pools.values()) guests.delete(vmid);
    dropAcl(state, ({ path }) => path === `/vms/${vmid}`);
  });

export const removeStorageAccess = (cluster: Cluster, storage: string): Promise<void> =>
  cluster.locks.cfs("file-user_cfg", () => {
    const state = accessState(cluster);
    for (const { storages } of state.pools.values()) storages.delete(storage);
    dropAcl(state, ({ path }) => path === `/storage/${storage}`);
  });
