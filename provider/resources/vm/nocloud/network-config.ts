import type { GuestSettings, Nic } from "./settings";
import type { Mapping } from "./yaml-text";

export const hasAddresses = (nic: Nic): boolean => Boolean(nic.ipv4 ?? nic.ipv6);

export const hasDns = ({ dns }: GuestSettings): boolean => dns.servers.length + dns.searchDomains.length > 0;

/** Version 1 of cloud-init's format, as on PVE's drive. Undefined leaves cloud-init its fallback, DHCP on one NIC. */
export function networkConfig(settings: GuestSettings): Mapping | undefined {
  const { dns, nodeDns } = settings;
  const configured = settings.nics.filter(hasAddresses);
  if (configured.length === 0 && !hasDns(settings)) return undefined;

  // Any network configuration turns the fallback off, so one that only sets DNS has to spell it out.
  const nics = configured.length > 0 ? configured : settings.nics.slice(0, 1).map((nic) => ({ ...nic, ipv4: "dhcp" }));
  const address = dns.servers.length > 0 ? dns.servers : (nodeDns?.servers ?? []);
  const search = dns.searchDomains.length > 0 ? dns.searchDomains : (nodeDns?.searchDomains ?? []);
  const resolver = address.length + search.length > 0 ? [{ type: "nameserver", address, search }] : [];
  return { version: 1, config: [...nics.map(physical), ...resolver] };
}

function physical({ index, macAddress, ipv4, gateway4, ipv6, gateway6 }: Nic): Mapping {
  const subnets: Mapping[] = [];
  if (ipv4 === "dhcp") subnets.push({ type: "dhcp4" });
  else if (ipv4) subnets.push({ type: "static", address: ipv4, gateway: gateway4 });
  if (ipv6 === "dhcp") subnets.push({ type: "dhcp6" });
  else if (ipv6 === "auto") subnets.push({ type: "ipv6_slaac" });
  else if (ipv6) subnets.push({ type: "static6", address: ipv6, gateway: gateway6 });
  return { type: "physical", name: `eth${index}`, mac_address: macAddress.toLowerCase(), subnets };
}
