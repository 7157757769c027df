import { scenarios } from "../scenarios/node";
import { lifecycleTests } from "../support/scenario";

lifecycleTests(scenarios);
