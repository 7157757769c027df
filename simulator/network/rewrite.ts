import { applyRules } from "./rules";
import { type Interface, type Interfaces, namesIn } from "./store";

const TYPE_ORDER: Partial<Record<string, number>> = {
  eth: 2,
  OVSPort: 2,
  OVSIntPort: 3,
  OVSBond: 4,
  bond: 4,
  bridge: 5,
  OVSBridge: 5,
  vlan: 6,
};

function rank(all: Interfaces, name: string): number {
  const [root = name, ...children] = name.split(/[.:]/);
  const typeOrder = TYPE_ORDER[all.get(root)?.type ?? ""] ?? 7;
  return typeOrder * 100_000 + children.length + Number(all.get(name)?.priority ?? 50_000);
}

function prefixLength(netmask: string): string {
  if (!netmask.includes(".")) return netmask;
  const bits = netmask.split(".").map((octet) => Number(octet).toString(2));
  return String(bits.join("").replaceAll("0", "").length);
}

/** A family that the interface does not list gets no stanza, and so loses its address and gateway. */
function keepListedFamilies(settings: Interface): void {
  for (const suffix of ["", "6"]) {
    if (!namesIn(settings.families).includes(`inet${suffix}`)) {
      for (const key of ["address", "gateway", "comments"]) {
        if (key + suffix !== "comments") delete settings[key + suffix];
      }
    }
    const address = settings[`address${suffix}`]?.toString();
    const netmask = address && prefixLength(String(settings[`netmask${suffix}`]));
    settings[`netmask${suffix}`] = netmask;
    settings[`cidr${suffix}`] = address && `${address}/${netmask}`;
    settings[`method${suffix}`] ??= "manual";
  }
}

const sorted = (names: Interface[string]): string => [...new Set(namesIn(names))].sort().join(" ");
const commentLines = (comments: Interface[string]): string =>
  comments
    ? `${String(comments)
        .trimEnd()
        .replace(/[ \t]+$/gm, "")}\n`
    : "";

function fillIn(name: string, settings: Interface): void {
  if (settings.type === "bridge") {
    // PVE asks whether the key is there, so a 0 turns it on as well.
    const aware = settings.bridge_vlan_aware !== undefined;
    settings.bridge_vlan_aware = aware ? 1 : undefined;
    settings.bridge_vids = aware ? namesIn(settings.bridge_vids).join(" ") || "2-4094" : undefined;
    Object.assign(settings, { bridge_ports: sorted(settings.bridge_ports), bridge_stp: "off", bridge_fd: "0" });
  }
  if (settings.type === "bond") {
    const mode = String(settings.bond_mode ?? "balance-rr");
    Object.assign(settings, { slaves: sorted(settings.slaves), bond_miimon: "100", bond_mode: mode });
    if (!["balance-xor", "802.3ad"].includes(mode)) delete settings.bond_xmit_hash_policy;
    if (mode !== "active-backup") delete settings["bond-primary"];
  }
  if (settings.type.startsWith("OVS")) settings.ovs_type = settings.type;
  if (settings.type === "OVSBond") settings.bond_mode ??= "active-backup";
  if (/bond$/i.test(settings.type) && !/^bond\d+$/.test(name)) settings.type = "unknown";
}

function reread(name: string, settings: Interface, priority: number): Interface {
  keepListedFamilies(settings);
  fillIn(name, settings);
  settings.comments = commentLines(settings.comments) + commentLines(settings.comments6);
  delete settings.comments6;
  for (const key of ["mtu", "vlan-id", "ovs_tag"]) settings[key] = settings[key]?.toString();
  const kept = Object.entries(settings).filter(
    ([key, value]) => value || value === null || (value === "" && ["bridge_ports", "slaves"].includes(key)),
  );
  return { ...Object.fromEntries(kept), type: settings.type, priority };
}

/** What PVE reads back once it has written these interfaces to a file. Changes its argument. */
export function rewrite(all: Interfaces): Interfaces {
  applyRules(all);
  const ordered = [...all].sort(([a], [b]) => rank(all, a) - rank(all, b) || a.localeCompare(b));
  return new Map(ordered.map(([name, settings], index) => [name, reread(name, settings, index + 3)]));
}
