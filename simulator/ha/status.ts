import { type Cluster, needs, route, type Section } from "../core";
import { guestOf, haResources, requestedState } from "./config";
import { haManager } from "./manager";
import type { Service } from "./service";

/** The state as the web interface shows it, which tells what is about to happen. */
function shownState(service: Service | undefined, requested: string): string {
  if (requested === "ignored") return requested;
  if (!service) return "queued";
  const { state, running } = service;
  if (state === "stopped" && requested !== "stopped") return requested === "started" ? "starting" : "disabled";
  if (state === "started") return !running ? "starting" : requested === "started" ? state : "stopping";
  return state === "error" && requested === "disabled" ? "clearing error flag" : state;
}

function serviceRow(cluster: Cluster, sid: string, resource: Section | undefined): object {
  const service = haManager(cluster).services.get(sid);
  const guest = guestOf(cluster, sid);
  const node = service?.node ?? guest?.node;
  const state = resource ? shownState(service, requestedState(resource)) : "deleting";
  const status = `${sid} (${node ?? "---"}, ${state})`;
  const row = { id: `service:${sid}`, type: "service", sid, node, state, crm_state: service?.state, status };
  if (!resource) return row;
  if (guest) haManager(cluster).notice(guest, resource);
  const { group, comment, max_restart = 1, max_relocate = 1, failback = cluster.pve === 9 ? 1 : undefined } = resource;
  return { ...row, group, comment, max_restart, max_relocate, failback, request_state: requestedState(resource) };
}

function daemonRows(cluster: Cluster): object[] {
  const { master, activeAgents, inMaintenance } = haManager(cluster);
  if (!master) return [];
  const timestamp = cluster.epoch();
  const time = new Date(cluster.clock.now())
    .toUTCString()
    .replace(/^(\w+), (\d+) (\w+) (\d+) (\S+).*/, "$1 $3 $2 $5 $4");
  const agents = cluster.nodes.map(({ name: node }) => {
    const isActive = activeAgents.has(node);
    const working = cluster.isMember(node) ? (isActive ? "active" : "idle") : "old timestamp - dead?";
    const mode = inMaintenance.has(node) ? "maintenance mode" : working;
    const watchdog = cluster.pve === 9 ? `watchdog ${isActive ? "active" : "standby"}, ` : "";
    return { id: `lrm:${node}`, type: "lrm", node, timestamp, status: `${node} (${mode}, ${watchdog}${time})` };
  });
  return [{ id: "master", type: "master", node: master, timestamp, status: `${master} (active, ${time})` }, ...agents];
}

export const statusRoute = route(
  "GET /cluster/ha/status/current",
  { allow: needs("/", "Sys.Audit") },
  ({ cluster, node }) => {
    const { master, services } = haManager(cluster);
    const sids = [...new Set([...haResources(cluster).keys(), ...services.keys()])].sort();
    const quorum = cluster.quorate
      ? { quorate: 1, status: "OK" }
      : { quorate: 0, status: `No quorum on node '${node}'!` };
    const fencing = master
      ? { "armed-state": "armed", status: "armed (CRM watchdog active)" }
      : { "armed-state": "standby", status: "standby (CRM watchdog standby)" };
    return [
      { id: "quorum", type: "quorum", node, ...quorum },
      ...(cluster.pve === 9 ? [{ id: "fencing", type: "fencing", node: master ?? node, ...fencing }] : []),
      ...daemonRows(cluster),
      ...sids.map((sid) => serviceRow(cluster, sid, haResources(cluster).get(sid))),
    ];
  },
);
