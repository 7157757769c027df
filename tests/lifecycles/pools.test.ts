import { scenarios } from "../scenarios/pools";
import { lifecycleTests } from "../support/scenario";

lifecycleTests(scenarios);
