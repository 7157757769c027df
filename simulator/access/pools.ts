import {
  anyUser,
  type Call,
  type Cluster,
  failure,
  flag,
  formats,
  formatted,
  list,
  needs,
  oneOf,
  required,
  type ResourceRow,
  resourceRows,
  route,
  splitList,
  text,
} from "../core";
import { requireSharing } from "./guards";
import { poolOf, requirePool } from "./membership";
import { keptText } from "./names";
import { callerFor } from "./permissions";
import { accessState, dropAcl, editAccess, type Pool } from "./store";

resourceRows.on((cluster, caller) =>
  [...accessState(cluster).pools.keys()]
    .filter((pool) => caller.has(`/pool/${pool}`, "Pool.Audit"))
    .map((pool) => ({ id: `/pool/${pool}`, type: "pool", pool })),
);

/** Members that no longer exist are left out. */
function membersOf(cluster: Cluster, { guests, storages }: Pool): ResourceRow[] {
  const rows = resourceRows.collect(cluster, callerFor(cluster, "root@pam")).flat();
  return [
    ...rows.filter((row) => guests.has(Number(row.vmid))).map(({ pool, tags, lock, hastate, ...row }) => row),
    ...[...storages].flatMap((storage) => rows.find((row) => row.type === "storage" && row.storage === storage) ?? []),
  ];
}

function describe(cluster: Cluster, poolid: string, type?: string): object {
  const pool = requirePool(cluster, poolid);
  return {
    poolid,
    comment: pool.comment,
    members: membersOf(cluster, pool).filter((row) => row.type === (type ?? row.type)),
  };
}

function changeMembers<T>(members: Set<T>, member: T, label: string, leaves: boolean): void {
  if (members.has(member) !== leaves) throw failure(`${label} is ${leaves ? "not" : "already"} a pool member`);
  if (leaves) members.delete(member);
  else members.add(member);
}

function update({ cluster, caller, params }: Call): Promise<void> {
  return editAccess(cluster, "update pools", ({ pools }) => {
    const poolid = String(params.poolid);
    const pool = structuredClone(requirePool(cluster, poolid));
    const vmids = splitList(params.vms).map(Number);
    const leaves = Boolean(params.delete);
    if (params.comment !== undefined) pool.comment = keptText(String(params.comment));
    for (const vmid of vmids) {
      requireSharing(caller, `/vms/${vmid}`);
      changeMembers(pool.guests, vmid, `VM ${vmid}`, leaves);
      const former = poolOf(cluster, vmid);
      if (leaves || former === undefined) continue;
      if (!params["allow-move"])
        throw failure(`VM ${vmid} belongs already to pool '${former}' and 'allow-move' is not set`);
      caller.require(`/pool/${former}`, "Pool.Allocate");
    }
    for (const storage of splitList(params.storage)) {
      requireSharing(caller, `/storage/${storage}`);
      changeMembers(pool.storages, storage, `Storage '${storage}'`, leaves);
    }
    for (const { guests } of pools.values()) vmids.forEach((vmid) => guests.delete(vmid));
    pools.set(poolid, pool);
  });
}

function remove({ cluster, params }: Call): Promise<void> {
  return editAccess(cluster, "delete pool", (state) => {
    const poolid = String(params.poolid);
    const [member] = membersOf(cluster, requirePool(cluster, poolid));
    const child = [...state.pools.keys()].sort().find((name) => name.startsWith(`${poolid}/`));
    const occupant = member?.type === "storage" ? `storage '${String(member.storage)}'` : `VM ${String(member?.vmid)}`;
    if (child ?? member)
      throw failure(`pool '${poolid}' is not empty (contains ${child ? `pool '${child}'` : occupant})`);
    state.pools.delete(poolid);
    dropAcl(state, ({ path }) => path === `/pool/${poolid}`);
  });
}

const id = { poolid: required(formatted(formats.poolId)) };
const type = oneOf("qemu lxc storage");
const changes = {
  ...id,
  comment: text(),
  vms: list(formats.vmid),
  storage: list(formats.storageId),
  delete: flag(),
  "allow-move": flag(),
};
const allow = needs("/pool/{poolid}", "Pool.Allocate");

export const poolRoutes = [
  route(
    "GET /pools",
    { params: { poolid: formatted(formats.poolId), type: { ...type, requires: "poolid" } }, allow: anyUser },
    ({ cluster, caller, params }) => {
      if (params.poolid) return [describe(cluster, params.poolid, params.type)];
      return [...accessState(cluster).pools]
        .filter(([poolid]) => caller.has(`/pool/${poolid}`, "Pool.Audit"))
        .sort(([a], [b]) => (a < b ? -1 : 1))
        .map(([poolid, { comment }]) => ({ poolid, comment }));
    },
  ),

  route(
    "GET /pools/{poolid}",
    { params: { ...id, type }, allow: needs("/pool/{poolid}", "Pool.Audit") },
    ({ cluster, params }) => describe(cluster, params.poolid, params.type),
  ),

  route("POST /pools", { params: { ...id, comment: text() }, allow }, ({ cluster, params: { poolid, comment } }) =>
    editAccess(cluster, "create pool", ({ pools }) => {
      const [, parent, leaf = ""] = /^(?:(.*)\/)?([^/]+)$/.exec(poolid) ?? [];
      if (pools.has(poolid)) throw failure(`pool '${poolid}' already exists`);
      if (parent && !pools.has(parent)) throw failure(`parent '${parent}' of pool '${poolid}' does not exist`);
      if (cluster.pve === 9 && !/^[a-z]/i.test(leaf)) throw failure("pool name must start with a letter");
      pools.set(poolid, { comment: keptText(comment), guests: new Set(), storages: new Set() });
    }),
  ),

  route("PUT /pools", { params: changes, allow }, update),
  route("PUT /pools/{poolid}", { params: changes, allow }, update),
  route("DELETE /pools", { params: id, allow }, remove),
  route("DELETE /pools/{poolid}", { params: id, allow }, remove),
];
