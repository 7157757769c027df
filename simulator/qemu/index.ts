import type { SimulatorModule } from "../core";

export const qemuModule: SimulatorModule = { routes: [] };
