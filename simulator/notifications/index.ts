import type { SimulatorModule } from "../core";

export const notificationsModule: SimulatorModule = { routes: [] };
