import { canonicalAddress } from "../../fields";
import { type Pve, isForbidden } from "../../pve";
import { type NodeFile, portsOf } from "./node-file";

/** The address at which the other nodes reach it. Undefined if the login may not ask. */
async function clusterAddress(pve: Pve, node: string): Promise<string | undefined> {
  try {
    const rows = await pve.getStable<{ type: string; name: string; ip?: string }[]>("/cluster/status");
    return rows.find(({ type, name }) => type === "node" && name === node)?.ip;
  } catch (error) {
    if (isForbidden(error)) return undefined;
    throw error;
  }
}

/** The interfaces that hold an address of the node's API, and all that they rest on, each with that address. */
export async function apiPath(pve: Pve, { node, interfaces }: NodeFile): Promise<Map<string, string>> {
  const own = await clusterAddress(pve, node);
  const hosts = pve.endpoints.map(({ hostname }) => hostname.replace(/^\[|\]$/g, ""));
  const addresses = [...hosts, own ?? ""].map(canonicalAddress);
  const path = new Map<string, string>();
  for (const [name, { address, address6, gateway }] of interfaces) {
    const held = [address, address6].find((candidate) => candidate && addresses.includes(canonicalAddress(candidate)));
    const likely = own === undefined && gateway ? address : undefined;
    if (held ?? likely) path.set(name, held ?? likely ?? "");
  }
  // A map's iterator also visits what is added along the way.
  for (const [name, address] of path) {
    const settings = interfaces.get(name);
    const implied = /^(.+)\.\d+$/.exec(name)?.[1];
    const physical = settings?.type === "OVSBridge" ? isUplink : () => true;
    const ports = portsOf(settings).filter((port) => physical(interfaces.get(port)?.type));
    for (const below of [...ports, settings?.["vlan-raw-device"] ?? implied, settings?.ovs_bridge]) {
      if (below && !path.has(below)) path.set(below, address);
    }
  }
  return path;
}

const isUplink = (type: string | undefined): boolean => type !== "OVSIntPort";
