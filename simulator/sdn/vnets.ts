import {
  anyUser,
  type ApiError,
  badParams,
  type Call,
  type Cluster,
  failure,
  flag,
  int,
  needs,
  oneOf,
  required,
  type Route,
  type Section,
  text,
} from "../core";
import { MAY_SEE, sdnRoutes, shortId, stagedStore } from "./kind";
import { bridgeAclPath, sdnOf } from "./store";

const missing = (id: string): ApiError => failure(`sdn vnet '${id}' does not exist`);

/** The path of a vnet's privileges holds its zone, so PVE looks the vnet up before anything else, even for root. */
export function guardedByVnet(route: Route): Route {
  if (!route.path.includes("{vnet}")) return route;
  const handle = (call: Call): unknown => {
    const id = String(call.params.vnet);
    if (!sdnOf(call.cluster).staged.vnets.has(id)) throw missing(id);
    call.caller.requireAny(bridgeAclPath(call.cluster, id), ...(route.method === "GET" ? MAY_SEE : ["SDN.Allocate"]));
    return route.handle(call);
  };
  return { ...route, handle };
}

const hasSubnets = (cluster: Cluster, { vnet }: Section): boolean =>
  [...sdnOf(cluster).staged.subnets.values()].some((subnet) => subnet.vnet === vnet);

const isTunnelled = (zone: Section | undefined): boolean => zone?.type === "vxlan" || zone?.type === "evpn";

function tagProblem(vnet: Section, zone: Section, cluster: Cluster): string | undefined {
  const { vnets, zones } = sdnOf(cluster).staged;
  const tag = vnet.tag === undefined ? undefined : Number(vnet.tag);
  if (zone.type === "simple") return tag === undefined ? undefined : "vlan tag is not allowed on simple zone";
  if (tag === undefined && zone.type !== "qinq") return `missing ${isTunnelled(zone) ? "vxlan" : "vlan"} tag`;
  if (!isTunnelled(zone) && (tag ?? 0) > 4096) return "vlan tag max value is 4096";
  for (const [id, other] of vnets) {
    if (id === vnet.vnet || other.tag !== tag) continue;
    const otherZone = String(other.zone);
    if (isTunnelled(zone) && isTunnelled(zones.get(otherZone))) {
      return `vxlan tag ${tag} already exist in vnet ${id} in zone ${otherZone} `;
    }
    if (otherZone !== vnet.zone) continue;
    if (zone.type === "vlan") return `tag ${tag} already exist in vnet ${id}`;
    return `${tag ? `tag ${tag} already exist` : "tag-less vnet already exists"} in zone ${otherZone} vnet ${id}`;
  }
  return undefined;
}

function checkVnet(vnet: Section, { cluster }: Call, previous?: Section): void {
  vnet.type = "vnet";
  if (previous && previous.zone !== vnet.zone && hasSubnets(cluster, vnet)) {
    throw badParams({ zone: "can't change zone if subnets exist" });
  }
  const zone = sdnOf(cluster).staged.zones.get(String(vnet.zone));
  if (!zone) throw failure("cannot lookup undefined type! at /usr/share/perl5/PVE/API2/Network/SDN/Vnets.pm line 326.");
  const tag = tagProblem(vnet, zone, cluster);
  if (tag) throw badParams({ tag });
  if (!vnet.vlanaware) return;
  if (zone.type === "evpn") throw badParams({ "vlan-aware": "vlan-aware option can't be enabled with evpn" });
  if (hasSubnets(cluster, vnet)) throw badParams({ vlanaware: "vlanaware vnet is not compatible with subnets" });
}

export const vnetRoutes = sdnRoutes({
  path: "/cluster/sdn/vnets",
  idName: "vnet",
  id: shortId,
  staged: true,
  store: stagedStore("vnets"),
  fields: {
    zone: required(text()),
    type: oneOf("vnet"),
    tag: int(1, 16_777_215),
    alias: text({ pattern: /[()-_.\w\s]{0,256}/i, maxLength: 256 }),
    vlanaware: flag(),
    "isolate-ports": flag(),
  },
  fixed: ["type"],
  missing,
  allowRead: anyUser,
  allowWrite: anyUser,
  allow: { create: needs("/sdn/zones/{zone}", "SDN.Allocate") },
  visible: ({ vnet }, { cluster, caller }) => caller.hasAny(bridgeAclPath(cluster, String(vnet)), ...MAY_SEE),
  beforeSave: checkVnet,
  beforeDelete: (vnet, { cluster }) => {
    if (hasSubnets(cluster, vnet)) throw badParams({ vnet: "Can't delete vnet if subnets exists" });
  },
}).map(guardedByVnet);
