import { type Cluster, failure, parsePropertyString, printPropertyString, type Validated } from "../core";
import { randomMac } from "../guests/datacenter";
import type { Config, Guest } from "../guests/guest";
import { bridgeExists } from "../network";
import { nicFields } from "./options";

type Nic = Validated<typeof nicFields>;

export const isNicKey = (key: string): boolean => /^net\d+$/.test(key);
export const parseNic = (value: string): Nic => parsePropertyString(nicFields, value);

export const nicsOf = (config: Config): Nic[] =>
  Object.entries(config).flatMap(([key, value]) => (isNicKey(key) ? [parseNic(value)] : []));

/** As PVE stores it. A NIC that is written without its MAC gets a new one. */
export function completeNic(cluster: Cluster, value: string, { newMac = false } = {}): string {
  const nic = parseNic(value);
  const hwaddr = (newMac ? undefined : nic.hwaddr) ?? randomMac(cluster);
  return printPropertyString(nicFields, { ...nic, hwaddr, type: "veth" });
}

export function checkBridges(cluster: Cluster, node: string, config: Config): void {
  const missing = nicsOf(config).find(({ bridge }) => bridge && !bridgeExists(cluster, node, bridge));
  if (missing) throw failure(`bridge '${missing.bridge}' does not exist`);
}

/** What `ip address` shows inside. Leases arrive a moment after the start, and link-local addresses at once. */
export function interfacesOf(cluster: Cluster, { vmid, config, process }: Guest): object[] | null {
  if (!process) return null;
  const leased = cluster.clock.now() - process.startedAt >= cluster.duration("dhcp", 2000);
  const cards = nicsOf(config).map(({ name, hwaddr = "", ip, ip6, link_down }, index) => {
    const lease = (address: string) => (leased && !link_down ? [address] : []);
    const fixed = (address?: string) => (address?.includes("/") ? [address] : []);
    return describe(name, hwaddr.toLowerCase(), [
      ...(ip === "dhcp" ? lease(`198.51.100.${1 + ((vmid + 100 * index) % 254)}/24`) : fixed(ip)),
      ...(ip6 === "dhcp" || ip6 === "auto" ? lease(`2001:db8:${index + 1}::${vmid % 10_000}/64`) : fixed(ip6)),
      `fe80::${index + 1}:${vmid % 10_000}/64`,
    ]);
  });
  return [describe("lo", "00:00:00:00:00:00", ["127.0.0.1/8", "::1/128"]), ...cards];
}

function describe(name: string, hwaddr: string, cidrs: string[]): object {
  const family = (cidr: string) => (cidr.includes(":") ? "inet6" : "inet");
  const addresses = cidrs.map((cidr) => {
    const [address, prefix] = cidr.split("/");
    return { "ip-address-type": family(cidr), "ip-address": address, prefix };
  });
  const lastOfEach = Object.fromEntries(cidrs.map((cidr) => [family(cidr), cidr]));
  return { name, hwaddr, "hardware-address": hwaddr, ...lastOfEach, "ip-addresses": addresses };
}
