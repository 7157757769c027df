import type { SimulatorModule } from "../core";

export const networkModule: SimulatorModule = { routes: [] };
