import { scenarios } from "../scenarios/ha";
import { lifecycleTests } from "../support/scenario";

lifecycleTests(scenarios);
