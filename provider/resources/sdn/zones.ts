import { type Fields, field, flag, identifier, int, list, macAddress, matching, oneOf } from "../../fields";
import { type PlainDefinition, type PlainKind, resource } from "../../lifecycle";
import { nodeName } from "../common";
import { interfaceName } from "../network/fields";
import { controllerName, domainName, reviewUnderlay, serviceName, shortName, underlay } from "./fields";
import { type Section, sectionApi } from "./staged";

const nodeNames = list(nodeName, { separator: ",", unordered: true });
const off = { absent: false };

const common = {
  nodes: field("nodes", nodeNames, "The nodes that have it. All, if omitted."),
  mtu: field("mtu", int(576, 65520), "The largest packet on its vnets, in bytes."),
  ipam: field("ipam", serviceName, 'The `Ipam` that hands out its addresses. `"pve"` is built in.'),
  dns: field("dns", serviceName, "The `Dns` server in which guests are registered."),
  reverseDns: field("reversedns", serviceName, "The `Dns` server for reverse records."),
  dnsZone: field("dnszone", domainName, "The domain in which guests are registered. Needs `dns`."),
};
const disableMacLearning = field(
  "bridge-disable-mac-learning",
  flag,
  "Stop its bridges from learning MAC addresses.",
  off,
);
const bridge = field("bridge", interfaceName, "The bridge, present on each of its nodes, that carries the VLANs.", {
  required: true,
});
const vxlanPort = field("vxlan-port", int(1, 65535), "The UDP port of the tunnels.", { absent: 4789 });

type ZoneDefinition<F extends Fields> = Pick<PlainDefinition<F>, "description" | "example" | "fields"> &
  Pick<Section<Fields>, "type" | "review">;

function zone<F extends Fields>(name: string, { type, review, fields, ...texts }: ZoneDefinition<F>): PlainKind {
  return resource<Fields>(`sdn:${name}`, {
    ...texts,
    description: `${texts.description} Changes apply themselves.`,
    importId: "lab",
    fields: { name: identifier("zone", "The zone's name.", shortName), ...fields, ...common },
    api: (_, context) =>
      sectionApi<Fields>(context, {
        noun: "zone",
        type,
        // PVE looks for the server in the request, not in the zone.
        repeat: ({ set, after }) => (set.dnszone ? { dns: after.dns } : {}),
        review(subject) {
          const { plan, isStated, isUnknown, refuse } = subject;
          if (isStated("dnsZone") && !plan.target.dns && !isUnknown("dns")) refuse("dnsZone", "needs a server in dns.");
          return review?.(subject);
        },
      }),
  });
}

export const simpleZone = zone("SimpleZone", {
  type: "simple",
  description: "A zone whose vnets are isolated bridges on each node, routed or translated by that node.",
  example: `new proxmox.sdn.SimpleZone("lab", { ipam: "pve", dhcp: "dnsmasq" });`,
  fields: {
    dhcp: field("dhcp", oneOf("dnsmasq"), "The DHCP server for its subnets. Needs `ipam`, and dnsmasq on the nodes."),
  },
  review({ plan, isStated, isUnknown, warn }) {
    if (isStated("dhcp") && !plan.target.ipam && !isUnknown("ipam")) {
      warn("dhcp", 'hands out no addresses without an IPAM. Add ipam: "pve".');
    }
  },
});

export const vlanZone = zone("VlanZone", {
  type: "vlan",
  description: "A zone whose vnets are VLANs on an existing bridge.",
  example: `new proxmox.sdn.VlanZone("office", { bridge: "vmbr0" });`,
  fields: { bridge, disableMacLearning },
});

export const qinqZone = zone("QinqZone", {
  type: "qinq",
  description: "A zone whose vnets are VLANs inside one outer VLAN.",
  example: `new proxmox.sdn.QinqZone("tenant", { bridge: "vmbr0", tag: 100 });`,
  fields: {
    bridge,
    tag: field("tag", int(0, 4094), "The outer VLAN tag.", { required: true }),
    vlanProtocol: field("vlan-protocol", oneOf("802.1q", "802.1ad"), "The kind of the outer tag.", {
      absent: "802.1q",
    }),
    disableMacLearning,
  },
});

export const vxlanZone = zone("VxlanZone", {
  type: "vxlan",
  description:
    "A zone whose vnets are tunnelled between the nodes. Its `mtu` must be 50 below that of the network beneath.",
  example: `new proxmox.sdn.VxlanZone("overlay", { peers: ["192.0.2.10", "192.0.2.11"], mtu: 1450 });`,
  fields: { ...underlay, vxlanPort },
  review: reviewUnderlay,
});

export const evpnZone = zone("EvpnZone", {
  type: "evpn",
  description: "A zone of tunnelled vnets that BGP routes between.",
  example: `new proxmox.sdn.EvpnZone("routed", { controller: "evpn1", vrfVxlan: 10000, exitNodes: ["pve1"] });`,
  fields: {
    controller: field("controller", controllerName, "Its `EvpnController`.", { required: true }),
    vrfVxlan: field("vrf-vxlan", int(1, 16_777_215), "The VXLAN id for routing between its vnets.", { required: true }),
    macAddress: field("mac", macAddress, "The MAC of the gateway on every node. Generated if omitted.", {
      generated: true,
      keep: true,
    }),
    exitNodes: field("exitnodes", nodeNames, "The nodes through which traffic leaves the zone."),
    primaryExitNode: field("exitnodes-primary", nodeName, "The exit node to prefer over the others."),
    exitNodesLocalRouting: field(
      "exitnodes-local-routing",
      flag,
      "Let the exit nodes themselves reach its guests.",
      off,
    ),
    advertiseSubnets: field("advertise-subnets", flag, "Announce whole subnets, for guests that stay silent.", off),
    disableArpNdSuppression: field(
      "disable-arp-nd-suppression",
      flag,
      "Flood ARP and neighbour discovery, for addresses that move between guests.",
      off,
    ),
    importRouteTargets: field(
      "rt-import",
      list(matching(/^\d+:\d+$/, 'a route target such as "65000:100"'), { separator: ",", unordered: true }),
      "Route targets whose routes it takes in.",
    ),
    disableMacLearning,
    vxlanPort,
  },
});
