import { type Call, failure, flag, formats, formatted, int, list, needs, required, type Section, text } from "../core";
import { sdnRoutes, stagedStore } from "./kind";
import { sdnOf } from "./store";

const asn = required(int(0, 4_294_967_295));
const perNode = { node: required(formatted(formats.nodeName)), loopback: text() };

function checkEvpn({ controller, peers, fabric }: Section, { cluster }: Call): void {
  for (const [id, other] of sdnOf(cluster).staged.controllers) {
    if (id !== controller && other.type === "evpn") throw failure("only 1 global evpn controller can be defined");
  }
  if (Boolean(peers) !== Boolean(fabric)) return;
  if (cluster.pve === 8) throw failure("missing value for required option 'peers'");
  throw failure("must have exactly one of peers / fabric defined");
}

export const controllerRoutes = sdnRoutes({
  path: "/cluster/sdn/controllers",
  idName: "controller",
  id: text({ pattern: /[a-zA-Z][a-zA-Z0-9_-]*[a-zA-Z0-9]/, minLength: 2, maxLength: 64 }),
  staged: true,
  store: stagedStore("controllers", "controller"),
  types: {
    evpn: { asn, peers: list(formats.ip), fabric: text({ only: 9 }) },
    bgp: {
      ...perNode,
      asn,
      peers: required(list(formats.ip)),
      ebgp: flag(),
      "ebgp-multihop": int(),
      "bgp-multipath-as-path-relax": flag(),
    },
    isis: {
      ...perNode,
      "isis-domain": required(text()),
      "isis-net": required(text({ pattern: /[a-fA-F0-9]{2}(\.[a-fA-F0-9]{4}){3,9}\.[a-fA-F0-9]{2}/ })),
      "isis-ifaces": required(list(formats.interfaceName)),
    },
  },
  allowRead: needs("/sdn/controllers/{controller}", "SDN.Allocate"),
  allowWrite: needs("/sdn/controllers", "SDN.Allocate"),
  beforeSave: (controller, call) => (controller.type === "evpn" ? checkEvpn(controller, call) : undefined),
  beforeDelete: ({ controller }, { cluster }) => {
    for (const [id, zone] of sdnOf(cluster).staged.zones) {
      if (zone.controller === controller) throw failure(`controller ${String(controller)} is used by ${id}`);
    }
  },
});
