import type { SimulatorModule } from "../core";

export const sshModule: SimulatorModule = { routes: [] };
