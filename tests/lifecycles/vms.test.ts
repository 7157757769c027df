import { scenarios } from "../scenarios/vms";
import { lifecycleTests } from "../support/scenario";

lifecycleTests(scenarios);
