import type { SimulatorModule } from "../core";
import { resourceRoutes } from "./resources";

export const guestsModule: SimulatorModule = { routes: resourceRoutes };
