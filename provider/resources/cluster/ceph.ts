import { formatSize } from "../../fields";
import { ApiError, type Pve, url } from "../../pve";
import { isOnline } from "../shared/nodes";

export interface PoolRow {
  pool_name: string;
  type: string;
  size: number;
  min_size: number;
  pg_num: number;
  pg_num_min?: number;
  pg_autoscale_mode?: string;
  crush_rule_name?: string;
  target_size?: number;
  target_size_ratio?: number;
  application_metadata?: object;
  autoscale_status?: { pool_name?: string };
}

export interface Ceph {
  /** A node that has Ceph's tools. */
  node: string;
  pools: PoolRow[];
}

const NO_CEPH = /binary not installed|not initialized/;

/** Undefined only if every node says that it has no Ceph. */
export async function findCeph(pve: Pve): Promise<Ceph | undefined> {
  const nodes = await pve.getShared<{ node: string; status: string }[]>("/nodes");
  const online = nodes.filter(isOnline).map(({ node }) => node);
  for (const node of online.sort()) {
    try {
      return { node, pools: await pve.getShared<PoolRow[]>(url`/nodes/${node}/ceph/pool`) };
    } catch (error) {
      if (!(error instanceof ApiError && NO_CEPH.test(error.reason))) throw error;
    }
  }
  if (online.length === nodes.length) return undefined;
  throw new Error("No node that is online has Ceph, so its pools cannot be read. Bring the other nodes back.");
}

export const NOT_SET_UP =
  'Ceph is not set up on any node. Run "pveceph install" and "pveceph init", and add monitors and OSDs.';

export async function requireCeph(pve: Pve): Promise<Ceph> {
  const ceph = await findCeph(pve);
  if (!ceph) throw new Error(NOT_SET_UP);
  return ceph;
}

/** PVE makes two pools of an erasure-coded one: NAME-data, and a replicated NAME-metadata. */
export function poolsNamed({ pools }: Ceph, name: string): { main?: PoolRow; data?: PoolRow } {
  const named = (wanted: string): PoolRow | undefined => pools.find(({ pool_name }) => pool_name === wanted);
  if (named(name)) return { main: named(name) };
  const data = named(`${name}-data`);
  return data?.type === "erasure" ? { main: named(`${name}-metadata`), data } : {};
}

type Hints = Pick<PoolRow, "pg_num_min" | "target_size" | "target_size_ratio">;

/** The list of pools has these only while the autoscaler reports, which it does not under overlapping CRUSH roots. */
export async function autoscalerHints(pve: Pve, node: string, pool: PoolRow): Promise<Hints> {
  const { pg_num_min, target_size, target_size_ratio } = pool.autoscale_status?.pool_name
    ? pool
    : await pve.get<Hints>(url`/nodes/${node}/ceph/pool/${pool.pool_name}/status`);
  return { pg_num_min, target_size, target_size_ratio };
}

/** An RBD pool that has lost its last image keeps a few index objects. With one image it has more. */
const RBD_INDEX = { objects: 3, bytes: 2 ** 20 };

/** PVE itself looks only through storages that are defined, and a destroy has removed those by now. */
export async function refuseIfInUse(pve: Pve, node: string, pool: PoolRow): Promise<void> {
  const { statistics } = await pve.get<{ statistics?: { objects: number; bytes_used: number } }>(
    url`/nodes/${node}/ceph/pool/${pool.pool_name}/status`,
    { verbose: true },
  );
  const allowed = "rbd" in (pool.application_metadata ?? {}) ? RBD_INDEX : { objects: 0, bytes: 0 };
  if (statistics && statistics.objects <= allowed.objects && statistics.bytes_used <= allowed.bytes) return;
  const contents = statistics
    ? `holds ${statistics.objects} objects (${formatSize(Math.ceil(statistics.bytes_used / 2 ** 20) * 2 ** 20)})`
    : "does not report what it holds";
  throw new Error(
    `The Ceph pool "${pool.pool_name}" ${contents}, so it was not deleted. Move or delete its volumes first. ` +
      `To keep it, set the resource option retainOnDelete; to erase it with its data, run "pveceph pool destroy ${pool.pool_name}".`,
  );
}
