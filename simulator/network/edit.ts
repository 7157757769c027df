import {
  badParams,
  type Call,
  each,
  failure,
  flag,
  formats,
  formatted,
  int,
  list,
  oneOf,
  required,
  splitList,
  text,
  type Values,
} from "../core";
import { isInNetwork } from "../sdn/addresses";
import { rewrite } from "./rewrite";
import { type Interface, type Interfaces, namesIn, networkOf, PORT_KEYS, portsOf } from "./store";

export const TYPES = "bridge bond eth alias vlan fabric OVSBridge OVSBond OVSPort OVSIntPort vnet";
const BOND_MODES =
  "balance-rr active-backup balance-xor broadcast 802.3ad balance-tlb balance-alb " +
  "balance-slb lacp-balance-slb lacp-balance-tcp";

function vlanRange(range: string): string | undefined {
  if (!/^\d+(-\d+)?$/.test(range)) return `invalid VLAN configuration '${range}'`;
  const [first = 0, last] = range.split("-").map(Number);
  const outside = [first, last ?? first].find((tag) => tag < 2 || tag > 4094);
  if (outside !== undefined) return `invalid VLAN tag '${outside}'`;
  return last !== undefined && first >= last ? `VLAN range must go from lower to higher tag '${range}'` : undefined;
}

export const interfaceParams = {
  iface: required(formatted(formats.interfaceName, { maxLength: 20 })),
  type: required(oneOf(`${TYPES} unknown`)),
  ...each("comments comments6", text()),
  ...each("autostart bridge_vlan_aware", flag()),
  ...each(PORT_KEYS.join(" "), list(formats.interfaceName)),
  ...each("ovs_bridge bond-primary vlan-raw-device", formatted(formats.interfaceName)),
  ...each("ovs_tag vlan-id", int(1, 4094)),
  bridge_vids: list(vlanRange),
  ovs_options: text({ maxLength: 1024 }),
  bond_mode: oneOf(BOND_MODES),
  bond_xmit_hash_policy: oneOf("layer2 layer2+3 layer3+4"),
  mtu: int(1280, 65520),
  cidr: formatted(formats.cidrV4),
  gateway: formatted(formats.ipv4),
  address: formatted(formats.ipv4, { requires: "netmask" }),
  netmask: text({ requires: "address", pattern: /[\d.]+/ }),
  cidr6: formatted(formats.cidrV6),
  gateway6: formatted(formats.ipv6),
  address6: formatted(formats.ipv6, { requires: "netmask6" }),
  netmask6: int(0, 128, { requires: "address6" }),
};

export function findInterface(all: Interfaces, name: string): Interface {
  const settings = all.get(name);
  if (!settings) throw badParams({ iface: "interface does not exist" });
  return settings;
}

function refuseClashes(all: Interfaces, name: string, sent: Values): void {
  for (const [otherName, other] of all) {
    if (otherName === name) continue;
    const where = `on interface '${otherName}'.`;
    if (sent.gateway && other.gateway) throw badParams({ gateway: `Default gateway already exists ${where}` });
    if (sent.gateway6 && other.gateway6) throw badParams({ gateway6: `Default ipv6 gateway already exists ${where}` });
    for (const key of PORT_KEYS) {
      const taken = splitList(sent[key]).find((port) => portsOf(other).includes(port));
      if (taken) throw badParams({ [key]: `${taken} is already used ${where}` });
    }
  }
}

/** The first range that holds an address gives its type. Those without a name are a host's to use. */
const IPV6_TYPES: [range: string, type?: string][] = [
  ["2001:2::/48", "BMWG"],
  ["2001:db8::/32", "DOCUMENTATION"],
  ["2001::/32", "TEREDO"],
  ["2001:10::/28", "ORCHID"],
  ["2002::/16", "6TO4"],
  ["2000::/3"],
  ["fc00::/7"],
  ["fe80::/10"],
  ["ff00::/8", "MULTICAST"],
  ["::/0", "RESERVED"],
];

function checkHostAddress6(address: string): void {
  const [, type] = IPV6_TYPES.find(([range]) => isInNetwork(address, range)) ?? [];
  if (type) throw badParams({ address: `${address} with type '${type}', cannot be used as host IPv6 address.` });
}

/** The families and methods follow from this request alone, whatever the interface had before. */
function sentSettings(all: Interfaces, name: string, params: Values): Interface {
  const { node, iface, delete: deleted, ...sent } = params;
  refuseClashes(all, name, sent);
  const families: string[] = [];
  for (const suffix of ["", "6"]) {
    const [address, netmask, cidr] = [`address${suffix}`, `netmask${suffix}`, `cidr${suffix}`] as const;
    if (sent[cidr] && sent[address]) throw badParams({ [address]: `${address} conflicts with ${cidr}` });
    if (sent[cidr]) [sent[address], sent[netmask]] = String(sent[cidr]).split("/");
    if (sent[address]) families.push(`inet${suffix}`);
    sent[`method${suffix}`] = sent[address] ? "static" : "manual";
  }
  if (sent.address6) checkHostAddress6(String(sent.address6));
  return { ...sent, type: String(sent.type), families: families.length > 0 ? families : ["inet"] };
}

const joinsItsBridge = ({ type }: Interface): boolean => type === "OVSIntPort" || type === "OVSBond";

function stage(call: Call, edit: (all: Interfaces, name: string) => void): Promise<void> {
  const network = networkOf(call.cluster, call.node);
  return call.cluster.locks.flock(call.node, "/etc/network/.pve-interfaces.lock", {}, () => {
    const all = structuredClone(network.staged ?? network.applied);
    edit(all, String(call.params.iface));
    network.staged = rewrite(all);
  });
}

export const createInterface = (call: Call): Promise<void> =>
  stage(call, (all, name) => {
    if (all.has(name)) throw badParams({ iface: "interface already exists" });
    const settings = sentSettings(all, name, call.params);
    if (settings.type.startsWith("OVS") && !networkOf(call.cluster, call.node).hasOpenVswitch) {
      throw failure("Open VSwitch is not installed (need package 'openvswitch-switch')");
    }
    if (joinsItsBridge(settings)) {
      const bridgeName = settings.ovs_bridge?.toString();
      if (!bridgeName) throw badParams({ ovs_bridge: "parameter is required" });
      const bridge = all.get(bridgeName);
      if (!bridge) throw badParams({ ovs_bridge: `bridge '${bridgeName}' does not exist` });
      if (bridge.type !== "OVSBridge") throw badParams({ ovs_bridge: `interface '${bridgeName}' is no OVS bridge` });
      bridge.ovs_ports = [...new Set([...namesIn(bridge.ovs_ports), name])].join(" ");
    }
    all.set(name, settings);
  });

export const updateInterface = (call: Call): Promise<void> =>
  stage(call, (all, name) => {
    const settings = findInterface(all, name);
    for (const key of splitList(call.params.delete)) {
      delete settings[key];
      if (/^cidr6?$/.test(key)) delete settings[key.replace("cidr", "address")];
    }
    Object.assign(settings, sentSettings(all, name, call.params));
  });

export const deleteInterface = (call: Call): Promise<void> =>
  stage(call, (all, name) => {
    const settings = findInterface(all, name);
    const bridge = joinsItsBridge(settings) ? all.get(String(settings.ovs_bridge)) : undefined;
    const otherPorts = namesIn(bridge?.ovs_ports).filter((port) => port !== name);
    if (bridge) bridge.ovs_ports = otherPorts.join(" ");
    all.delete(name);
  });
