import type { ResourceKind } from "../../lifecycle";
import { bond, bridge, vlan } from "./linux";
import { ovsBond, ovsBridge, ovsPort } from "./ovs";

export const resources: ResourceKind[] = [bridge, bond, vlan, ovsBridge, ovsBond, ovsPort];
