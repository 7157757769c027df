import type { SimulatorModule } from "../core";

export const firewallModule: SimulatorModule = { routes: [] };
