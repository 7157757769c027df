import { SocketAddress } from "node:net";
import {
  anyUser,
  type Call,
  type Cluster,
  defineState,
  failure,
  formats,
  formatted,
  needs,
  required,
  route,
  type Section,
} from "../core";
import { isInNetwork } from "./addresses";
import { MAY_SEE, shortId } from "./kind";
import { sdnOf } from "./store";

/** By the id of a subnet, and then by address. A gateway's entry follows from its subnet; guests get none. */
const ipamEntries = defineState(() => new Map<string, Map<string, Section>>());

const cidrOf = (id: string): string => id.split("-").slice(1).join("/");
const canonical = (address: string): string =>
  new SocketAddress({ address, family: address.includes(":") ? "ipv6" : "ipv4" }).address;

/** Stores a row of the list. */
export function loadIpamEntry(cluster: Cluster, { zone, vnet, subnet, ip, ...entry }: Section): void {
  if (entry.gateway) return;
  const id = `${String(zone)}-${String(subnet).replace("/", "-")}`;
  ipamEntries(cluster).set(id, (ipamEntries(cluster).get(id) ?? new Map<string, Section>()).set(String(ip), entry));
}

function listEntries({ cluster, caller, params }: Call): Section[] {
  if (params.ipam !== "pve") throw failure("Currently only PVE IPAM is supported!");
  const { subnets, zones } = sdnOf(cluster).running;
  return [...subnets].flatMap(([id, { vnet, gateway }]) => {
    const [zone = ""] = id.split("-");
    const isListed = zones.get(zone)?.ipam === "pve" && zones.get(zone)?.dhcp;
    if (!isListed || !caller.hasAny(`/sdn/zones/${zone}/${String(vnet)}`, ...MAY_SEE)) return [];
    const own: [string, Section][] = gateway ? [[canonical(String(gateway)), { gateway: 1 }]] : [];
    return [...own, ...(ipamEntries(cluster).get(id) ?? [])].map(([ip, entry]) => ({
      ...entry,
      ip,
      zone,
      vnet,
      subnet: cidrOf(id),
    }));
  });
}

/** Without an IPAM in the zone, PVE stores nothing and answers as if it had. */
function editing(edit: (entries: Map<string, Section>, ip: string, call: Call, gateway?: string) => void) {
  return (call: Call): Promise<void> =>
    call.cluster.locks.cfs("file-sdn_pve-ipam-state_json", () => {
      const { cluster, params } = call;
      const ip = canonical(String(params.ip));
      const { running, staged } = sdnOf(cluster);
      const [id, subnet] =
        [...running.subnets].find(([key, { vnet }]) => vnet === params.vnet && isInNetwork(ip, cidrOf(key))) ?? [];
      if (id === undefined) throw failure(`can't find any subnet for ip ${ip}`);
      if (staged.zones.get(id.split("-")[0] ?? "")?.ipam !== "pve") return;
      const entries = ipamEntries(cluster).get(id) ?? new Map<string, Section>();
      edit(entries, ip, call, subnet?.gateway?.toString());
      ipamEntries(cluster).set(id, entries);
    });
}

export function refuseSubnetInUse(cluster: Cluster, id: string): void {
  if (ipamEntries(cluster).get(id)?.size) throw failure(`cannot delete subnet '${cidrOf(id)}', not empty`);
}

const mapping = {
  params: {
    vnet: shortId,
    zone: required(shortId),
    mac: formatted(formats.macAddress),
    ip: required(formatted(formats.ip)),
  },
  allow: needs("/sdn/zones/{zone}/{vnet}", "SDN.Allocate"),
};

export const ipamRoutes = [
  route("GET /cluster/sdn/ipams/{ipam}/status", { allow: anyUser, daemon: true }, listEntries),
  route(
    "POST /cluster/sdn/vnets/{vnet}/ips",
    mapping,
    editing((entries, ip, { params }, gateway) => {
      if (entries.has(ip) || (gateway && canonical(gateway) === ip)) throw failure(`IP '${ip}' already exist`);
      entries.set(ip, { mac: params.mac });
    }),
  ),
  route(
    "DELETE /cluster/sdn/vnets/{vnet}/ips",
    mapping,
    // The MAC is not compared.
    editing((entries, ip) => {
      if (!entries.delete(ip)) throw failure(`IP '${ip}' does not exist in IPAM DB`);
    }),
  ),
];
