/* The routes of virtual machines. What they share with containers is in `guests/`. */
import type { SimulatorModule } from "../core";
import { snapshotRoutes } from "../guests/snapshot-routes";
import { agentRoutes } from "./agent";
import { cloneRoute } from "./clone";
import { cloudInitRoutes } from "./cloud-init";
import { configRoutes } from "./config-routes";
import { cpuModelRoutes, cpuTypesRoute, withCpuModelCheck } from "./cpu-models";
import { createRoute } from "./create";
import { destroyRoute } from "./destroy";
import { vmKind } from "./kind";
import { migrateRoutes } from "./migrate";
import { moveDiskRoute } from "./move-disk";
import { powerRoutes } from "./power-routes";
import { resizeRoute } from "./resize";
import { statusRoutes } from "./status";
import { templateRoute } from "./template";

export { type Behaviour, type ExecResult, type GuestInterface, guestOs, scriptAllGuests } from "./guest-os";

export const qemuModule: SimulatorModule = {
  routes: [
    createRoute,
    cloneRoute,
    templateRoute,
    destroyRoute,
    resizeRoute,
    moveDiskRoute,
    ...statusRoutes,
    ...configRoutes,
    ...powerRoutes,
    ...migrateRoutes,
    ...cloudInitRoutes,
    ...agentRoutes,
    ...snapshotRoutes(vmKind.type),
    ...cpuModelRoutes,
    cpuTypesRoute,
  ].map(withCpuModelCheck),
};
