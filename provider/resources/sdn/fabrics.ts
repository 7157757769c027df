import {
  cidr,
  durationIn,
  field,
  identifier,
  int,
  ipAddress,
  matching,
  oneOf,
  parseDuration,
  propertyString,
  records,
  restricted,
  scope,
} from "../../fields";
import { type Parameters, resource } from "../../lifecycle";
import { type Params, type Pve, atLeast, url } from "../../pve";
import { nodeName } from "../common";
import { interfaceName } from "../network/fields";
import { fabricName } from "./fields";
import { fabricNodeRole } from "./roles";
import { type Row, readStagedOrApplied, stagedInSdn } from "./staged";

const SINCE = "9.0";
const FABRICS = "/cluster/sdn/fabrics/fabric";
const MEMBERS = "/cluster/sdn/fabrics/node";
const fabricPath = (name: string): string => FABRICS + url`/${name}`;
const memberPath = (key: { fabric: string; node: string }): string => MEMBERS + url`/${key.fabric}/${key.node}`;

/** These routes take `delete` as an array. */
const paramsOf = ({ set, unset }: Parameters): Params => ({ ...set, delete: unset });

const listed = async (pve: Pve, path: string): Promise<Record<string, string>[]> =>
  atLeast(await pve.version(), SINCE) ? pve.get(path) : [];

const interval = restricted(
  durationIn("s"),
  (value) => parseDuration(value) >= 1000 && parseDuration(value) <= 600_000,
  'a duration from "1s" to "10m"',
);

export const fabric = resource("sdn:Fabric", {
  description: "A routed network between nodes, on which VXLAN and EVPN can run. Changes apply themselves.",
  example: `new proxmox.sdn.Fabric("mesh", { protocol: "openfabric", ipv4Prefix: "198.51.100.0/24" });`,
  importId: "mesh",
  since: SINCE,
  fields: {
    name: identifier("id", "The fabric's name.", fabricName),
    protocol: field("protocol", oneOf("openfabric", "ospf"), "The routing protocol.", {
      required: true,
      effect: "replace",
    }),
    ipv4Prefix: field("ip_prefix", cidr(4), "The network of its nodes' IPv4 addresses. PVE cannot unset it.", {
      keep: true,
    }),
    ipv6Prefix: field(
      "ip6_prefix",
      cidr(6),
      "The network of its nodes' IPv6 addresses, under OpenFabric. PVE cannot unset it.",
      { keep: true },
    ),
    area: field(
      "area",
      matching(/^(\d+|\d+(\.\d+){3})$/, 'a number or four, such as "0" or "0.0.0.1"'),
      "The area, which OSPF needs.",
    ),
    helloInterval: field("hello_interval", interval, "How often OpenFabric greets its neighbours."),
    csnpInterval: field("csnp_interval", interval, "How often OpenFabric sends a summary of its link states."),
  },
  validate({ inputs: { protocol }, isStated, refuse }) {
    const foreign = { ospf: ["ipv6Prefix", "helloInterval", "csnpInterval"], openfabric: ["area"] };
    for (const name of protocol ? foreign[protocol] : []) {
      if (isStated(name)) refuse(name, `does not apply to the protocol ${protocol}. Leave it out.`);
    }
    if (protocol === "ospf" && !isStated("area")) refuse("area", 'is required for OSPF. "0" is the backbone.');
    if (!isStated("ipv4Prefix") && !isStated("ipv6Prefix")) refuse("ipv4Prefix", "or ipv6Prefix must be given.");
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
      list: async () => (await listed(pve, FABRICS)).map(({ id = "" }) => ({ name: id })),
    }),
});

const links = records(
  "FabricInterface",
  {
    name: field("name", interfaceName, "The interface.", { required: true }),
    ipv4: field("ip", cidr(4), "Its own IPv4 address, if it is not to borrow the node's."),
    ipv6: field("ip6", cidr(6), "Its own IPv6 address, under OpenFabric."),
    helloMultiplier: field(
      "hello_multiplier",
      int(2, 100),
      "How many missed greetings end a neighbourhood, under OpenFabric.",
    ),
  },
  { format: propertyString(), unordered: true },
);

export const fabricNode = resource("sdn:FabricNode", {
  description: "A node's part in a fabric. The node needs FRR. Changes apply themselves.",
  example: `new proxmox.sdn.FabricNode("mesh-pve1", {
  fabric: "mesh",
  node: "pve1",
  ipv4: "198.51.100.1",
  interfaces: [{ name: "eno2" }],
});`,
  importId: "mesh/pve1",
  since: SINCE,
  fields: {
    fabric: scope("fabric_id", fabricName, "The fabric."),
    node: scope("node_id", nodeName, "The node."),
    ipv4: field("ip", ipAddress(4), "The node's address within the fabric's `ipv4Prefix`."),
    ipv6: field("ip6", ipAddress(6), "The node's address within the fabric's `ipv6Prefix`."),
    interfaces: field("interfaces", links, "The interfaces that lead to its neighbours."),
  },
  api: (pve, context) =>
    stagedInSdn(context, {
      subject: (key) => `fabric node ${key.fabric}/${key.node}`,
      role: fabricNodeRole,
      read: (key) =>
        readStagedOrApplied(
          pve,
          memberPath(key),
          MEMBERS,
          (row) => row.fabric_id === key.fabric && row.node_id === key.node,
        ),
      create: (key, write) => async (steady, lock) => {
        const { protocol } = await steady.get<{ protocol: string }>(fabricPath(key.fabric));
        await steady.post(MEMBERS + url`/${key.fabric}`, { node_id: key.node, protocol, ...write.set, ...lock });
      },
      update: (key, write) => (steady, lock) =>
        steady.put(
          memberPath(key),
          { protocol: write.before.protocol, ...paramsOf(write), ...lock },
          { repeatable: true },
        ),
      delete: (key) => (steady, lock) => steady.delete(memberPath(key), lock),
      list: async () =>
        (await listed(pve, MEMBERS)).map((row) => ({ fabric: row.fabric_id ?? "", node: row.node_id ?? "" })),
    }),
});
