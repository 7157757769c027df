import { type Fields, decimal, field, ipAddress, list, matching, restricted } from "../../fields";
import type { Review } from "../../lifecycle";

export const shortName = matching(
  /^[a-z][a-z0-9]{1,7}$/i,
  'a name of 2 to 8 letters and digits that starts with a letter, such as "lab1"',
);
export const serviceName = matching(
  /^[a-z][a-z0-9]+$/i,
  "a name of two or more letters and digits that starts with a letter",
);
export const controllerName = matching(
  /^[a-z][a-z0-9_-]{0,62}[a-z0-9]$/i,
  "a name of 2 to 64 letters, digits, _ and -, that starts with a letter",
);
export const fabricName = matching(/^[a-z0-9][a-z0-9-]{0,6}[a-z0-9]$/i, "a name of 2 to 8 letters, digits and inner -");
export const tunnelName = matching(
  /^[a-z0-9]([a-z0-9-]{0,6}[a-z0-9])?$/i,
  'a name of at most 8 letters, digits and inner -, such as "wg0"',
);
export const tunnelEndpoint = matching(
  /^[\w.:[\]-]+$/,
  'a host, such as "192.0.2.10", or a host and port, such as "vpn.example.com:51820"',
);
export const domainName = matching(
  /^([a-z0-9]([a-z0-9-]*[a-z0-9])?\.)*[a-z0-9]([a-z0-9-]*[a-z0-9])?$/i,
  'a domain name such as "lab.example.com"',
);

// The SDKs' integers have 32 bits and a sign, which is too few for private AS numbers.
export const asNumber = restricted(decimal(0, 4_294_967_295), Number.isInteger, "a whole number");

export const peerAddresses = restricted(
  list(ipAddress(), { separator: ",", unordered: true }),
  (addresses) => addresses.length > 0,
  "at least one address",
);

/** The two ways to say where the other ends of the tunnels are. */
export const underlay = {
  peers: field("peers", peerAddresses, "The addresses of all tunnel ends, in any order. Give this or `fabric`."),
  fabric: field("fabric", fabricName, "The `Fabric` whose nodes are the tunnel ends.", { since: "9.0" }),
};

export function reviewUnderlay<F extends Fields>({ plan: { target }, isUnknown, refuse }: Review<F>): void {
  const [hasPeers, hasFabric] = ["peers", "fabric"].map((key) => target[key] !== undefined || isUnknown(key));
  if (!hasPeers && !hasFabric) refuse("peers", "or fabric must be given.");
  if (target.peers && target.fabric) {
    refuse("peers", "and fabric exclude each other. Declare one, and list the other in remove if PVE already has it.");
  }
}
