import { scenarios } from "../scenarios/access";
import { lifecycleTests } from "../support/scenario";

lifecycleTests(scenarios);
