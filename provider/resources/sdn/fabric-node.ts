import {
  cidr,
  field,
  int,
  ipAddress,
  list,
  mapOf,
  matching,
  oneOf,
  output,
  propertyString,
  records,
  scope,
  text,
} from "../../fields";
import { type Context, type Review, resource } from "../../lifecycle";
import { atLeast, url } from "../../pve";
import { nodeName } from "../common";
import { interfaceName } from "../network/fields";
import {
  FABRICS_SINCE,
  LATER,
  MEMBERS,
  fabricPath,
  listed,
  memberPath,
  readMember,
  refuseForeign,
  textsIn,
  updateMember,
} from "./fabric-api";
import { asNumber, fabricName, tunnelEndpoint, tunnelName } from "./fields";
import { fabricNodeRole } from "./roles";
import { type Row, stagedInSdn } from "./staged";

const PUBLIC_KEYS = "@publicKeys";
const linkFormat = propertyString();

const links = records(
  "FabricInterface",
  {
    name: field(
      "name",
      { ...interfaceName, problem: (name) => tunnelName.problem?.(name) && interfaceName.problem?.(name) },
      "The interface. Under WireGuard PVE makes it, and the name has at most 8 letters, digits and -.",
      { required: true },
    ),
    ipv4: field("ip", cidr(4), "Its own IPv4 address, if it is not to borrow the node's. Not under BGP."),
    ipv6: field("ip6", cidr(6), "Its own IPv6 address, under OpenFabric or WireGuard."),
    helloMultiplier: field(
      "hello_multiplier",
      int(2, 100),
      "How many missed greetings end a neighbourhood, under OpenFabric.",
    ),
    networkType: field(
      "network_type",
      oneOf("broadcast", "non-broadcast", "point-to-multipoint", "point-to-point"),
      "The kind of link, under OSPF. Needs PVE 9.2.",
    ),
    listenPort: field("listen_port", int(1, 65535), "The UDP port, which WireGuard needs."),
  },
  { format: linkFormat, unordered: true },
);

const fields = {
  fabric: scope("fabric_id", fabricName, "The fabric."),
  node: scope("node_id", nodeName, "The node, or a name for an external WireGuard peer."),
  ipv4: field("ip", ipAddress(4), "The node's address within the fabric's `ipv4Prefix`."),
  ipv6: field("ip6", ipAddress(6), "The node's address within the fabric's `ipv6Prefix`."),
  interfaces: field("interfaces", links, "The interfaces that lead to its neighbours."),
  asn: field("asn", asNumber, "The number of its autonomous system, which BGP needs.", { ...LATER, keep: true }),
  role: field("role", oneOf("internal", "external"), "Under WireGuard, `external` is a peer outside the cluster.", {
    ...LATER,
    absent: "internal",
    effect: "replace",
  }),
  endpoint: field(
    "endpoint",
    tunnelEndpoint,
    "Where WireGuard peers reach it: a host, or `host:port` for an external peer.",
    LATER,
  ),
  publicKey: field(
    "public_key",
    matching(/^[A-Za-z0-9+/]{43}=$/, "a WireGuard public key: 44 characters of base64"),
    "The key of an external WireGuard peer.",
    { ...LATER, keep: true },
  ),
  allowedIps: field(
    "allowed_ips",
    list(cidr(), { repeated: true, unordered: true }),
    "The networks that WireGuard peers route to it.",
    LATER,
  ),
  publicKeys: output(PUBLIC_KEYS, mapOf(text), "By interface: the WireGuard key that PVE made for it.", { absent: {} }),
};

const WIREGUARD = ["wireguard"];
const PROTOCOLS_OF = { asn: ["bgp"], endpoint: WIREGUARD, publicKey: WIREGUARD, allowedIps: WIREGUARD };
const PROTOCOLS_OF_LINK = {
  ipv4: ["openfabric", "ospf", "wireguard"],
  ipv6: ["openfabric", "wireguard"],
  helloMultiplier: ["openfabric"],
  networkType: ["ospf"],
  listenPort: WIREGUARD,
};

function withPublicKeys(member: Row): Row {
  const keys = textsIn(member.interfaces)
    .map((link) => linkFormat.parse(link))
    .flatMap(({ name, public_key: key }) => (key ? [[name, key]] : []));
  return keys.length > 0 ? { ...member, [PUBLIC_KEYS]: JSON.stringify(Object.fromEntries(keys)) } : member;
}

async function protocolOf({ pve, planned }: Context, fabric: string): Promise<string | undefined> {
  const coming = planned("sdn:Fabric").find(({ name }) => name === fabric);
  const { protocol } = coming ?? (await pve.getIfExists<Row>(fabricPath(fabric))) ?? {};
  return typeof protocol === "string" ? protocol : undefined;
}

function reviewForProtocol(review: Review<typeof fields>, protocol: string): void {
  const { inputs, plan, creating, isStated, refuse, markUnknown } = review;
  refuseForeign(review, protocol, PROTOCOLS_OF);
  if (protocol === "bgp" && creating && !isStated("asn")) refuse("asn", "is required in a BGP fabric.");
  if (protocol !== "wireguard" && inputs.role === "external") refuse("role", "can be external only under WireGuard.");
  for (const [index, link] of (inputs.interfaces ?? []).entries()) {
    const at = (name: string): string => `interfaces[${index}].${name}`;
    const paths = Object.entries(PROTOCOLS_OF_LINK).map(([name, protocols]) => [at(name), protocols] as const);
    refuseForeign(review, protocol, Object.fromEntries(paths));
    const problem = link?.name && (protocol === "wireguard" ? tunnelName : interfaceName).problem?.(link.name);
    if (problem) refuse(at("name"), problem);
    if (protocol === "wireguard" && !isStated(at("listenPort"))) refuse(at("listenPort"), "is required for WireGuard.");
  }
  if (protocol === "wireguard" && plan.changes.some(({ key }) => key === "interfaces")) markUnknown("publicKeys");
}

export const fabricNode = resource("sdn:FabricNode", {
  description:
    "A node's part in a fabric. The node needs FRR, or `wireguard-tools` for WireGuard. Changes apply themselves.",
  example: `new proxmox.sdn.FabricNode("mesh-pve1", {
  fabric: "mesh",
  node: "pve1",
  ipv4: "198.51.100.1",
  interfaces: [{ name: "eno2" }],
});`,
  importId: "mesh/pve1",
  since: FABRICS_SINCE,
  fields,
  validate({ inputs: { role }, isStated, isUnknown, refuse }) {
    if (isUnknown("role")) return;
    if (role !== "external") {
      if (isStated("publicKey"))
        refuse("publicKey", "is for an external peer. PVE makes a node's keys: see publicKeys.");
      return;
    }
    for (const name of ["endpoint", "publicKey"])
      if (!isStated(name)) refuse(name, "is required for an external peer.");
    if (isStated("interfaces")) refuse("interfaces", "cannot be set for an external peer.");
  },
  api: (pve, context) =>
    stagedInSdn(context, {
      subject: (key) => `fabric node ${key.fabric}/${key.node}`,
      role: fabricNodeRole,
      read: (key) => readMember(pve, key).then((member) => member && withPublicKeys(member)),
      create: (key, write) => async (steady, lock) => {
        const { protocol } = await steady.get<{ protocol: string }>(fabricPath(key.fabric));
        const role = protocol === "wireguard" || protocol === "bgp" ? "internal" : undefined;
        await steady.post(MEMBERS + url`/${key.fabric}`, { node_id: key.node, protocol, role, ...write.set, ...lock });
      },
      update: (key, write) => (steady, lock) => updateMember(steady, key, lock, () => write),
      delete: (key, live) => async (steady, lock) => {
        if (live.protocol === "wireguard" && textsIn((await steady.get<Row>(memberPath(key))).peers).length > 0)
          throw new Error(`${key.node} still has WireGuard peers, which PVE would delete with it. Delete them first.`);
        await steady.delete(memberPath(key), lock);
      },
      list: async () =>
        (await listed(pve, MEMBERS)).map((row) => ({ fabric: String(row.fabric_id), node: String(row.node_id) })),
      async review(review) {
        const { fabric } = review.inputs;
        if (fabric === undefined || !atLeast(await pve.version(), FABRICS_SINCE)) return;
        const protocol = review.before.protocol ?? (await protocolOf(context, fabric));
        if (protocol) reviewForProtocol(review, protocol);
      },
    }),
});
