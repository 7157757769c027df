import { isIP } from "node:net";
import ipaddr from "ipaddr.js";
import { type ValueType, canonicalAddress, isCidr, restricted, text } from "../../fields";

const ALIAS = /^(dc\/|guest\/)?[a-z][\w-]+$/i;
const IP_SET = /^\+(dc\/|guest\/|sdn\/)?[a-z][a-z0-9_-]+$/;
const MAX_MATCH_LENGTH = 512;

export const isAlias = (value: string): boolean => ALIAS.test(value);
const isNetwork = (value: string): boolean => !value.includes("%") && (isIP(value) !== 0 || isCidr(value));
const widthOf = (address: string): number => (address.includes(":") ? 128 : 32);

const bitsOf = (address: string): bigint =>
  BigInt(`0x${Buffer.from(ipaddr.parse(canonicalAddress(address)).toByteArray()).toString("hex")}`);

/** How many addresses a network has, as a power of two. An alias counts as one address. */
export function hostBitsOf(network: string): number {
  const [address = "", prefix] = network.split("/");
  return prefix === undefined || isAlias(network) ? 0 : widthOf(address) - Number(prefix);
}

function hasHostBits(network: string): boolean {
  return bitsOf(network.split("/")[0] ?? "") % (1n << BigInt(hostBitsOf(network))) !== 0n;
}

/** PVE drops the prefix length of a single address. */
const plainAddress = (raw: string): string =>
  canonicalAddress(raw).replace(raw.includes(":") ? /\/128$/ : /(?<=\d)\/32$/, "");

export const aliasTarget: ValueType<string> = restricted(
  { ...text, canonical: plainAddress },
  isNetwork,
  'an address or a network, such as "192.0.2.0/24"',
);

/** In an IP set PVE also clears the host bits of a network. */
export const setMember: ValueType<string> = {
  ...text,
  problem(value) {
    if (/\/0+$/.test(value)) return 'must not have the prefix length 0. Use two halves: "0.0.0.0/1" and "128.0.0.0/1"';
    if (isAlias(value) || isNetwork(value)) return undefined;
    return `must be an address, a network such as "192.0.2.0/24", or an alias, not ${JSON.stringify(value)}`;
  },
  canonical(raw) {
    if (!isNetwork(raw)) return raw.toLowerCase();
    const [address = ""] = raw.split("/");
    return `${bitsOf(address) >> BigInt(hostBitsOf(raw))}/${hostBitsOf(raw)} of ${widthOf(address)}`;
  },
};

/** People write lists with spaces, which PVE does not take. */
export const withoutSpaces = (value: string): string => value.trim().replace(/\s*([,:-])\s*/g, "$1");

function matchProblem(value: string): string | undefined {
  if (isAlias(value) || IP_SET.test(value)) return undefined;
  if (IP_SET.test(value.toLowerCase())) return `must name the IP set as PVE stores it: "${value.toLowerCase()}"`;
  const items = value.split(",");
  const ends = value.split("-");
  const isRange = ends.length === 2 && ends.every((end) => isIP(end) !== 0);
  if (!isRange && !items.every(isNetwork)) {
    const forms =
      'addresses or networks parted by commas, one range ("192.0.2.1-192.0.2.9"), one alias or one "+ipset"';
    return `must be ${forms}, not ${JSON.stringify(value)}`;
  }
  if (new Set((isRange ? ends : items).map(widthOf)).size > 1) return "mixes IPv4 and IPv6. Make it two rules";
  if (isRange) return bitsOf(ends[0] ?? "") > bitsOf(ends[1] ?? "") ? "is a range that runs backwards" : undefined;
  const inexact = items.find(hasHostBits);
  if (inexact) return `has host bits in "${inexact}". Give the network's own address, or leave out the prefix length`;
  return value.length > MAX_MATCH_LENGTH ? `is over ${MAX_MATCH_LENGTH} characters long. Use an IpSet` : undefined;
}

/** The source or the destination of a rule. */
export const addressMatch: ValueType<string> = {
  ...text,
  problem: (value) => matchProblem(withoutSpaces(value)),
  encode: withoutSpaces,
  canonical: (raw) => raw.split(",").map(plainAddress).sort().join(),
};

/** 4 or 6 where a source or destination shows its family. */
export const familyOf = (match = ""): number => isIP(withoutSpaces(match).split(/[,/-]/)[0] ?? "");
