import {
  anyUser,
  array,
  badParams,
  type Call,
  failure,
  flag,
  formats,
  formatted,
  parsePropertyString,
  propertyString,
  required,
  type Route,
  type Section,
  splitList,
  text,
} from "../core";
import { addressRange, isInNetwork } from "./addresses";
import { refuseSubnetInUse } from "./ipam";
import { sdnRoutes, stagedStore } from "./kind";
import { sdnOf } from "./store";
import { guardedByVnet } from "./vnets";

const RANGE = { "start-address": required(formatted(formats.ip)), "end-address": required(formatted(formats.ip)) };

const rangesOf = (subnet: Section): Record<keyof typeof RANGE, string>[] =>
  splitList(subnet["dhcp-range"]).map((range) => parsePropertyString(RANGE, range));

/** A subnet's id is `ZONE-NETWORK-MASK`. */
function partsOf(id: string): { zone?: string; network?: string; mask?: string; cidr: string } {
  const [zone, network, mask] = id.split("-");
  return { zone, network, mask, cidr: `${network}/${mask}` };
}

function rangeProblem(subnet: Section, cidr: string): string | undefined {
  const earlier: { start: string; holds: (address: string) => boolean }[] = [];
  for (const { "start-address": start, "end-address": end } of rangesOf(subnet)) {
    const holds = addressRange(start, end);
    if (!holds) return `start-address ${start} must be smaller than end-address ${end}`;
    if (!isInNetwork(start, cidr)) return `start-address ${start} is not in subnet ${cidr}`;
    if (!isInNetwork(end, cidr)) return `end-address ${end} is not in subnet ${cidr}`;
    if (earlier.some((other) => other.holds(start) || holds(other.start))) return "dhcp ranges must not overlap";
    earlier.push({ start, holds });
  }
  return undefined;
}

function checkSubnet(subnet: Section, { cluster }: Call): void {
  const { cidr, mask } = partsOf(String(subnet.subnet));
  if (sdnOf(cluster).staged.vnets.get(String(subnet.vnet))?.vlanaware) {
    throw badParams({ vnet: "you can't add a subnet on a vlanaware vnet" });
  }
  const gateway = subnet.gateway?.toString();
  if (gateway && mask !== "32" && !isInNetwork(gateway, cidr)) {
    throw badParams({ gateway: `${gateway} is not in subnet ${cidr}` });
  }
  const problem = rangeProblem(subnet, cidr);
  if (problem) throw badParams({ "dhcp-range": problem });
}

/** Create takes the CIDR, and every other route the id. */
function takingCidr(create: Route): Route {
  const handle = (call: Call): unknown => {
    const zone = sdnOf(call.cluster).staged.vnets.get(String(call.params.vnet))?.zone;
    const subnet = `${String(zone)}-${String(call.params.subnet).replace("/", "-")}`;
    return create.handle({ ...call, params: { ...call.params, subnet } });
  };
  return { ...create, handle };
}

export const subnetRoutes = sdnRoutes({
  path: "/cluster/sdn/vnets/{vnet}/subnets",
  idName: "subnet",
  id: formatted((id, pve) => formats.cidr(id.includes("/") ? id : partsOf(id).cidr, pve)),
  staged: true,
  store: stagedStore("subnets", "subnet"),
  types: {
    subnet: {
      vnet: required(text()),
      gateway: formatted(formats.ip),
      snat: flag(),
      dnszoneprefix: formatted(formats.dnsName),
      "dhcp-range": array(propertyString(RANGE)),
      "dhcp-dns-server": formatted(formats.ip),
    },
  },
  missing: (id) => failure(`sdn subnet '${id}' does not exist`),
  deletingMissingSucceeds: true,
  allowRead: anyUser,
  allowWrite: anyUser,
  visible: (subnet, { params }) => subnet.vnet === params.vnet,
  beforeSave: checkSubnet,
  beforeDelete: ({ subnet }, { cluster }) => refuseSubnetInUse(cluster, String(subnet)),
  present: (subnet, { params }) => {
    if (subnet.vnet !== params.vnet) throw badParams({ vnet: "wrong vnet" });
    return { ...subnet, ...partsOf(String(subnet.subnet)), id: subnet.subnet, "dhcp-range": rangesOf(subnet) };
  },
}).map((route) => guardedByVnet(route.method === "POST" ? takingCidr(route) : route));
