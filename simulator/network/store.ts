import { type Cluster, defineState, failure, type Node, splitList, type Value } from "../core";

/** One interface as the API shows it, less `iface` and `active`. */
export interface Interface {
  type: string;
  [key: string]: Value | null | undefined;
}

export type Interfaces = Map<string, Interface>;

export interface ReloadFault {
  /** What ifreload complains of: "vmbr2 : error: vmbr2: …". */
  log: string;
  /** The task ends with OK all the same. */
  endsOk?: boolean;
  /** Only these links stay down. Without it, no link changes. */
  links?: string[];
}

export interface NodeNetwork {
  /** The file that a reload or a reboot reads. */
  applied: Interfaces;
  /** The file that edits go to. There is one for all users. */
  staged?: Interfaces;
  /** The links that are up, vnets included. */
  active: Set<string>;
  /** Second addresses of an interface. PVE's parser skips them, so its next write loses them. */
  unparsedAddresses: Map<string, string>;
  hasOpenVswitch: boolean;
  hasFrr: boolean;
  /** Whether the node's file includes the one that SDN writes. An upgraded node's may not. */
  sourcesSdn: boolean;
  hasDnsmasq: boolean;
  reloads: number;
  /** Spoils every reload until it is unset. */
  reloadFault?: ReloadFault;
}

const manual = (): Partial<Interface> => ({ method: "manual", method6: "manual", families: ["inet"] });
const nic = (priority: number): Interface => ({ ...manual(), type: "eth", priority });
const bridge = (priority: number, ports = ""): Interface => ({
  ...manual(),
  type: "bridge",
  priority,
  autostart: 1,
  bridge_ports: ports,
  bridge_stp: "off",
  bridge_fd: "0",
});

function freshNetwork({ address }: Node): NodeNetwork {
  const addressing = { method: "static", address, netmask: "24", cidr: `${address}/24`, gateway: "192.0.2.1" };
  const applied: Interfaces = new Map([
    ["eno1", nic(3)],
    ["eno2", nic(4)],
    ["vmbr0", { ...bridge(5, "eno1"), ...addressing }],
    ["vmbr1", bridge(6)],
  ]);
  const packages = { hasOpenVswitch: true, hasFrr: true, hasDnsmasq: true };
  return {
    applied,
    active: new Set(applied.keys()),
    unparsedAddresses: new Map(),
    ...packages,
    sourcesSdn: true,
    reloads: 0,
  };
}

const networks = defineState((cluster) => new Map(cluster.nodes.map((node) => [node.name, freshNetwork(node)])));

export function networkOf(cluster: Cluster, node: string): NodeNetwork {
  const network = networks(cluster).get(node);
  if (!network) throw failure(`no such cluster node '${node}'`);
  return network;
}

export const namesIn = (value: Interface[string]): string[] => splitList(value ?? undefined);
export const isBridge = ({ type }: Interface): boolean => type === "bridge" || type === "OVSBridge";

export const PORT_KEYS = ["bridge_ports", "ovs_ports", "slaves", "ovs_bonds"];
export const portsOf = (settings: Partial<Interface>): string[] => PORT_KEYS.flatMap((key) => namesIn(settings[key]));

function install(cluster: Cluster, name: string, create: (priority: number) => Interface): void {
  for (const network of networks(cluster).values()) {
    if (network.active.has(name)) continue;
    for (const file of [network.applied, network.staged]) file?.set(name, create(file.size + 3));
    network.active.add(name);
  }
}

/** Gives every node that lacks it a working bridge without ports. */
export const addBridge = (cluster: Cluster, name: string): void => install(cluster, name, bridge);

/** Plugs a network card into every node. */
export const addNic = (cluster: Cluster, name: string): void => install(cluster, name, nic);
