/* The routes of a node's own settings, certificates, packages and disks. */
import type { SimulatorModule } from "../core";
import { aptRoutes } from "./apt";
import { certificateRoutes } from "./certificates";
import { directoryRoutes } from "./directories";
import { hardwareRoutes } from "./hardware";
import { lvmRoutes } from "./lvm";
import { optionsRoutes } from "./options";
import { settingsRoutes } from "./settings";
import { subscriptionRoutes } from "./subscription";
import { zpoolRoutes } from "./zpools";

export { repositoriesOf } from "./apt";
export { acmeAuthority } from "./certificates";
export { fileSystemsOf } from "./directories";
export { disksOf } from "./hardware";
export { volumeGroupsOf } from "./lvm";
export { settingsOf } from "./settings";
export { subscriptionShop } from "./subscription";
export { zpoolsOf } from "./zpools";

export const nodeModule: SimulatorModule = {
  routes: [
    ...settingsRoutes,
    ...optionsRoutes,
    ...certificateRoutes,
    ...aptRoutes,
    ...hardwareRoutes,
    ...zpoolRoutes,
    ...lvmRoutes,
    ...directoryRoutes,
    ...subscriptionRoutes,
  ],
};
