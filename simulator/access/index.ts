import type { SimulatorModule } from "../core";
import { loginRoute } from "./login";

export const accessModule: SimulatorModule = { routes: [loginRoute] };
