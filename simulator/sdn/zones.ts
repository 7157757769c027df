import { randomBytes } from "node:crypto";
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
  needs,
  oneOf,
  required,
  type Section,
  splitList,
  text,
} from "../core";
import { sdnRoutes, shortId, stagedStore } from "./kind";
import { dnsServersOf, ipamsOf } from "./services";
import { sdnOf } from "./store";

const bridged = { bridge: required(text()), "bridge-disable-mac-learning": flag() };
const tunnelled = { "vxlan-port": int(1, 65536) };
const routeTarget = formats.matching(/^\d+:\d+$/, "Invalid bgp route target '%s'");

function checkServices(zone: Section, { cluster, params }: Call, previous?: Section): void {
  const hasSubnets = [...sdnOf(cluster).staged.subnets.keys()].some((id) => id.startsWith(`${String(zone.zone)}-`));
  if (previous && previous.ipam !== zone.ipam && hasSubnets) {
    throw badParams({ ipam: "can't change ipam if a subnet is already defined in this zone" });
  }
  for (const key of ["dns", "reversedns"]) {
    const server = params[key]?.toString();
    if (server && !dnsServersOf(cluster).has(server)) throw badParams({ [key]: `${server} don't exist` });
  }
  // PVE looks at the request, not at the zone.
  if (params.dnszone && !params.dns) throw badParams({ dnszone: "missing dns server" });
  const ipam = params.ipam?.toString();
  if (ipam && !ipamsOf(cluster).has(ipam)) throw badParams({ ipam: `${ipam} not existing` });
}

function checkEvpn(zone: Section, { cluster }: Call): void {
  const { controllers, zones } = sdnOf(cluster).staged;
  const name = String(zone.controller);
  if (!controllers.has(name)) throw failure(`controller ${name} don't exist`);
  if (controllers.get(name)?.type !== "evpn") throw failure(`${name} is not a evpn controller type`);
  for (const [id, other] of zones) {
    if (id !== zone.zone && other["vrf-vxlan"] === zone["vrf-vxlan"]) {
      throw failure(`vrf-vxlan ${String(zone["vrf-vxlan"])} is already declared in ${id}`);
    }
  }
  zone.mac ??= `BC:24:11${randomBytes(3).toString("hex").toUpperCase().replace(/../g, ":$&")}`;
}

function checkVxlan({ peers, fabric }: Section, { cluster }: Call): void {
  if (Boolean(peers) !== Boolean(fabric)) return;
  if (cluster.pve === 8) throw failure("missing value for required option 'peers'");
  const problem = "must have exactly one of peers / fabric defined";
  throw badParams({ fabric: problem, peers: problem });
}

export const zoneRoutes = sdnRoutes({
  path: "/cluster/sdn/zones",
  idName: "zone",
  id: shortId,
  staged: true,
  store: stagedStore("zones", "zone"),
  fields: {
    nodes: list(formats.nodeName),
    mtu: int(),
    ...each("ipam dns reversedns", text()),
    dnszone: formatted(formats.dnsName),
  },
  types: {
    simple: { dhcp: oneOf("dnsmasq") },
    vlan: bridged,
    qinq: { ...bridged, tag: required(int(0)), "vlan-protocol": oneOf("802.1q 802.1ad") },
    vxlan: { ...tunnelled, peers: list(formats.ip), fabric: text({ only: 9 }) },
    evpn: {
      ...tunnelled,
      controller: required(text()),
      "vrf-vxlan": required(int(1, 16_777_215)),
      exitnodes: list(formats.nodeName),
      "exitnodes-primary": formatted(formats.nodeName),
      ...each("exitnodes-local-routing advertise-subnets disable-arp-nd-suppression", flag()),
      "bridge-disable-mac-learning": flag(),
      "rt-import": list(routeTarget),
      mac: formatted(formats.macAddress),
    },
  },
  allowRead: needs("/sdn/zones/{zone}", "SDN.Allocate"),
  allowWrite: needs("/sdn/zones/{zone}", "SDN.Allocate"),
  allow: { create: needs("/sdn/zones", "SDN.Allocate") },
  beforeSave: (zone, call, previous) => {
    for (const key of ["nodes", "exitnodes"]) {
      const nodes = [...new Set(splitList(zone[key]))].sort();
      if (nodes.length > 0) zone[key] = nodes.join(",");
    }
    checkServices(zone, call, previous);
    if (zone.type === "vxlan") checkVxlan(zone, call);
    if (zone.type === "evpn") checkEvpn(zone, call);
  },
  beforeDelete: ({ zone }, { cluster }) => {
    const user = [...sdnOf(cluster).staged.vnets.values()].find((vnet) => vnet.zone === zone);
    const place = "at /usr/share/perl5/PVE/Network/SDN/Zones/Plugin.pm line 149.";
    if (user) throw failure(`zone ${String(zone)} is used by vnet ${String(user.vnet)} ${place}`);
  },
});
