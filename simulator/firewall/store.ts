import { type Call, type Cluster, defineState, failure, needs, type Permission, type Values } from "../core";
import { sdnOf } from "../sdn/store";

export type Rule = Record<string, string | number>;

export interface Alias {
  name: string;
  cidr: string;
  comment?: string;
}

export interface IpSetEntry {
  cidr: string;
  nomatch?: number;
  comment?: string;
}

/** A security group or an IP set. */
export interface Section<T> {
  comment?: string;
  items: T[];
}

/** One `.fw` file. Its maps are keyed in lower case, whatever was sent. */
export interface FirewallFile {
  options: Values;
  rules: Rule[];
  aliases: Map<string, Alias>;
  ipSets: Map<string, Section<IpSetEntry>>;
  groups: Map<string, Section<Rule>>;
}

export const emptyFile = (): FirewallFile => ({
  options: {},
  rules: [],
  aliases: new Map(),
  ipSets: new Map(),
  groups: new Map(),
});

/** The files that exist, by the name of their lock: `cluster`, `host-pve1`, `vm-100`, `vnet-web`. */
export const firewallFiles = defineState(() => new Map<string, FirewallFile>());

export const clusterFile = (cluster: Cluster): FirewallFile => firewallFiles(cluster).get("cluster") ?? emptyFile();

/** What a firewall belongs to. */
export interface Level {
  env: "cluster" | "host" | "vm" | "ct" | "vnet";
  path: `/${string}`;
  fileName: (params: Values) => string;
  mayRead: Permission;
  mayWrite: Permission;
}

export const CLUSTER: Level = {
  env: "cluster",
  path: "/cluster/firewall",
  fileName: () => "cluster",
  mayRead: needs("/", "Sys.Audit"),
  mayWrite: needs("/", "Sys.Modify"),
};

export const HOST: Level = {
  env: "host",
  path: "/nodes/{node}/firewall",
  fileName: ({ node }) => `host-${String(node)}`,
  mayRead: needs("/nodes/{node}", "Sys.Audit"),
  mayWrite: needs("/nodes/{node}", "Sys.Modify"),
};

/** PVE never asks whether the guest exists, or is of this type. */
const guestLevel = (env: "vm" | "ct", type: string): Level => ({
  env,
  path: `/nodes/{node}/${type}/{vmid}/firewall`,
  fileName: ({ vmid }) => `vm-${String(vmid)}`,
  mayRead: needs("/vms/{vmid}", "VM.Audit"),
  mayWrite: needs("/vms/{vmid}", "VM.Config.Network"),
});

export const GUESTS = [guestLevel("vm", "qemu"), guestLevel("ct", "lxc")];

/** PVE looks the vnet up among the applied ones. Its file stays when it is deleted. */
const onVnet =
  (...privileges: string[]): Permission =>
  ({ cluster, caller, params }) => {
    const name = String(params.vnet);
    const vnet = sdnOf(cluster).running.vnets.get(name);
    if (!vnet) throw failure("invalid vnet specified at /usr/share/perl5/PVE/API2/Firewall/Helpers.pm line 54.");
    caller.requireAny(`/sdn/zones/${String(vnet.zone)}/${name}`, ...privileges);
  };

export const VNET: Level = {
  env: "vnet",
  path: "/cluster/sdn/vnets/{vnet}/firewall",
  fileName: ({ vnet }) => `vnet-${String(vnet)}`,
  mayRead: onVnet("SDN.Audit", "SDN.Allocate"),
  mayWrite: onVnet("SDN.Allocate"),
};

/** The file of a request, with what its rules may refer to. */
export interface View {
  file: FirewallFile;
  datacenter: FirewallFile;
  exists: boolean;
}

export function viewOf(level: Level, { cluster, params }: Call): View {
  const stored = firewallFiles(cluster).get(level.fileName(params));
  const file = stored ?? emptyFile();
  return { file, datacenter: level === CLUSTER ? file : clusterFile(cluster), exists: Boolean(stored) };
}

/** Changes a file under its lock. `change` must refuse before it alters anything. */
export function edit(level: Level, call: Call, change: (view: View) => void): Promise<null> {
  const name = level.fileName(call.params);
  return call.cluster.locks.cfs(`firewall-${name}`, () => {
    const view = viewOf(level, call);
    change(view);
    firewallFiles(call.cluster).set(name, view.file);
    return null;
  });
}

/** What is left of a comment after PVE has written it at the end of a line and read it back. */
export function storedComment(comment: unknown): string | undefined {
  const kept = typeof comment === "string" ? comment.split("\n")[0]?.replace(/^[ \t\r]+|[ \t\r]+$/g, "") : "";
  if (!kept || kept === "0") return undefined;
  // It trims bytes, so the second byte of a final "à" goes as if it were a no-break space.
  const bytes = Buffer.from(kept);
  return bytes.at(-1) === 0xa0 ? bytes.subarray(0, -1).toString() : kept;
}
