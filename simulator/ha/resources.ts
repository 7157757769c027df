import {
  type Call,
  type Cluster,
  failure,
  flag,
  formats,
  formatted,
  guestDestroyed,
  int,
  needs,
  oneOf,
  required,
  type Route,
  route,
  type Section,
  sectionRoutes,
  text,
} from "../core";
import type { Guest } from "../guests/guest";
import { haAdded, haLookup } from "../guests/hooks";
import { findGuest } from "../guests/store";
import { guestOf, haGroups, haResources, LOCK, pruneRules, requestedState, sidOf } from "./config";
import { haManager } from "./manager";
import { partnersOf } from "./placement";

const sid = required(
  formatted(formats.matching(/^([a-z]+:\S+|\d+)$/, "value does not look like a valid ha resource id")),
);
const allowWrite = needs("/", "Sys.Console");

/** A bare VMID stands for `vm:100` or `ct:100`. */
function fullSid({ cluster, params }: Call): string {
  const given = String(params.sid);
  if (given.includes(":")) return given;
  const guest = findGuest(cluster, Number(given));
  if (!guest) throw failure(`unable to detect SID from VMID - VM/CT ${given} does not exist`);
  return sidOf(guest);
}

function requireGuest(cluster: Cluster, id: string): Guest {
  const guest = guestOf(cluster, id);
  if (!guest) throw failure(`resource '${id}' does not exist in cluster`);
  if (sidOf(guest) === id) return guest;
  const kind = guest.type === "qemu" ? "container" : "VM";
  throw failure(`resource '${id}' - guest with ID ${guest.vmid} is not a ${kind}`);
}

function refuseInErrorState(cluster: Cluster, id: string, state?: unknown): void {
  if (haManager(cluster).stateOf(id) !== "error" || state === "disabled") return;
  throw failure(`service '${id}' in error state, must be disabled and fixed first`);
}

/** Resolves the id, and makes the checks that PVE makes before it takes the lock. */
function prepared(original: Route): Route {
  const handle = (call: Call): unknown => {
    const { cluster, params } = call;
    if (params.sid === undefined) return original.handle(call);
    const id = (params.sid = fullSid(call));
    if (params.group !== undefined && cluster.pve === 9) {
      throw failure("invalid parameter 'group': ha groups have been migrated to rules");
    }
    if (original.method === "POST") requireGuest(cluster, id);
    if (original.method === "PUT") {
      const group = String(params.group ?? "");
      if (group && !haGroups(cluster).has(group)) throw failure(`HA group '${group}' does not exist`);
      refuseInErrorState(cluster, id, params.state);
    }
    return original.handle(call);
  };
  return { ...original, handle };
}

function removeResource(cluster: Cluster, id: string, purge: boolean): void {
  haResources(cluster).delete(id);
  haManager(cluster).wake();
  if (purge) pruneRules(cluster, id);
}

function requestMigration(cluster: Cluster, guest: Guest, target: string): Guest[] {
  refuseInErrorState(cluster, sidOf(guest));
  const blocking = partnersOf(cluster, guest, "negative").filter(({ node }) => node === target);
  if (blocking.length === 0) haManager(cluster).requestMigration(guest, target);
  return blocking;
}

const motionRoute = (action: "migrate" | "relocate"): Route =>
  route(
    `POST /cluster/ha/resources/{sid}/${action}`,
    { params: { sid, node: required(formatted(formats.nodeName)) }, allow: allowWrite },
    ({ cluster, params }) => {
      const resource = haResources(cluster).get(params.sid);
      if (!resource || resource.state === "ignored") throw failure(`resource '${params.sid}' is not HA managed`);
      const blocking = requestMigration(cluster, requireGuest(cluster, params.sid), params.node);
      const causes = blocking.map((guest) => ({ sid: sidOf(guest), cause: "resource-affinity" }));
      const answer = { sid: params.sid, "requested-node": params.node };
      return cluster.pve === 8 ? null : { ...answer, ...(causes.length > 0 && { "blocking-resources": causes }) };
    },
  );

export const resourceRoutes = [
  ...sectionRoutes({
    path: "/cluster/ha/resources",
    idName: "sid",
    id: sid,
    store: haResources,
    lock: LOCK,
    fields: {
      state: oneOf("started stopped enabled disabled ignored"),
      group: formatted(formats.configId),
      failback: flag({ only: 9 }),
      "auto-rebalance": flag({ only: 9 }),
      max_restart: int(0),
      max_relocate: int(0),
      comment: text({ maxLength: 4096 }),
    },
    extraParams: { list: { type: oneOf("ct vm") }, create: { type: oneOf("ct vm") } },
    omit: ["delete"],
    allowRead: needs("/", "Sys.Audit"),
    allowWrite,
    errorPrefix: { create: "create resource failed: ", update: "update resources config failed: " },
    exists: (id) => failure(`resource ID '${id}' already defined`),
    missing: (id) => failure(`no such resource '${id}'`),
    beforeSave: (resource: Section) => void (resource.type = String(resource.sid).split(":")[0]),
    afterWrite: (_resource, { cluster }) => haManager(cluster).wake(),
  }),
  route(
    "DELETE /cluster/ha/resources/{sid}",
    { params: { sid, purge: flag({ only: 9 }) }, allow: allowWrite },
    ({ cluster, params }) => {
      if (!haResources(cluster).has(params.sid))
        throw failure(`cannot delete service '${params.sid}', not HA managed!`);
      return cluster.locks.cfs(LOCK, () => removeResource(cluster, params.sid, params.purge !== 0));
    },
  ),
  motionRoute("migrate"),
  motionRoute("relocate"),
].map(prepared);

haLookup.on((cluster, guest) => {
  const id = sidOf(guest);
  const resource = haResources(cluster).get(id);
  if (!resource) return undefined;
  const manager = haManager(cluster);
  manager.notice(guest, resource);
  return {
    managed: requestedState(resource) !== "ignored",
    state: manager.stateOf(id) ?? resource.state?.toString(),
    group: resource.group?.toString(),
    movesWith: partnersOf(cluster, guest, "positive").map(sidOf),
    requestStart: () => {
      refuseInErrorState(cluster, id);
      haResources(cluster).set(id, { ...haResources(cluster).get(id), state: "started" });
      manager.wake();
    },
    requestStop: (timeoutSeconds) => {
      refuseInErrorState(cluster, id);
      manager.requestStop(guest, timeoutSeconds);
    },
    requestMigrate: (target) => {
      const [blocker] = requestMigration(cluster, guest, target);
      if (!blocker) return;
      const reason = `resource '${sidOf(blocker)}' on target node '${target}' in negative affinity with resource '${id}'`;
      throw failure(`cannot migrate resource '${id}' to node '${target}': ${reason}`);
    },
  };
});

haAdded.on((cluster, { guest, state }) => {
  haResources(cluster).set(sidOf(guest), { sid: sidOf(guest), type: sidOf(guest).split(":")[0], state });
  haManager(cluster).wake();
});

guestDestroyed.on((cluster, guest) => {
  if (guest.purge && haResources(cluster).has(sidOf(guest))) removeResource(cluster, sidOf(guest), true);
});
