import { field, flag, identifier, int, list, matching, restricted } from "../../fields";
import { resource } from "../../lifecycle";
import { nodeName } from "../common";
import { interfaceName } from "../network/fields";
import { asNumber, controllerName, peerAddresses, reviewUnderlay, underlay } from "./fields";
import { sectionApi } from "./staged";

const name = identifier("controller", "The controller's name.", controllerName);
const asn = field("asn", asNumber, "The number of the autonomous system.", { required: true });

export const evpnController = resource("sdn:EvpnController", {
  description: "The BGP sessions over which EVPN zones share routes. The nodes need FRR. Changes apply themselves.",
  example: `new proxmox.sdn.EvpnController("evpn1", { asn: 65000, peers: ["192.0.2.10", "192.0.2.11"] });`,
  importId: "evpn1",
  fields: { name, asn, ...underlay },
  api: (_, context) => sectionApi(context, { noun: "controller", type: "evpn", review: reviewUnderlay }),
});

export const bgpController = resource("sdn:BgpController", {
  description: "One node's BGP sessions with routers outside. The node needs FRR. Changes apply themselves.",
  example: `new proxmox.sdn.BgpController("bgppve1", { node: "pve1", asn: 65001, peers: ["192.0.2.1"], ebgp: true });`,
  importId: "bgppve1",
  fields: {
    name,
    node: field("node", nodeName, "The node that holds the sessions.", { required: true }),
    asn,
    peers: field("peers", peerAddresses, "The routers' addresses, in any order.", { required: true }),
    ebgp: field("ebgp", flag, "Whether the routers are in another autonomous system.", { absent: false }),
    ebgpMultihop: field("ebgp-multihop", int(1, 255), "How many hops away such a router may be."),
    loopback: field("loopback", interfaceName, "The interface whose address the sessions come from."),
    multipathAsPathRelax: field(
      "bgp-multipath-as-path-relax",
      flag,
      "Share load between equally long routes through different autonomous systems.",
      { absent: false },
    ),
  },
  api: (_, context) => sectionApi(context, { noun: "controller", type: "bgp" }),
});

const networkEntityTitle = matching(
  /^[0-9a-f]{2}(\.[0-9a-f]{4}){3,9}\.[0-9a-f]{2}$/i,
  'a network entity title such as "49.0001.1920.0000.2010.00"',
);
const isisInterfaces = restricted(
  list(interfaceName, { separator: ",", unordered: true }),
  (names) => names.length > 0,
  "at least one interface",
);

export const isisController = resource("sdn:IsisController", {
  description: "One node's part in an IS-IS network beneath EVPN. The node needs FRR. Changes apply themselves.",
  example: `new proxmox.sdn.IsisController("isispve1", {
  node: "pve1",
  domain: "core",
  net: "49.0001.1920.0000.2010.00",
  interfaces: ["eno2"],
});`,
  importId: "isispve1",
  fields: {
    name,
    node: field("node", nodeName, "The node that speaks IS-IS.", { required: true }),
    domain: field("isis-domain", matching(/^[!-~]+$/, "one word of ASCII"), "The name of the IS-IS domain.", {
      required: true,
    }),
    net: field("isis-net", networkEntityTitle, "The node's network entity title: its area and system id.", {
      required: true,
    }),
    interfaces: field("isis-ifaces", isisInterfaces, "The interfaces that lead to its neighbours.", { required: true }),
    loopback: field("loopback", interfaceName, "The interface whose address the node's tunnels come from."),
  },
  api: (_, context) => sectionApi(context, { noun: "controller", type: "isis" }),
});
