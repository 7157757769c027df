/* The routes of SDN objects, and of applying them. */
import { type Cluster, type ResourceRow, resourceRows, type SimulatorModule } from "../core";
import { applyRoutes } from "./apply";
import { controllerRoutes } from "./controllers";
import { fabricRoutes } from "./fabrics";
import { ipamRoutes } from "./ipam";
import { serviceRoutes } from "./services";
import { statusRoutes } from "./status";
import { coversNode, sdnOf } from "./store";
import { subnetRoutes } from "./subnets";
import { vnetRoutes } from "./vnets";
import { zoneRoutes } from "./zones";

export { sdnOf } from "./store";

function zoneRow({ pve }: Cluster, node: string, zone: string): ResourceRow {
  const row = { node, status: "ok" };
  if (pve === 8) return { ...row, id: `sdn/${node}/${zone}`, type: "sdn", sdn: zone };
  return { ...row, id: `network/${node}/zone/${zone}`, type: "network", "network-type": "zone", network: zone };
}

resourceRows.on((cluster, caller) =>
  cluster.nodes.flatMap(({ name: node }) => {
    const zones = [...sdnOf(cluster).running.zones].filter(([, zone]) => coversNode(zone, node));
    return ["localnetwork", ...zones.map(([id]) => id)]
      .filter((id) => caller.has(`/sdn/zones/${id}`, "SDN.Audit"))
      .map((id) => zoneRow(cluster, node, id));
  }),
);

export const sdnModule: SimulatorModule = {
  routes: [
    ...applyRoutes,
    ...zoneRoutes,
    ...vnetRoutes,
    ...subnetRoutes,
    ...controllerRoutes,
    ...fabricRoutes,
    ...serviceRoutes,
    ...statusRoutes,
    ...ipamRoutes,
  ],
};
