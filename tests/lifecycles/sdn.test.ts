import { scenarios } from "../scenarios/sdn";
import { lifecycleTests } from "../support/scenario";

lifecycleTests(scenarios);
