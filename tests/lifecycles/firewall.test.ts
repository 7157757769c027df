import { scenarios } from "../scenarios/firewall";
import { lifecycleTests } from "../support/scenario";

lifecycleTests(scenarios);
