/* The routes of containers. What they share with VMs is in `guests/`. */
import type { SimulatorModule } from "../core";
import { snapshotRoutes } from "../guests/snapshot-routes";
import { cloneRoute } from "./clone";
import { configRoutes } from "./config";
import { createRoute } from "./create";
import { destroyRoute } from "./destroy";
import "./kind";
import { migratePreconditionsRoute, migrateRoute } from "./migrate";
import { powerRoutes } from "./power";
import { statusRoutes } from "./status";
import { volumeRoutes } from "./volumes";

export { installationOf } from "./installation";

export const lxcModule: SimulatorModule = {
  routes: [
    createRoute,
    cloneRoute,
    migratePreconditionsRoute,
    migrateRoute,
    destroyRoute,
    ...snapshotRoutes("lxc"),
    ...configRoutes,
    ...statusRoutes,
    ...powerRoutes,
    ...volumeRoutes,
  ],
};
