/* What VMs and containers have in common: their store, locks, snapshots and power. */
import type { SimulatorModule } from "../core";
import { loadGuestsFolder } from "./loader";
import { resourceRoutes } from "./resources";
import { vzdumpRoutes } from "./vzdump";

export const guestsModule: SimulatorModule = {
  routes: [...resourceRoutes, ...vzdumpRoutes],
  start: async (cluster) => {
    if (cluster.options.guestsDir) await loadGuestsFolder(cluster, cluster.options.guestsDir);
  },
};
