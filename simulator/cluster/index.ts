import type { SimulatorModule } from "../core";

export const clusterModule: SimulatorModule = { routes: [] };
