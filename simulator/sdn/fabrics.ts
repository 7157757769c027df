import {
  allOf,
  anyUser,
  array,
  type Call,
  checkDigest,
  decimal,
  digestOf,
  each,
  failure,
  flag,
  formats,
  formatted,
  int,
  needs,
  needsAny,
  oneOf,
  propertyString,
  required,
  route,
  type Route,
  type Section,
  splitList,
  text,
} from "../core";
import { checkFabrics } from "./fabric-rules";
import { lockToken, MAY_SEE, stagedStore, views, writingSdn } from "./kind";
import { type SdnConfig, sdnOf } from "./store";
import { linksOf, withKeys } from "./wireguard";

const id = required(text({ pattern: /[a-zA-Z0-9][a-zA-Z0-9-]{0,6}[a-zA-Z0-9]/ }));
const common = {
  ...lockToken,
  protocol: required(oneOf("openfabric ospf wireguard bgp")),
  digest: text({ maxLength: 64 }),
};
const fabricParams = {
  ...common,
  id,
  ip_prefix: formatted(formats.cidr),
  ip6_prefix: formatted(formats.cidr),
  hello_interval: decimal(1, 600),
  csnp_interval: decimal(1, 600),
  area: text(),
  persistent_keepalive: int(0, 65535),
  bfd: flag(),
  ...each("route_filter route_map_in route_map_out", text()),
  redistribute: array(
    propertyString({ source: required(oneOf("bgp connected kernel ospf static")), "route-map": text() }),
  ),
};
const link = propertyString({
  name: required(text({ pattern: /[a-z0-9][\w.:-]*/i })),
  ip: formatted(formats.cidrV4),
  ip6: formatted(formats.cidrV6),
  hello_multiplier: int(2, 100),
  network_type: oneOf("broadcast non-broadcast point-to-multipoint point-to-point"),
  listen_port: int(1, 65535),
  public_key: text(),
});
const peer = propertyString({
  type: required(oneOf("internal external")),
  ...each("node iface", required(text())),
  ...each("node_iface endpoint", text()),
  skip_route_generation: flag(),
});
const memberParams = {
  ...common,
  fabric_id: id,
  node_id: required(formatted(formats.nodeName)),
  ip: formatted(formats.ipv4),
  ip6: formatted(formats.ipv6),
  interfaces: array(link),
  asn: int(0, 4_294_967_295),
  role: oneOf("internal external"),
  ...each("endpoint public_key", text()),
  allowed_ips: array(formatted(formats.cidr)),
  peers: array(peer),
};

const DELETABLE =
  "hello_interval csnp_interval area persistent_keepalive redistribute route_filter route_map_in route_map_out";

const digest = ({ fabrics, fabricNodes }: SdnConfig): string => digestOf([fabrics, fabricNodes]);
const stagedIn = ({ cluster }: Call): SdnConfig => sdnOf(cluster).staged;
const memberKey = ({ params }: Call): string => `${String(params.fabric_id)}_${String(params.node_id)}`;

function findFabric(config: SdnConfig, { params }: Call): Section {
  const name = String(params.id ?? params.fabric_id);
  const fabric = config.fabrics.get(name);
  if (!fabric) throw failure(`fabric '${name}' does not exist in configuration`);
  return fabric;
}

function findMember(config: SdnConfig, call: Call): Section {
  const fabric = findFabric(config, call);
  const member = config.fabricNodes.get(memberKey(call));
  if (!member) throw failure(`node '${String(call.params.node_id)}' does not exist in fabric '${String(fabric.id)}'`);
  return member;
}

function assign(section: Section, { params }: Call): Section {
  const { "lock-token": token, digest: sentDigest, delete: deleted, ...settings } = params;
  if (section.protocol && section.protocol !== settings.protocol) {
    throw failure("node has a different protocol than the referenced fabric");
  }
  Object.assign(section, settings);
  for (const key of splitList(deleted)) delete section[key];
  if (section.persistent_keepalive === 0) delete section.persistent_keepalive;
  return section;
}

/** A handler that edits a copy, which is kept if it is valid as a whole. */
const editing =
  (prefix: string, edit: (config: SdnConfig, call: Call) => unknown) =>
  (call: Call): Promise<void> =>
    writingSdn(call, prefix, () => {
      const config = structuredClone(stagedIn(call));
      checkDigest(call.params.digest, digest(config));
      edit(config, call);
      checkFabrics(config);
      sdnOf(call.cluster).staged = config;
    });

function rows(kind: "fabrics" | "fabricNodes", call: Call): Section[] {
  const { cluster, caller, params } = call;
  return [...stagedStore(kind)(cluster, params)]
    .filter(([key]) => !params.fabric_id || key.startsWith(`${String(params.fabric_id)}_`))
    .filter(([key]) => caller.hasAny(`/sdn/fabrics/${key.split("_")[0]}`, ...MAY_SEE))
    .map(([, section]) => ({ ...section, digest: params.running ? undefined : digest(stagedIn(call)) }));
}

function addFabric(config: SdnConfig, call: Call): void {
  const name = String(call.params.id);
  if (config.fabrics.has(name)) throw failure(`fabric '${name}' already exists in config`);
  config.fabrics.set(name, assign({}, call));
}

function deleteFabric(config: SdnConfig, call: Call): void {
  const name = String(findFabric(config, call).id);
  const users = { "EVPN controller": config.controllers, "VXLAN zone": config.zones };
  for (const [noun, sections] of Object.entries(users)) {
    for (const [key, { fabric }] of sections) {
      if (fabric === name) throw failure(`this fabric is still used in the ${noun} "${key}"`);
    }
  }
  config.fabrics.delete(name);
  for (const [key, member] of config.fabricNodes) if (member.fabric_id === name) config.fabricNodes.delete(key);
}

function addMember(config: SdnConfig, call: Call): void {
  const fabric = String(findFabric(config, call).id);
  if (config.fabricNodes.has(memberKey(call))) {
    throw failure(`node '${String(call.params.node_id)}' already exists in config for fabric ${fabric}`);
  }
  config.fabricNodes.set(memberKey(call), withKeys(assign({ interfaces: [] }, call), []));
}

function updateMember(config: SdnConfig, call: Call): void {
  const member = findMember(config, call);
  const before = linksOf(member);
  if (member.protocol === "wireguard") {
    if ((call.params.role ?? member.role) !== member.role)
      throw failure("cannot change role of existing WireGuard node");
    // An update that does not repeat the interfaces deletes them.
    member.interfaces = [];
  }
  withKeys(assign(member, call), before).interfaces ??= [];
}

const listing = { params: views, allow: anyUser };
const mayEditFabric = needs("/sdn/fabrics/{id}", "SDN.Allocate");
const mayEditMember = allOf(needs("/sdn/fabrics/{fabric_id}", "SDN.Allocate"), needs("/nodes/{node_id}", "Sys.Modify"));

export const fabricRoutes: Route[] = [
  route("GET /cluster/sdn/fabrics/all", listing, (call) => ({
    fabrics: rows("fabrics", call),
    nodes: rows("fabricNodes", call),
  })),
  route("GET /cluster/sdn/fabrics/fabric", listing, (call) => rows("fabrics", call)),
  route("GET /cluster/sdn/fabrics/fabric/{id}", { allow: needsAny("/sdn/fabrics/{id}", ...MAY_SEE) }, (call) => ({
    ...findFabric(stagedIn(call), call),
    digest: digest(stagedIn(call)),
  })),
  route(
    "POST /cluster/sdn/fabrics/fabric",
    { params: fabricParams, allow: needs("/sdn/fabrics", "SDN.Allocate") },
    editing("adding fabric failed", addFabric),
  ),
  route(
    "PUT /cluster/sdn/fabrics/fabric/{id}",
    { params: { ...fabricParams, delete: array(oneOf(DELETABLE)) }, allow: mayEditFabric },
    editing("updating fabric failed", (config, call) => assign(findFabric(config, call), call)),
  ),
  route(
    "DELETE /cluster/sdn/fabrics/fabric/{id}",
    { params: lockToken, allow: mayEditFabric },
    editing("deleting fabric failed", deleteFabric),
  ),

  route("GET /cluster/sdn/fabrics/node", listing, (call) => rows("fabricNodes", call)),
  route("GET /cluster/sdn/fabrics/node/{fabric_id}", listing, (call) => rows("fabricNodes", call)),
  route(
    "GET /cluster/sdn/fabrics/node/{fabric_id}/{node_id}",
    { allow: needsAny("/sdn/fabrics/{fabric_id}", ...MAY_SEE) },
    (call) => ({ ...findMember(stagedIn(call), call), digest: digest(stagedIn(call)) }),
  ),
  route(
    "POST /cluster/sdn/fabrics/node/{fabric_id}",
    { params: memberParams, allow: mayEditMember },
    editing("adding node failed", addMember),
  ),
  route(
    "PUT /cluster/sdn/fabrics/node/{fabric_id}/{node_id}",
    {
      params: { ...memberParams, delete: array(oneOf("interfaces ip ip6 allowed_ips endpoint peers")) },
      allow: mayEditMember,
    },
    editing("updating node failed", updateMember),
  ),
  route(
    "DELETE /cluster/sdn/fabrics/node/{fabric_id}/{node_id}",
    { params: lockToken, allow: mayEditMember },
    editing("deleting node failed", (config, call) => {
      findMember(config, call);
      config.fabricNodes.delete(memberKey(call));
    }),
  ),
].map((declared) => ({ ...declared, only: 9 }));
