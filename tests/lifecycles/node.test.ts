import { withListing } from "../network/support";
import { scenarios } from "../scenarios/node";
import { lifecycleTests } from "../support/scenario";

lifecycleTests(scenarios.map(withListing));
