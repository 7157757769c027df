import {
  type ValueType,
  cidr,
  durationIn,
  field,
  flag,
  identifier,
  matching,
  oneOf,
  parseDuration,
  propertyString,
  records,
  restricted,
} from "../../fields";
import { resource } from "../../lifecycle";
import { atLeast, url } from "../../pve";
import { FABRICS, FABRICS_SINCE, LATER, MEMBERS, fabricPath, listed, paramsOf, refuseForeign } from "./fabric-api";
import { fabricName } from "./fields";
import { type Row, readStagedOrApplied, stagedInSdn } from "./staged";

const seconds = (min: number, max: number): ValueType<string> =>
  restricted(
    durationIn("s"),
    (value) => parseDuration(value) >= min * 1000 && parseDuration(value) <= max * 1000,
    `a duration from "${min}s" to "${max}s"`,
  );

const policyName = matching(/^[a-z0-9][\w-]*$/i, "a name of letters, digits, _ and -");

const redistributions = records(
  "Redistribution",
  {
    source: field("source", oneOf("bgp", "connected", "kernel", "ospf", "static"), "Where the routes come from.", {
      required: true,
    }),
    routeMap: field("route-map", policyName, "The route map that filters or changes them."),
  },
  { format: propertyString(), unordered: true },
);

const PROTOCOLS_OF = {
  ipv6Prefix: ["openfabric", "bgp", "wireguard"],
  area: ["ospf"],
  helloInterval: ["openfabric"],
  csnpInterval: ["openfabric"],
  persistentKeepalive: ["wireguard"],
  bfd: ["bgp"],
  routeMapIn: ["bgp"],
  routeMapOut: ["bgp"],
  routeFilter: ["openfabric", "ospf", "bgp"],
  redistribute: ["ospf", "bgp"],
};

export const fabric = resource("sdn:Fabric", {
  description: "A routed network between nodes, on which VXLAN and EVPN can run. Changes apply themselves.",
  example: `new proxmox.sdn.Fabric("mesh", { protocol: "openfabric", ipv4Prefix: "198.51.100.0/24" });`,
  importId: "mesh",
  since: FABRICS_SINCE,
  fields: {
    name: identifier("id", "The fabric's name.", fabricName),
    protocol: field(
      "protocol",
      oneOf("openfabric", "ospf", "bgp", "wireguard"),
      "The routing protocol, or `wireguard` for encrypted tunnels. The last two need PVE 9.2.",
      { required: true, effect: "replace" },
    ),
    ipv4Prefix: field("ip_prefix", cidr(4), "The network of its nodes' IPv4 addresses. PVE cannot unset it.", {
      keep: true,
    }),
    ipv6Prefix: field(
      "ip6_prefix",
      cidr(6),
      "The network of its nodes' IPv6 addresses; not under OSPF. PVE cannot unset it.",
      { keep: true },
    ),
    area: field(
      "area",
      matching(/^(\d+|\d+(\.\d+){3})$/, 'a number or four, such as "0" or "0.0.0.1"'),
      "The area, which OSPF needs.",
    ),
    helloInterval: field("hello_interval", seconds(1, 600), "How often OpenFabric greets its neighbours."),
    csnpInterval: field("csnp_interval", seconds(1, 600), "How often OpenFabric sends a summary of its link states."),
    persistentKeepalive: field(
      "persistent_keepalive",
      seconds(0, 65535),
      "How often WireGuard sends an empty packet, to keep a path through NAT open. `0s` sends none.",
      { ...LATER, absent: "0s" },
    ),
    bfd: field("bfd", flag, "Whether BGP notices a failed link at once, by BFD.", { ...LATER, absent: false }),
    routeMapIn: field("route_map_in", policyName, "The route map for routes that BGP learns.", LATER),
    routeMapOut: field("route_map_out", policyName, "The route map for routes that BGP announces.", LATER),
    routeFilter: field(
      "route_filter",
      policyName,
      "The prefix list of the routes that nodes install, instead of those within the fabric's prefixes.",
      LATER,
    ),
    redistribute: field("redistribute", redistributions, "Other routes that OSPF or BGP announces.", LATER),
  },
  validate(inspection) {
    const { inputs, isStated, refuse } = inspection;
    const { protocol, redistribute = [] } = inputs;
    if (protocol === undefined) return;
    refuseForeign(inspection, protocol, PROTOCOLS_OF);
    if (protocol === "ospf" && !isStated("area")) refuse("area", 'is required for OSPF. "0" is the backbone.');
    if (protocol !== "wireguard" && !isStated("ipv4Prefix") && !isStated("ipv6Prefix"))
      refuse("ipv4Prefix", "or ipv6Prefix must be given.");
    if (redistribute.some((entry) => entry?.source === protocol))
      refuse("redistribute", `cannot have the fabric's own protocol, ${protocol}, as a source.`);
  },
  api: (pve, context) =>
    stagedInSdn(context, {
      subject: ({ name }) => `fabric ${name}`,
      read: ({ name }) => readStagedOrApplied(pve, fabricPath(name), FABRICS, ({ id }) => id === name),
      create: (key, write) => (steady, lock) => steady.post(FABRICS, { id: key.name, ...write.set, ...lock }),
      update: (key, write) => (steady, lock) =>
        steady.put(
          fabricPath(key.name),
          { protocol: write.before.protocol, ...paramsOf(write), ...lock },
          { repeatable: true },
        ),
      delete: (key) => async (steady, lock) => {
        const members = await steady.get<Row[]>(MEMBERS + url`/${key.name}`);
        if (members.length > 0) {
          const names = members.map((member) => String(member.node_id)).join(", ");
          throw new Error(
            `The fabric ${key.name} still has the nodes ${names}, which PVE would delete with it. Delete them first.`,
          );
        }
        await steady.delete(fabricPath(key.name), lock);
      },
      list: async () => (await listed(pve, FABRICS)).map(({ id }) => ({ name: String(id) })),
      async review({ inputs: { protocol }, creating, refuse }) {
        if (!creating || (protocol !== "bgp" && protocol !== "wireguard")) return;
        const { version } = await pve.version();
        if (!atLeast(version, LATER.since))
          refuse("protocol", `${protocol} needs PVE ${LATER.since} or later, and the cluster runs ${version}.`);
      },
    }),
});
