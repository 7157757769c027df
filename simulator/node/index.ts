import type { SimulatorModule } from "../core";

export const nodeModule: SimulatorModule = { routes: [] };
