/** The firewalls of the cluster, nodes, guests and vnets. Rules are edited in an order that never opens a gap. */
import type { ResourceKind } from "../../lifecycle";
import { alias } from "./alias";
import { ipSet } from "./ip-set";
import { options } from "./options";
import { ruleSet } from "./rule-set";
import { securityGroup } from "./security-group";

export const resources: ResourceKind[] = [securityGroup, ruleSet, options, ipSet, alias];
