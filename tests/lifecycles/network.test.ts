import { scenarios } from "../scenarios/network";
import { lifecycleTests } from "../support/scenario";

lifecycleTests(scenarios);
