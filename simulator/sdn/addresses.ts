import { BlockList, isIPv6 } from "node:net";

const familyOf = (address: string): "ipv4" | "ipv6" => (isIPv6(address) ? "ipv6" : "ipv4");

export function isInNetwork(address: string, cidr: string): boolean {
  const [network = "", prefix] = cidr.split("/");
  const members = new BlockList();
  members.addSubnet(network, Number(prefix), familyOf(network));
  return members.check(address, familyOf(address));
}

/** Tests for membership. Undefined if the range runs backwards. */
export function addressRange(start: string, end: string): ((address: string) => boolean) | undefined {
  const members = new BlockList();
  try {
    members.addRange(start, end, familyOf(start));
  } catch {
    return undefined;
  }
  return (address) => members.check(address, familyOf(address));
}
