import {
  type Call,
  type Cluster,
  decimal,
  defineState,
  failure,
  flag,
  int,
  needs,
  needsAny,
  oneOf,
  parsePropertyString,
  parseSize,
  propertyString,
  required,
  route,
  type Task,
  text,
  type Values,
} from "../core";
import { type Storage, storagesOf, type Volume, volumesOf } from "../storage";

export interface CephPool {
  id: number;
  type: "replicated" | "erasure";
  settings: Values;
  applications: Set<string>;
  /** Objects that no storage of PVE accounts for, such as another client's. */
  foreignObjects: number;
}

/** Ceph counts as set up on a cluster of three nodes or more. */
export const ceph = defineState((cluster) => ({
  installed: cluster.nodes.length >= 3,
  crushRules: ["replicated_rule"],
  /** While it reports on no pool, PVE's list of pools lacks their hints. */
  autoscalerReports: true,
  pools: new Map<string, CephPool>([[".mgr", newPool(1, "replicated", "mgr", { pg_num: 1, pg_num_min: 1 })]]),
}));

function newPool(id: number, type: CephPool["type"], application: string, settings: Values): CephPool {
  const initial = { size: 3, min_size: 2, pg_num: 128, pg_autoscale_mode: "warn", crush_rule: "replicated_rule" };
  return { id, type, settings: { ...initial, ...settings }, applications: new Set([application]), foreignObjects: 0 };
}

const SETTINGS = {
  size: int(1, 7),
  min_size: int(1, 7),
  pg_num: int(1, 32768),
  pg_num_min: int(undefined, 32768),
  crush_rule: text(),
  application: oneOf("rbd cephfs rgw"),
  pg_autoscale_mode: oneOf("on off warn"),
  target_size: text({ pattern: /\d+(\.\d+)?[KMGT]?/ }),
  target_size_ratio: decimal(),
};
const ERASURE = {
  k: required(int(2)),
  m: required(int(1)),
  "failure-domain": text(),
  "device-class": text(),
  profile: text(),
};
const name = required(text({ pattern: /[^:/\s]+/ }));
const audit = needsAny("/", "Sys.Audit", "Datastore.Audit");
const modify = needs("/", "Sys.Modify");

function poolsOf(cluster: Cluster): Map<string, CephPool> {
  if (!ceph(cluster).installed) throw failure("binary not installed: /usr/bin/ceph-mon");
  return ceph(cluster).pools;
}

function findPool(cluster: Cluster, pool: string): CephPool {
  const found = poolsOf(cluster).get(pool);
  if (!found) throw failure(`error with 'osd pool get': mon_cmd failed - unrecognized pool '${pool}'`);
  return found;
}

const storagesOn = (cluster: Cluster, pool: string): Storage[] =>
  storagesOf(cluster)
    .all()
    .filter(({ type, options }) => type === "rbd" && [options.pool ?? "rbd", options["data-pool"]].includes(pool));

/** Volumes outlive the definition of their storage, so they are found by where they lie. */
const volumesIn = (cluster: Cluster, pool: string): Volume[] =>
  volumesOf(cluster)
    .all()
    .filter(({ location }) => location.startsWith("rbd ") && location.split(" ").includes(pool));

function usage(cluster: Cluster, pool: string): { bytes_used: number; objects: number } {
  const volumes = volumesIn(cluster, pool);
  const { foreignObjects } = findPool(cluster, pool);
  const bytes = volumes.reduce((sum, { size }) => sum + size, foreignObjects * 4 * 1024 ** 2);
  // An RBD image is an id, a header and an object map, and its pool has a directory and an info object.
  return { bytes_used: bytes, objects: volumes.length * 3 + (volumes.length > 0 ? 2 : 0) + foreignObjects };
}

function applySettings(cluster: Cluster, task: Task, pool: CephPool, params: Values): void {
  const refused: string[] = [];
  for (const key of Object.keys(SETTINGS)) {
    const value = params[key];
    if (value === undefined) continue;
    if (pool.type === "erasure" && (key === "size" || key === "crush_rule")) {
      task.log(`cannot set '${key}' for erasure coded pool`);
    } else if (
      (key === "crush_rule" && !ceph(cluster).crushRules.includes(String(value))) ||
      (key === "min_size" && Number(value) > Number(pool.settings.size)) ||
      (key === "application" && !pool.applications.has(String(value)))
    ) {
      refused.push(key);
    } else if (key !== "application") {
      pool.settings[key] = key === "target_size" ? parseSize(String(value)) : value;
      // Ceph resets the minimum whenever the size changes, and forgets a hint that is set to zero.
      if (key === "size") pool.settings.min_size = Math.ceil(Number(value) / 2);
      if (pool.settings[key] === 0) delete pool.settings[key];
    }
  }
  if (refused.length > 0) throw failure(`Could not set: ${refused.sort().join(", ")}`);
}

function createPool(call: Call): Task {
  const { cluster, params } = call;
  const pools = poolsOf(cluster);
  const base = String(params.name);
  const erasure = params["erasure-coding"] && parsePropertyString(ERASURE, String(params["erasure-coding"]));
  const addStorage = params.add_storages ?? Boolean(erasure);
  if (addStorage) call.caller.require("/storage", "Datastore.Allocate");

  return call.task("cephcreatepool", base, async (task) => {
    await task.spend("cephcreatepool", 3000);
    const settings = { size: 3, min_size: 2, pg_num: 128, pg_autoscale_mode: "warn", application: "rbd", ...params };
    // As in Ceph, creating a pool that exists succeeds, and its settings are overwritten.
    const make = (pool: string, type: CephPool["type"], initial: Values, wanted: Values): void => {
      const id = Math.max(0, ...[...pools.values()].map((other) => other.id)) + 1;
      if (!pools.has(pool)) pools.set(pool, newPool(id, type, settings.application, initial));
      applySettings(cluster, task, findPool(cluster, pool), wanted);
    };
    const pool = erasure ? `${base}-metadata` : base;
    if (erasure) {
      const shape = { size: erasure.k + erasure.m, min_size: erasure.k + 1, crush_rule: `${base}-data` };
      make(`${base}-data`, "erasure", shape, {
        ...settings,
        size: undefined,
        min_size: undefined,
        crush_rule: undefined,
      });
    }
    make(pool, "replicated", {}, erasure ? { ...settings, pg_num: 32 } : settings);
    if (!addStorage) return;
    if (storagesOf(cluster).find(base)) {
      throw failure(`adding PVE storage for ceph pool '${base}' failed: storage ID '${base}' already defined`);
    }
    const options = { pool, krbd: 0, content: "rootdir,images", ...(erasure && { "data-pool": `${base}-data` }) };
    storagesOf(cluster).add(base, "rbd", options);
  });
}

function destroyPool({ cluster, params, node, task: startTask }: Call): Task {
  const pools = poolsOf(cluster);
  const pool = String(params.name);
  return startTask("cephdestroypool", pool, async (task) => {
    const storages = storagesOn(cluster, pool);
    for (const { id } of params.force ? [] : storages) {
      task.log(`checking storage '${id}' for RBD images..`);
      if (volumesOf(cluster).list(node, id).length > 0)
        throw failure(`ceph pool '${pool}' still in use by storage '${id}'`);
    }
    await task.spend("cephdestroypool", 1500);
    findPool(cluster, pool);
    pools.delete(pool);
    for (const volume of volumesIn(cluster, pool)) volumesOf(cluster).remove(volume);
    if (!params.remove_storages) return;
    for (const { id, options } of storages) if (!options.monhost) storagesOf(cluster).remove(id);
  });
}

export const cephRoutes = [
  route("GET /nodes/{node}/ceph/pool", { allow: audit }, ({ cluster }) =>
    [...poolsOf(cluster)].map(([pool, { id, type, settings, applications }]) => ({
      ...settings,
      ...(ceph(cluster).autoscalerReports
        ? { autoscale_status: { pool_name: pool } }
        : { pg_num_min: undefined, target_size: undefined, target_size_ratio: undefined }),
      pool: id,
      pool_name: pool,
      type,
      crush_rule: Math.max(0, ceph(cluster).crushRules.indexOf(String(settings.crush_rule))),
      crush_rule_name: settings.crush_rule,
      application_metadata: Object.fromEntries([...applications].map((application) => [application, {}])),
      bytes_used: usage(cluster, pool).bytes_used,
    })),
  ),
  route("GET /nodes/{node}/ceph/pool/{name}/status", { params: { verbose: flag() }, allow: audit }, (call) => {
    const { cluster, params } = call;
    const { id, settings, applications } = findPool(cluster, params.name);
    const details = { statistics: usage(cluster, params.name), application_list: [...applications] };
    return { ...settings, id, name: params.name, pgp_num: settings.pg_num, ...(params.verbose && details) };
  }),
  route(
    "POST /nodes/{node}/ceph/pool",
    { params: { ...SETTINGS, name, add_storages: flag(), "erasure-coding": propertyString(ERASURE) }, allow: modify },
    createPool,
  ),
  route("PUT /nodes/{node}/ceph/pool/{name}", { params: { ...SETTINGS, name }, allow: modify }, (call) => {
    poolsOf(call.cluster);
    return call.task("cephsetpool", call.params.name, async (task) => {
      await task.spend("cephsetpool", 1000);
      applySettings(call.cluster, task, findPool(call.cluster, call.params.name), call.params);
    });
  }),
  route(
    "DELETE /nodes/{node}/ceph/pool/{name}",
    { params: { force: flag(), remove_ecprofile: flag(), remove_storages: flag() }, allow: modify },
    destroyPool,
  ),
];
