import { type Key, type Parts, field, flag, propertyString, scope } from "../../fields";
import { type IdFormat, resource } from "../../lifecycle";
import type { Pve } from "../../pve";
import { nodeName } from "../common";
import { LATER, MEMBERS, listed, readMember, textsIn, updateMember } from "./fabric-api";
import { fabricName, tunnelEndpoint, tunnelName } from "./fields";
import type { Lock } from "./lock";
import { type Row, stagedInSdn } from "./staged";

const format = propertyString();

const fields = {
  fabric: scope("@fabric", fabricName, "The WireGuard fabric."),
  node: scope("@node", nodeName, "The `FabricNode` that gets the peer."),
  interface: scope("iface", tunnelName, "That node's interface."),
  peer: scope("node", nodeName, "The `FabricNode` at the other end."),
  peerInterface: scope("node_iface", tunnelName, "The peer's interface. An external peer has none.", {
    required: false,
  }),
  endpoint: field("endpoint", tunnelEndpoint, "Where this node reaches the peer, if not at the peer's own `endpoint`."),
  skipRoutes: field("skip_route_generation", flag, "Adds no routes to the peer's `allowedIps`.", { absent: false }),
};

type Peering = Key<typeof fields>;

const id: IdFormat<Peering> = {
  format: (key) => [key.fabric, key.node, key.interface, key.peer, key.peerInterface].filter(Boolean).join("/"),
  parse(text) {
    const [fabric, node, iface, peer, peerInterface, ...rest] = text.split("/");
    if (!fabric || !node || !iface || !peer || rest.length > 0) return undefined;
    return { fabric, node, interface: iface, peer, ...(peerInterface && { peerInterface }) };
  },
};

const peersOf = (member: Row | undefined): Parts[] => textsIn(member?.peers).map((peer) => format.parse(peer));

const isIt = (key: Peering) => (parts: Parts) =>
  parts.iface === key.interface && parts.node === key.peer && parts.node_iface === key.peerInterface;

/** The peers are one list of their node's. Edits are staged one at a time, so each starts from the last. */
const editing = (key: Peering, edit: (found: Parts | undefined) => Parts | undefined) => (pve: Pve, lock: Lock) =>
  updateMember(pve, key, lock, (live) => {
    const all = peersOf(live);
    const others = all.filter((parts) => !isIt(key)(parts));
    const peers = others.concat(edit(all.find(isIt(key))) ?? []).map((parts) => format.print(parts));
    const set: Record<string, string[]> = peers.length > 0 ? { peers } : {};
    return { set, unset: peers.length > 0 ? [] : ["peers"] };
  });

function overlaid(parts: Parts, { set, unset }: { set: object; unset: readonly string[] }): Parts {
  const entries = Object.entries({ ...parts, ...set }).filter(([name]) => !unset.includes(name));
  return Object.fromEntries(entries);
}

export const fabricPeer = resource("sdn:FabricPeer", {
  description:
    "One end of a WireGuard tunnel in a fabric. Two nodes of the cluster each need one for the other. " +
    "Changes apply themselves.",
  example: `new proxmox.sdn.FabricPeer("pve1-to-pve2", {
  fabric: "tunnels",
  node: "pve1",
  interface: "wg0",
  peer: "pve2",
  peerInterface: "wg0",
});`,
  importId: "tunnels/pve1/wg0/pve2/wg0",
  since: LATER.since,
  fields,
  id,
  validate({ inputs: { node, peer }, refuse }) {
    if (peer !== undefined && peer === node) refuse("peer", "must be another node than node.");
  },
  api: (pve, context) =>
    stagedInSdn(context, {
      subject: (key) => `fabric node ${key.fabric}/${key.node}`,
      read: async (key) => peersOf(await readMember(pve, key)).find(isIt(key)),
      create(key, write) {
        const { interface: iface, peer: node, peerInterface } = key;
        const end: Parts = peerInterface ? { type: "internal", node_iface: peerInterface } : { type: "external" };
        return editing(key, () => overlaid({ iface, node, ...end }, write));
      },
      update: (key, write) => editing(key, (found) => found && overlaid(found, write)),
      delete: (key) => editing(key, () => undefined),
      list: async () =>
        (await listed(pve, MEMBERS)).flatMap((member) =>
          peersOf(member).map(({ iface = "", node = "", node_iface: peerInterface }) => ({
            fabric: String(member.fabric_id),
            node: String(member.node_id),
            interface: iface,
            peer: node,
            peerInterface,
          })),
        ),
    }),
});
