import { lifecycleTests } from "../support/scenario";
import { scenarios } from "./scenarios";

lifecycleTests(scenarios);
