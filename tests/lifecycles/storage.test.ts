import { scenarios } from "../scenarios/storage";
import { lifecycleTests } from "../support/scenario";

lifecycleTests(scenarios);
