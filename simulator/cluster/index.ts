/* The routes of the datacenter's own settings and jobs. */
import type { SimulatorModule } from "../core";
import { acmeRoutes } from "./acme";
import { backupRoutes } from "./backup";
import { cephRoutes } from "./ceph";
import { mappingRoutes } from "./mappings";
import { metricRoutes } from "./metrics";
import { optionRoutes } from "./options";
import { replicationRoutes } from "./replication";

export { acmeAccounts, acmePlugins } from "./acme";
export { ceph } from "./ceph";
export { metricServers } from "./metrics";

export const clusterModule: SimulatorModule = {
  routes: [
    ...optionRoutes,
    ...backupRoutes,
    ...replicationRoutes,
    ...metricRoutes,
    ...mappingRoutes,
    ...acmeRoutes,
    ...cephRoutes,
  ],
};
