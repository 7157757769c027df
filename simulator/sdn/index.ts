import type { SimulatorModule } from "../core";

export const sdnModule: SimulatorModule = { routes: [] };
