/** A node's own interfaces. Writes are staged, share reloads, and are judged by what the node has afterwards. */
import type { ResourceKind } from "../../lifecycle";
import { bond, bridge, vlan } from "./linux";
import { ovsBond, ovsBridge, ovsPort } from "./ovs";

export const resources: ResourceKind[] = [bridge, bond, vlan, ovsBridge, ovsBond, ovsPort];
