import { scenarios } from "../scenarios/notifications";
import { lifecycleTests } from "../support/scenario";

lifecycleTests(scenarios);
