import {
  type Config,
  cidr,
  decimal,
  devices,
  field,
  flag,
  int,
  ipAddress,
  list,
  macAddress,
  matching,
  numbered,
  isTree,
  propertyString,
} from "../../fields";
import { isMissing, type Pve } from "../../pve";
import type { Card, ReportedInterface } from "../guest";

export const nicFormat = propertyString();

const interfaceName = matching(/^[\w.-]{1,15}$/, "a name of at most 15 letters, digits and . - _");

export const networks = devices(
  "Nic",
  "Network cards. A running container takes changes at once, but restarts for `mtu` and `trunks`.",
  {
    slots: numbered({ net: 32 }),
    format: nicFormat,
    effect: "live",
    fields: {
      name: field("name", interfaceName, "Its name inside the container. A new `net2` is called `eth2`.", {
        keep: true,
        always: true,
      }),
      bridge: field("bridge", interfaceName, "The bridge or vnet that it is plugged into.", { needed: true }),
      macAddress: field("hwaddr", macAddress, "Generated if omitted.", { keep: true, always: true, generated: true }),
      ipv4: field("ip", cidr(4, "dhcp", "manual"), "An address with its prefix length, `dhcp` or `manual`."),
      gateway4: field("gw", ipAddress(4), "The IPv4 gateway."),
      ipv6: field(
        "ip6",
        cidr(6, "auto", "dhcp", "manual"),
        "An address with its prefix length, `auto`, `dhcp` or `manual`.",
      ),
      gateway6: field("gw6", ipAddress(6), "The IPv6 gateway."),
      vlan: field("tag", int(1, 4094), "VLAN tag."),
      trunks: field("trunks", list(int(1, 4094), { unordered: true }), "The VLANs that pass through tagged."),
      firewall: field("firewall", flag, "Apply the container's firewall rules to it.", { absent: false }),
      mtu: field("mtu", int(64, 65535), "At most the bridge's, which it has if omitted."),
      rate: field("rate", decimal(0), "A limit in megabytes a second."),
      linkDown: field("link_down", flag, "Leave it unplugged.", { absent: false }),
      hostManaged: field(
        "host-managed",
        flag,
        "Let the node set its addresses, for an image that has no network tools.",
        {
          absent: false,
          since: "9.1",
        },
      ),
    },
  },
);

export const isNicKey = (key: string): boolean => /^net\d+$/.test(key);

export const nicParameter = (key: string, raw: string): string =>
  nicFormat.print({ name: key.replace("net", "eth"), ...nicFormat.parse(raw) });

export function cardsIn(config: Config): Card[] {
  return Object.keys(config)
    .filter(isNicKey)
    .sort((a, b) => a.localeCompare(b, "en", { numeric: true }))
    .map((slot) => {
      const { hwaddr, ip = "", ip6 = "" } = nicFormat.parse(config[slot] ?? "");
      return { slot, mac: hwaddr, addresses: [ip, ip6].filter((address) => address.includes("/")) };
    });
}

const textsOf = (...values: unknown[]): string[] => values.filter((value) => typeof value === "string");

/** The container has a say in this reply, so nothing in it is taken on trust. */
export async function reportedInterfaces(pve: Pve, path: string): Promise<ReportedInterface[] | undefined> {
  // A container that is stopped answers null.
  const rows = await pve.get(`${path}/interfaces`).catch((error: unknown) => {
    if (!isMissing(error)) throw error;
  });
  if (!Array.isArray(rows)) return undefined;
  // Older releases report only the last address of each family.
  return rows.filter(isTree).map(({ name, hwaddr, inet, inet6, "ip-addresses": all }) => ({
    name: textsOf(name)[0] ?? "",
    mac: textsOf(hwaddr)[0],
    addresses: Array.isArray(all)
      ? all.filter(isTree).flatMap((entry) => textsOf(entry["ip-address"]))
      : textsOf(inet, inet6),
  }));
}
