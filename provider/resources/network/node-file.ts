import { type Config, toConfig } from "../../fields";
import { type Pve, url } from "../../pve";

/** A node's interfaces as they are staged, and the diff from what is applied, if there is one. */
export interface NodeFile {
  readonly node: string;
  readonly interfaces: ReadonlyMap<string, Config>;
  readonly changes?: string;
  /** PVE's list had no bridge. It leaves out those on which the login has neither SDN.Audit nor SDN.Use. */
  readonly listsNoBridge: boolean;
}

const SHOWN_LINES = 40;

/** A bridge that the list hides can still be read by its name: one of `names`, or one that another interface gives. */
export async function readNodeFile(pve: Pve, node: string, names: readonly string[] = []): Promise<NodeFile> {
  const { data, changes } = await pve.getEnvelope<{ data: { iface: string }[]; changes?: string }>(
    url`/nodes/${node}/network`,
  );
  const interfaces = new Map(data.map((row) => [row.iface, toConfig(row)]));
  const listed = [...interfaces.values()];
  const mentioned = listed.flatMap((settings) => settings.ovs_bridge ?? settings["vlan-raw-device"] ?? []);
  for (const name of new Set([...names, ...mentioned].filter((one) => !interfaces.has(one)))) {
    const hidden = await pve.getIfExists<object>(url`/nodes/${node}/network/${name}`);
    if (hidden) interfaces.set(name, toConfig(hidden));
  }
  const listsNoBridge = !listed.some(({ type }) => type === "bridge" || type === "OVSBridge");
  return { node, interfaces, listsNoBridge, changes: changes || undefined };
}

export const words = (raw: string | undefined): string[] => raw?.split(/[\s,;]+/).filter(Boolean) ?? [];

export const PORT_KEYS = ["bridge_ports", "slaves", "ovs_ports", "ovs_bonds"];
export const portsOf = (settings: Config | undefined): string[] => PORT_KEYS.flatMap((key) => words(settings?.[key]));

export const indented = (lines: readonly string[]): string => lines.map((line) => `  ${line}`).join("\n");

/** The staged diff, without its file names and the banner that PVE's first write adds. */
export function showChanges({ changes = "" }: NodeFile): string {
  const lines = changes.split("\n").filter((line) => !/^(---|\+\+\+|@@|\+#( |$)|.?\s*$)/.test(line));
  const more = lines.length > SHOWN_LINES ? [`… and ${lines.length - SHOWN_LINES} more lines`] : [];
  return indented([...lines.slice(0, SHOWN_LINES), ...more]);
}

export const whereToSettle = (node: string): string => `Apply or revert them in PVE (${node} > System > Network)`;

export const describeStaged = (file: NodeFile): string =>
  `${file.node} has staged network changes that this run did not make, and a reload would apply them too:\n` +
  `${showChanges(file)}\n${whereToSettle(file.node)}, then run "pulumi up" again.`;

/** What a person sets. The rest, such as a bond member's `autostart`, PVE may rewrite by itself. */
const TELLING_KEYS = ["type", "cidr", "cidr6", "gateway", "gateway6", "mtu", "comments", "bridge_vlan_aware"].concat(
  ["vlan-id", "vlan-raw-device", "ovs_tag"],
  PORT_KEYS,
);

/** The interfaces that differ between two reads, and that edits to `ours` do not explain. */
export function editedByOthers(before: NodeFile, after: NodeFile, ours: readonly string[]): string[] {
  const related = [before, after].flatMap(({ interfaces }) =>
    ours.flatMap((name) => [name, interfaces.get(name)?.ovs_bridge, ...portsOf(interfaces.get(name))]),
  );
  const differs = (name: string): boolean =>
    TELLING_KEYS.some((key) => before.interfaces.get(name)?.[key] !== after.interfaces.get(name)?.[key]);
  const names = new Set([...before.interfaces.keys(), ...after.interfaces.keys()]);
  // Of a hidden bridge, the diff shows at least whether it comes or goes.
  const [added, deleted] = [marked(after, "+", "iface"), marked(after, "-", "iface")];
  const hidden = [...added, ...deleted].filter(
    (name) => name !== "lo" && !names.has(name) && added.includes(name) !== deleted.includes(name),
  );
  return [...new Set([...[...names].filter(differs), ...hidden])].filter((name) => !related.includes(name));
}

/** PVE reads one address of each family for an interface, and any write to the file loses the others. */
export function unseenLosses(before: NodeFile, after: NodeFile): string[] {
  const known = [...before.interfaces.values()].flatMap(({ address, address6 }) => [address, address6]);
  const added = marked(after, "+", "address");
  return marked(after, "-", "address").filter((address) => !known.includes(address) && !added.includes(address));
}

/** The word after a keyword, on each line that the staged diff adds or deletes. */
function marked({ changes = "" }: NodeFile, mark: "+" | "-", keyword: string): string[] {
  return [...changes.matchAll(/^([+-])\s*(\w+)\s+([^\s/]+)/gm)].flatMap(([, sign, key, word = ""]) =>
    sign === mark && key === keyword ? word : [],
  );
}
