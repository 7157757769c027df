import { withListing } from "../network/support";
import { scenarios } from "../scenarios/network";
import { lifecycleTests } from "../support/scenario";

lifecycleTests(scenarios.map(withListing));
