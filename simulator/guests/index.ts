import type { SimulatorModule } from "../core";

export const guestsModule: SimulatorModule = { routes: [] };
