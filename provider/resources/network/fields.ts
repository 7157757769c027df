import ipaddr from "ipaddr.js";
import {
  type ValueType,
  cidr,
  field,
  flag,
  identifier,
  int,
  ipAddress,
  isCidr,
  list,
  matching,
  multilineText,
  restricted,
  scope,
  setting,
  neverZero,
  trimmedAsBytes,
} from "../../fields";
import { nodeName } from "../common";

/** The kernel allows 15 characters. */
export const interfaceName = matching(
  /^(?=.{2,15}$)[a-z][a-z0-9_]+(\.\d+)?$/i,
  'an interface\'s name of at most 15 letters, digits and _, such as "eno1" or "bond0.20"',
);
export const interfaceNames = list(interfaceName, { separator: " ", unordered: true });
export const someInterfaces = restricted(interfaceNames, (names) => names.length > 0, "at least one interface");
export const vlanTag = int(1, 4094);

/** PVE tells an interface's type from its name, where the name is a bond's, a VLAN's or a network card's. */
export const freeName = (example: string): ValueType<string> =>
  matching(
    /^(?!bond\d+$|lo$)[a-z][a-z0-9_]{1,14}$/i,
    `a name of 2 to 15 letters, digits and _ that starts with a letter, such as "${example}"`,
  );
export const bondName = matching(/^bond\d{1,4}$/, '"bond" and a number, such as "bond0"');

export const identity = (name: ValueType<string>) => ({
  node: scope("node", nodeName, "The node that has the interface."),
  name: identifier("iface", "The interface's name.", name),
});

const comment: ValueType<string> = {
  ...trimmedAsBytes(neverZero(multilineText), [0x85, 0xa0]),
  canonical: (raw) => raw.replace(/[ \t\r]+$/gm, "").trimEnd(),
};

export const general = {
  mtu: field("mtu", int(1280, 65520), "The largest packet, in bytes. The interfaces beneath must allow as much."),
  comment: field("comments", comment, "Free text."),
  apply: setting(
    flag,
    "Whether a change takes effect at once. With `false` it is only staged, until someone applies it in PVE or the " +
      "node restarts. Give all of a node's interfaces the same value.",
    { absent: true },
  ),
};

/** PVE takes global, unique local and link-local addresses, less the ranges for documentation, tests and tunnels. */
const HOST_RANGES = ["2000::/3", "fc00::/7", "fe80::/10"];
const SPECIAL_RANGES = ["2001::/32", "2001:2::/48", "2001:10::/28", "2001:db8::/32", "2002::/16"];

function isHostAddress(value: string): boolean {
  if (!isCidr(value, 6)) return false;
  const [address] = ipaddr.IPv6.parseCIDR(value);
  const liesIn = (range: string): boolean => address.match(ipaddr.IPv6.parseCIDR(range));
  return HOST_RANGES.some(liesIn) && !SPECIAL_RANGES.some(liesIn);
}

const hostAddress6 = restricted(
  cidr(6),
  isHostAddress,
  'a global, unique local or link-local address with its prefix length, such as "fd00::10/64", and outside the ' +
    `ranges that PVE refuses (${SPECIAL_RANGES.join(", ")})`,
);

export const addressing = {
  ipv4: field("cidr", cidr(4), "The node's IPv4 address on it, with the prefix length."),
  gateway4: field("gateway", ipAddress(4), "The default IPv4 gateway. A node has at most one."),
  ipv6: field("cidr6", hostAddress6, "The node's IPv6 address on it, with the prefix length."),
  gateway6: field("gateway6", ipAddress(6), "The default IPv6 gateway. A node has at most one."),
};

export const autostart = field(
  "autostart",
  flag,
  "Whether it comes up at boot and at a reload. A new interface starts with `true`.",
  { absent: false },
);
