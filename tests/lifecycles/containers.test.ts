import { scenarios } from "../scenarios/containers";
import { lifecycleTests } from "../support/scenario";

lifecycleTests(scenarios);
