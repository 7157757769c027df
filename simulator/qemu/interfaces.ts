import { isIPv4 } from "node:net";
import { type Cluster, defineState } from "../core";
import type { Guest } from "../guests/guest";
import { ipConfigFields, numberedEntries, parseNic } from "./devices";
import { type GuestInterface, guestOs } from "./guest-os";
import { parseFields } from "./property-strings";

const LOOPBACK: GuestInterface = { name: "lo", mac: "00:00:00:00:00:00", addresses: ["127.0.0.1/8", "::1/128"] };
const LEASE_NETWORKS = ["198.51.100", "203.0.113"];
const HOSTS = 240;

const leases = defineState(() => new Map<string, number>());

/** A card keeps its lease. The example ranges hold 480 of them, after which addresses repeat. */
function leaseOf(cluster: Cluster, mac: string): string {
  const index = leases(cluster).get(mac) ?? leases(cluster).size;
  leases(cluster).set(mac, index);
  return `${LEASE_NETWORKS[Math.floor(index / HOSTS) % LEASE_NETWORKS.length]}.${10 + (index % HOSTS)}/24`;
}

/** The lower half of an IPv6 address, made from a MAC address. */
function interfaceId(mac: string): string {
  const [first = 0, ...rest] = mac.split(":").map((byte) => parseInt(byte, 16));
  const bytes = Buffer.from([first ^ 2, ...rest.slice(0, 2), 0xff, 0xfe, ...rest.slice(2)]);
  return [0, 2, 4, 6].map((offset) => bytes.readUInt16BE(offset).toString(16)).join(":");
}

function configuredAddresses(cluster: Cluster, mac: string, ipconfig: string | undefined): string[] {
  const { ip, ip6 } = parseFields(ipConfigFields, ipconfig?.trim() || "ip=dhcp");
  const v4 = ip === "dhcp" ? leaseOf(cluster, mac) : ip;
  const v6 = ip6 === "dhcp" || ip6 === "auto" ? `2001:db8::${interfaceId(mac)}/64` : ip6;
  return [v4, v6].filter((address): address is string => address?.includes("/") ?? false);
}

/** The answer to `network-get-interfaces`. Static addresses are those on the cloud-init drive at the last boot. */
export function reportInterfaces(cluster: Cluster, guest: Guest): object[] {
  const { behaviour, cloudInit, uptimeMs, boots } = guestOs(cluster, guest.vmid);
  const cards = numberedEntries(guest.config, "net").map(([key, value]) => {
    const index = key.slice("net".length);
    const { macaddr = LOOPBACK.mac, link_down: isDown } = parseNic(value);
    const mac = macaddr.toLowerCase();
    const configured =
      uptimeMs >= behaviour.addressMs ? configuredAddresses(cluster, mac, cloudInit?.[`ipconfig${index}`]) : [];
    return { name: `eth${index}`, mac, addresses: isDown ? [] : [...configured, `fe80::${interfaceId(mac)}/64`] };
  });
  const counters = ["rx", "tx"].flatMap((way) =>
    ["bytes", "packets", "errs", "dropped"].map((what) => [`${way}-${what}`, 0] as const),
  );

  return behaviour.interfaces({ usual: [LOOPBACK, ...cards], uptimeMs, boots }).map(({ name, mac, addresses }) => {
    const rows = addresses.map((cidr) => {
      const [address = "", prefix] = cidr.split("/");
      return { "ip-address": address, "ip-address-type": isIPv4(address) ? "ipv4" : "ipv6", prefix: Number(prefix) };
    });
    return {
      name,
      "hardware-address": mac,
      ...(rows.length > 0 && { "ip-addresses": rows }),
      statistics: Object.fromEntries(counters),
    };
  });
}
