import { failure } from "../core";
import { type Interface, type Interfaces, namesIn, portsOf } from "./store";

export const DOTTED_VLAN = /^(\S+)\.(\d+)$/;
const OVS_MEMBERS = ["OVSPort", "OVSIntPort", "OVSBond"];
const OVS_BOND_MODES = ["active-backup", "balance-slb", "lacp-balance-slb", "lacp-balance-tcp"];

type Rule = (all: Interfaces, name: string, settings: Interface) => void;

function checkMtu(parent: [string, Interface], child: [string, Interface]): void {
  const childMtu = Number(child[1].mtu ?? 0);
  const parentMtu = Number(parent[1].mtu ?? (parent[1].type === "bond" ? childMtu : 1500));
  if (parentMtu < childMtu) {
    throw failure(`interface '${parent[0]}' - mtu ${parentMtu} is lower than '${child[0]}' - mtu ${childMtu}`);
  }
}

const ovsBridge: Rule = (all, name, settings) => {
  for (const portName of namesIn(settings.ovs_ports)) {
    const port = all.get(portName);
    if (!port) throw failure(`OVS bridge '${name}' - unable to find port '${portName}'`);
    if (port.type === "eth") port.type = "OVSPort";
    if (!OVS_MEMBERS.includes(port.type)) throw failure(`interface '${portName}' is not defined as OVS port/bond`);
    Object.assign(port, { ovs_bridge: name, autostart: 1 });
    checkMtu([name, settings], [portName, port]);
  }
};

const bond: Rule = (all, name, settings) => {
  const isOvs = settings.type === "OVSBond";
  const [label, allowed] = isOvs ? ["OVS bond", ["eth"]] : ["bond", ["eth", "bond"]];
  const members = namesIn(isOvs ? settings.ovs_bonds : settings.slaves);
  for (const memberName of members) {
    const member = all.get(memberName);
    if (!member || !allowed.includes(member.type)) {
      const types = `('${member?.type ?? ""}' != '${allowed.join(" or ")}')`;
      throw failure(`${label} '${name}' - wrong interface type on slave '${memberName}' ${types}`);
    }
    member.autostart = 1;
    checkMtu([name, settings], [memberName, member]);
  }
  const primary = settings["bond-primary"];
  if (!isOvs && primary && members.length > 0 && !members.includes(String(primary))) {
    throw failure(`bond '${name}' - bond-primary interface is not a slave`);
  }
  if (isOvs && settings.bond_mode && !OVS_BOND_MODES.includes(String(settings.bond_mode))) {
    throw failure(`OVS does not support bond mode '${String(settings.bond_mode)}`);
  }
};

const vlan: Rule = (all, name, settings) => {
  const [, dottedParent, dottedId] = DOTTED_VLAN.exec(name) ?? [];
  const parentName = dottedParent ?? settings["vlan-raw-device"]?.toString();
  const id = dottedId ?? /^vlan(\d+)$/.exec(name)?.[1] ?? settings["vlan-id"];
  if (!parentName) throw failure("missing vlan-raw-device option");
  if (!id) throw failure("missing vlan-id option");
  if (Number(id) > 4094) throw failure(`vlan '${name}' - vlan-id ${String(id)} should be <= 4094`);
  const parent = all.get(parentName);
  if (!parent) throw failure(`vlan '${name}' - unable to find parent '${parentName}'`);
  if (!["eth", "bridge", "bond", "vlan"].includes(parent.type)) {
    const types = `('${parent.type}' != 'eth|bond|bridge|vlan' )`;
    throw failure(`vlan '${name}' - wrong interface type on parent '${parentName}' ${types}`);
  }
  checkMtu([parentName, parent], [name, settings]);
  Object.assign(settings, { "vlan-raw-device": parentName, "vlan-id": id, exists: null });
};

const bridge: Rule = (all, name, settings) => {
  for (const portName of namesIn(settings.bridge_ports)) {
    const parentName = DOTTED_VLAN.exec(portName)?.[1];
    const implied: Interface | undefined = parentName ? { type: "vlan", mtu: all.get(parentName)?.mtu } : undefined;
    const port = all.get(portName) ?? implied;
    if (!port) throw failure(`bridge '${name}' - unable to find bridge port '${portName}'`);
    if (port.method === "static" || port.method6 === "static") {
      throw failure(`iface ${portName} - ip address can't be set on interface if bridged in ${name}`);
    }
    checkMtu([portName, port], [name, settings]);
  }
};

const RULES: Partial<Record<string, Rule>> = { OVSBridge: ovsBridge, OVSBond: bond, bond, vlan, bridge };

/** Judges a whole file as PVE does when it writes one, and settles what interfaces imply about one another. */
export function applyRules(all: Interfaces): void {
  const used = new Set([...all.values()].flatMap(portsOf));
  for (const [name, { type }] of all) {
    if (OVS_MEMBERS.includes(type) && !used.has(name)) {
      all.set(name, { type: "eth", method: "manual", families: ["inet"] });
    }
  }
  for (const [name, settings] of all) RULES[settings.type]?.(all, name, settings);
}
