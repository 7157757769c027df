import type { SimulatorModule } from "../core";
import { aptRoutes } from "./apt";
import { certificateRoutes } from "./certificates";
import { hardwareRoutes } from "./hardware";
import { optionsRoutes } from "./options";
import { settingsRoutes } from "./settings";
import { zpoolRoutes } from "./zpools";

export { acmeAuthority } from "./certificates";
export { disksOf } from "./hardware";
export { settingsOf } from "./settings";
export { zpoolsOf } from "./zpools";

export const nodeModule: SimulatorModule = {
  routes: [...settingsRoutes, ...optionsRoutes, ...certificateRoutes, ...aptRoutes, ...hardwareRoutes, ...zpoolRoutes],
};
