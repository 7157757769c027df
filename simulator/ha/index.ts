import type { SimulatorModule } from "../core";

export const haModule: SimulatorModule = { routes: [] };
