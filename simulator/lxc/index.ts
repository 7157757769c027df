import type { SimulatorModule } from "../core";

export const lxcModule: SimulatorModule = { routes: [] };
