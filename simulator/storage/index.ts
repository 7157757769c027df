import type { SimulatorModule } from "../core";

export const storageModule: SimulatorModule = { routes: [] };
