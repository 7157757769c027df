/* The routes that report on the cluster as a whole, and on its tasks. */
import type { SimulatorModule } from "../core";
import { nodeRoutes } from "./nodes";
import { taskRoutes } from "./tasks";

export const systemModule: SimulatorModule = { routes: [...nodeRoutes, ...taskRoutes] };
