import type { SimulatorModule } from "../core";
import { cloneRoute } from "./clone";
import { configRoutes } from "./config";
import { createRoute } from "./create";
import "./kind";
import { powerRoutes } from "./power";
import { statusRoutes } from "./status";
import { volumeRoutes } from "./volumes";

export { installationOf } from "./installation";

export const lxcModule: SimulatorModule = {
  routes: [createRoute, cloneRoute, ...configRoutes, ...statusRoutes, ...powerRoutes, ...volumeRoutes],
};
