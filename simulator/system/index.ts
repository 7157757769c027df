import type { SimulatorModule } from "../core";
import { nodeRoutes } from "./nodes";
import { taskRoutes } from "./tasks";

export const systemModule: SimulatorModule = { routes: [...nodeRoutes, ...taskRoutes] };
