import { anyUser, type Cluster, needs, route, type Section } from "../core";
import { networkOf } from "../network/store";
import { coversNode, runningVnets, sdnOf } from "./store";

function vnetRows(cluster: Cluster, node: string, zoneId: string): Section[] {
  const { active } = networkOf(cluster, node);
  return runningVnets(cluster, node)
    .filter(({ zone }) => zone.zone === zoneId)
    .map(({ vnet: { vnet }, zone: { bridge } }) => {
      if (active.has(String(vnet))) return { vnet, status: "available" };
      const statusmsg =
        bridge && !active.has(String(bridge))
          ? `missing ${String(bridge)}`
          : "vnet is not generated. Please check the 'reload network' task log.";
      return { vnet, status: "error", statusmsg };
    });
}

export const statusRoutes = [
  route("GET /nodes/{node}/sdn/zones", { allow: anyUser, daemon: true }, ({ cluster, node }) =>
    [...sdnOf(cluster).running.zones]
      .filter(([, zone]) => coversNode(zone, node))
      .map(([zone]) => ({
        zone,
        status: vnetRows(cluster, node, zone).some(({ status }) => status === "error") ? "error" : "available",
      })),
  ),
  route(
    "GET /nodes/{node}/sdn/zones/{zone}/content",
    { allow: needs("/sdn/zones/{zone}", "SDN.Audit"), daemon: true },
    ({ cluster, node, params }) => vnetRows(cluster, node, params.zone),
  ),
];
