import { scenarios } from "./scenarios";
import { lifecycleTests } from "../support/scenario";

lifecycleTests(scenarios);
