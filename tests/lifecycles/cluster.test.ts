import { scenarios } from "../scenarios/cluster";
import { lifecycleTests } from "../support/scenario";

lifecycleTests(scenarios);
