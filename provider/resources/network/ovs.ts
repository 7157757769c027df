import { field, list, matching, oneOf, restricted, asciiOnly } from "../../fields";
import {
  addressing,
  autostart,
  bondName,
  freeName,
  general,
  identity,
  interfaceName,
  interfaceNames,
  someInterfaces,
  vlanTag,
} from "./fields";
import { interfaceKind } from "./interface";
import { type NodeFile, readNodeFile, words } from "./node-file";

const NEEDS_PACKAGE = "The node needs the package `openvswitch-switch`. Changes apply themselves.";

const option = matching(
  /^(?!(tag|bond_mode|lacp)=)[^\s=]+=\S+$/,
  'one "key=value" without spaces, other than tag, bond_mode and lacp, which follow from the fields',
);
const options = field(
  "ovs_options",
  list(asciiOnly(option), { separator: " ", split: /\s+/, unordered: true }),
  'Further settings for `ovs-vsctl`, such as `["vlan_mode=native-untagged"]`.',
);

const member = {
  bridge: field("ovs_bridge", interfaceName, "The `OvsBridge` that it belongs to.", {
    required: true,
    effect: "replace",
  }),
  tag: field("ovs_tag", vlanTag, "The VLAN to which it has access."),
  options,
};

/** PVE lists a bridge's bonds and internal ports among its ports, but each of those is a resource of its own. */
function splitPorts({ interfaces }: NodeFile, bridge: string): { cards: string[]; members: string[] } {
  const ports = words(interfaces.get(bridge)?.ovs_ports);
  const members = ports.filter((port) => ["OVSBond", "OVSIntPort"].includes(interfaces.get(port)?.type ?? ""));
  return { members, cards: ports.filter((port) => !members.includes(port)) };
}

export const ovsBridge = interfaceKind("OvsBridge", {
  type: "OVSBridge",
  description: `An Open vSwitch bridge on one node. ${NEEDS_PACKAGE}`,
  example: `new proxmox.network.OvsBridge("vmbr3", { node: "pve1", ports: ["eno2"] });`,
  importId: "pve1/vmbr3",
  startingValues: { autostart: "1" },
  fields: {
    ...identity(freeName("vmbr3")),
    ports: field(
      "@cards",
      interfaceNames,
      "The network cards in it (`ovs_ports`). An `OvsBond` or `OvsPort` joins by its own `bridge`, and is not listed here.",
    ),
    options,
    ...addressing,
    autostart,
    ...general,
  },
  extend: async (pve, { node, name }) => ({
    "@cards": splitPorts(await readNodeFile(pve, node, [name]), name).cards.join(" "),
  }),
  async extraParams(pve, { node, name }, { changes, after }) {
    if (!changes.some(({ key }) => key === "@cards")) return {};
    const file = await readNodeFile(pve, node, [name]);
    const cards = words(after["@cards"]);
    const joined = cards.find((card) => /^OVS(Bond|IntPort)$/.test(file.interfaces.get(card)?.type ?? ""));
    if (joined) throw new Error(`ports lists ${joined}, which joins by its own bridge field. Take it off the list.`);
    return { ovs_ports: [...cards, ...splitPorts(file, name).members].join(" ") };
  },
  checkDeletion(file, name) {
    const { members } = splitPorts(file, name);
    if (members.length === 0) return;
    throw new Error(
      `${name} still has ${members.join(", ")}, whose settings PVE would discard with it. Delete them first.`,
    );
  },
});

export const ovsBond = interfaceKind("OvsBond", {
  type: "OVSBond",
  description: `Several network cards as one uplink of an Open vSwitch bridge. ${NEEDS_PACKAGE}`,
  example: `new proxmox.network.OvsBond("bond1", { node: "pve1", bridge: "vmbr3", members: ["eno3", "eno4"] });`,
  importId: "pve1/bond1",
  fields: {
    ...identity(bondName),
    members: field("ovs_bonds", someInterfaces, "The network cards in it.", { needed: true }),
    mode: field(
      "bond_mode",
      oneOf("active-backup", "balance-slb", "lacp-balance-slb", "lacp-balance-tcp"),
      "How traffic is spread over the members.",
      { absent: "active-backup" },
    ),
    ...member,
    ...general,
  },
});

const portName = restricted(
  freeName("storage"),
  (name) => !/^(eth\d+|en.+|ib.+|(nic|if)\d+)$/.test(name),
  'a name that PVE does not take for a network card (en…, ib…, eth0, nic0, if0), such as "storage"',
);

export const ovsPort = interfaceKind("OvsPort", {
  type: "OVSIntPort",
  description: `An internal port of an Open vSwitch bridge, which gives the node an address in a VLAN. ${NEEDS_PACKAGE}`,
  example: `new proxmox.network.OvsPort("storage", { node: "pve1", bridge: "vmbr3", tag: 30, ipv4: "198.51.100.10/24" });`,
  importId: "pve1/storage",
  fields: { ...identity(portName), ...member, ...addressing, ...general },
});
