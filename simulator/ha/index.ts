import { type Cluster, needs, route, type Section, type SimulatorModule } from "../core";
import { guestOf, haResources, requestedState } from "./config";
import { groupRoutes } from "./groups";
import { haManager } from "./manager";
import { resourceRoutes } from "./resources";
import { ruleRoutes } from "./rules";

export { haManager } from "./manager";

function serviceRow(cluster: Cluster, sid: string, resource: Section): object {
  const { group, comment, max_restart = 1, max_relocate = 1, failback = cluster.pve === 9 ? 1 : undefined } = resource;
  const node = guestOf(cluster, sid)?.node;
  const requested = requestedState(resource);
  const known = haManager(cluster).stateOf(sid);
  const state = requested === "ignored" ? requested : (known ?? "queued");
  return {
    ...{ id: `service:${sid}`, type: "service", sid, node, group, comment, max_restart, max_relocate, failback },
    ...{ state, crm_state: known, request_state: requested, status: `${sid} (${node ?? "---"}, ${state})` },
  };
}

const status = route("GET /cluster/ha/status/current", { allow: needs("/", "Sys.Audit") }, ({ cluster, node }) => {
  const resources = [...haResources(cluster)].sort(([a], [b]) => a.localeCompare(b));
  const quorum = cluster.quorate
    ? { quorate: 1, status: "OK" }
    : { quorate: 0, status: `No quorum on node '${node}'!` };
  const fencing = resources.some(([sid]) => haManager(cluster).stateOf(sid))
    ? { "armed-state": "armed", status: "armed (CRM watchdog active)" }
    : { "armed-state": "standby", status: "standby (CRM watchdog standby)" };
  return [
    { id: "quorum", type: "quorum", node, ...quorum },
    ...(cluster.pve === 9 ? [{ id: "fencing", type: "fencing", node, ...fencing }] : []),
    ...resources.map(([sid, resource]) => serviceRow(cluster, sid, resource)),
  ];
});

export const haModule: SimulatorModule = { routes: [status, ...resourceRoutes, ...ruleRoutes, ...groupRoutes] };
