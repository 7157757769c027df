import { field, flagAs, list, matching, oneOf, restricted, text } from "../../fields";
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
import { words } from "./node-file";

const startingValues = { autostart: "1" };

function isVlanRange(range: string): boolean {
  const [first = 0, last] = range.split("-").map(Number);
  return /^\d+(-\d+)?$/.test(range) && first >= 2 && (last ?? first) <= 4094 && (last === undefined || first < last);
}

const vlanRange = restricted(text, isVlanRange, 'a tag from 2 to 4094, or a rising range such as "100-199"');

export const bridge = interfaceKind("Bridge", {
  type: "bridge",
  description: "A Linux bridge on one node, to which guests can be connected. Changes apply themselves.",
  example: `new proxmox.network.Bridge("vmbr2", { node: "pve1", ports: ["eno2"], vlanAware: true });`,
  importId: "pve1/vmbr2",
  startingValues,
  fields: {
    ...identity(freeName("vmbr2")),
    ports: field(
      "bridge_ports",
      interfaceNames,
      "The interfaces that it joins. Without any, it is internal to the node.",
    ),
    // PVE takes a 0 for "on" too, so "off" must be written by deleting the key.
    vlanAware: field("bridge_vlan_aware", flagAs("1", ""), "Whether it filters by VLAN tag.", { absent: false }),
    vlans: field(
      "bridge_vids",
      list(vlanRange, { separator: " ", unordered: true }),
      'The tags that its ports carry when it is `vlanAware`: `["10", "100-199"]`.',
      { absent: ["2-4094"] },
    ),
    ...addressing,
    autostart,
    ...general,
  },
  review({ plan, isStated, isUnknown, refuse }) {
    if (isStated("vlans") && !plan.target.bridge_vlan_aware && !isUnknown("vlanAware")) {
      refuse("vlans", "needs vlanAware: true, or PVE ignores it.");
    }
  },
});

export const bond = interfaceKind("Bond", {
  type: "bond",
  description: "Several network cards of one node acting as one link. Changes apply themselves.",
  example: `new proxmox.network.Bond("bond0", { node: "pve1", members: ["eno2", "eno3"], mode: "802.3ad" });`,
  importId: "pve1/bond0",
  startingValues,
  fields: {
    ...identity(bondName),
    members: field("slaves", someInterfaces, "The network cards in it.", { needed: true }),
    mode: field(
      "bond_mode",
      oneOf("balance-rr", "active-backup", "balance-xor", "broadcast", "802.3ad", "balance-tlb", "balance-alb"),
      "How traffic is spread over the members. `802.3ad` is LACP.",
      { absent: "balance-rr" },
    ),
    primary: field("bond-primary", interfaceName, "The member that `active-backup` prefers."),
    hashPolicy: field(
      "bond_xmit_hash_policy",
      oneOf("layer2", "layer2+3", "layer3+4"),
      "Which headers choose the member, under `802.3ad` and `balance-xor`.",
    ),
    ...addressing,
    autostart,
    ...general,
  },
  review({ plan, isStated, isUnknown, refuse }) {
    const { bond_mode: mode = "balance-rr", slaves, "bond-primary": primary } = plan.target;
    if (isUnknown("mode")) return;
    if (isStated("primary") && mode !== "active-backup") refuse("primary", 'needs mode "active-backup".');
    if (isStated("hashPolicy") && !["802.3ad", "balance-xor"].includes(mode)) {
      refuse("hashPolicy", 'needs mode "802.3ad" or "balance-xor".');
    }
    if (primary && !isUnknown("members") && !words(slaves).includes(primary)) {
      refuse("primary", `is ${primary}, which is not among the members.`);
    }
  },
});

const vlanName = matching(
  /^(?!bond\d+$)(?=.{2,15}$)[a-z][a-z0-9_]+(\.\d+)?$/i,
  'a name of at most 15 characters, such as "bond0.20", "vlan20" or "storage"',
);

export const vlan = interfaceKind("Vlan", {
  type: "vlan",
  description: "One VLAN of a network card, bond or bridge, as an interface of its own. Changes apply themselves.",
  example: `new proxmox.network.Vlan("vmbr0.20", { node: "pve1", ipv4: "198.51.100.10/24" });`,
  importId: "pve1/vmbr0.20",
  startingValues,
  fields: {
    ...identity(vlanName),
    parent: field("vlan-raw-device", interfaceName, "The interface beneath. A name such as `bond0.20` implies it.", {
      effect: "replace",
    }),
    tag: field("vlan-id", vlanTag, "The VLAN tag. A name such as `bond0.20` or `vlan20` implies it.", {
      effect: "replace",
    }),
    ...addressing,
    autostart,
    ...general,
  },
  validate({ inputs: { name, parent, tag }, isStated, refuse }) {
    if (name === undefined) return;
    const [, impliedParent, impliedTag] = /^(?:(.+)\.|vlan)(\d+)$/.exec(name) ?? [];
    const example = 'or use a name such as "bond0.20"';
    if (!impliedParent && !isStated("parent")) refuse("parent", `is required: set it, ${example}.`);
    if (!impliedTag && !isStated("tag")) refuse("tag", `is required: set it, ${example}.`);
    if (impliedParent && parent !== undefined && parent !== impliedParent) {
      refuse("parent", `is ${parent}, but the name ${name} implies ${impliedParent}. Change one of them.`);
    }
    if (impliedTag && tag !== undefined && tag !== Number(impliedTag)) {
      refuse("tag", `is ${tag}, but the name ${name} implies ${impliedTag}. Change one of them.`);
    }
    if (impliedTag && vlanTag.problem?.(Number(impliedTag))) refuse("name", "must hold a VLAN tag from 1 to 4094.");
  },
});
