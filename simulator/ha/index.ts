// High availability: resources, rules and groups, and the manager and agents that act on them in rounds.
import type { SimulatorModule } from "../core";
import { groupRoutes } from "./groups";
import { resourceRoutes } from "./resources";
import { ruleRoutes } from "./rules";
import { statusRoute } from "./status";

export { haManager } from "./manager";

export const haModule: SimulatorModule = { routes: [statusRoute, ...resourceRoutes, ...ruleRoutes, ...groupRoutes] };
