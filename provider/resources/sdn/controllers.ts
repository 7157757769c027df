import { decimal, field, flag, identifier, int, restricted } from "../../fields";
import { resource } from "../../lifecycle";
import { nodeName } from "../common";
import { interfaceName } from "../network/fields";
import { controllerName, peerAddresses, reviewUnderlay, underlay } from "./fields";
import { sectionApi } from "./staged";

const name = identifier("controller", "The controller's name.", controllerName);
// The SDKs' integers have 32 bits and a sign, which is too few for private AS numbers.
const asNumber = restricted(decimal(0, 4_294_967_295), Number.isInteger, "a whole number");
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
