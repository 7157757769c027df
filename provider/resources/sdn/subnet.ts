import { canonicalAddress, cidr, field, flag, ipAddress, propertyString, records, scope } from "../../fields";
import { resource } from "../../lifecycle";
import { type Pve, url } from "../../pve";
import { domainName, shortName } from "./fields";
import { contains } from "./ipam";
import { WHERE_TO_SETTLE } from "./pending";
import { subnetRole } from "./roles";
import { type Row, stagedInSdn } from "./staged";

const rangeFormat = propertyString();
const dhcpRanges = records(
  "DhcpRange",
  {
    start: field("start-address", ipAddress(), "The first address.", { required: true }),
    end: field("end-address", ipAddress(), "The last address.", { required: true }),
  },
  { format: rangeFormat, unordered: true },
);

const subnetsOf = (vnet: string): string => url`/cluster/sdn/vnets/${vnet}/subnets`;

/** PVE's own id of a subnet holds the zone, so it is found in its vnet's list. */
async function readSubnet(pve: Pve, vnet: string, network: string): Promise<Row | undefined> {
  const isIt = (row: Row): boolean => canonicalAddress(String(row.cidr)) === canonicalAddress(network);
  const staged = await pve.getIfExists<Row[]>(subnetsOf(vnet));
  if (!staged) {
    const applied = await pve.get<Row[]>("/cluster/sdn/vnets", { running: true });
    if (!applied.some((row) => row.vnet === vnet)) return undefined;
    throw new Error(`The vnet ${vnet} still exists, but its deletion is among the staged changes. ${WHERE_TO_SETTLE}.`);
  }
  const found = staged.find(isIt) ?? (await pve.get<Row[]>(subnetsOf(vnet), { running: true })).find(isIt);
  const ranges = (found?.["dhcp-range"] ?? []) as Record<string, string>[];
  return (
    found && { ...found, "dhcp-range": ranges.length > 0 ? ranges.map((range) => rangeFormat.print(range)) : undefined }
  );
}

export const subnet = resource("sdn:Subnet", {
  description: "A range of addresses in a vnet. Changes apply themselves.",
  example: `new proxmox.sdn.Subnet("web", {
  vnet: "web",
  cidr: "198.51.100.0/24",
  gateway: "198.51.100.1",
  dhcpRanges: [{ start: "198.51.100.100", end: "198.51.100.199" }],
});`,
  importId: "web/198.51.100.0/24",
  fields: {
    vnet: scope("vnet", shortName, "Its vnet."),
    cidr: scope("cidr", cidr(), "The network, with its prefix length."),
    gateway: field("gateway", ipAddress(), "The gateway. In a simple or EVPN zone, the nodes take this address."),
    snat: field("snat", flag, "Give its guests the node's address on their way out.", { absent: false }),
    dnsZonePrefix: field("dnszoneprefix", domainName, "Put between a guest's name and the zone's `dnsZone`."),
    dhcpRanges: field("dhcp-range", dhcpRanges, "The addresses that DHCP hands out."),
    dhcpDnsServer: field("dhcp-dns-server", ipAddress(), "The DNS server that DHCP announces."),
  },
  validate({ inputs: { cidr: network, gateway, dhcpRanges: ranges = [] }, refuse }) {
    if (network === undefined) return;
    const outside = (address?: string): boolean => address !== undefined && !contains(network, address);
    if (outside(gateway) && !network.endsWith("/32"))
      refuse("gateway", `is ${gateway}, which lies outside ${network}.`);
    for (const [index, { start, end }] of ranges.entries()) {
      if (outside(start) || outside(end)) refuse(["dhcpRanges", index], `must lie inside ${network}.`);
    }
  },
  api: (pve, context) =>
    stagedInSdn(context, {
      subject: (key) => `subnet ${key.vnet}/${key.cidr}`,
      role: subnetRole,
      read: (key) => readSubnet(pve, key.vnet, key.cidr),
      create: (key, write) => (steady, lock) =>
        steady.post(subnetsOf(key.vnet), { subnet: key.cidr, type: "subnet", ...write.set, ...lock }),
      update: (key, write) => (steady, lock) =>
        steady.put(
          subnetsOf(key.vnet) + url`/${write.before.subnet ?? ""}`,
          { ...write.params, ...lock },
          { repeatable: true },
        ),
      delete: (key, live) => (steady, lock) => steady.delete(subnetsOf(key.vnet) + url`/${String(live.subnet)}`, lock),
      async list() {
        const vnets = await pve.get<{ vnet: string }[]>("/cluster/sdn/vnets");
        const lists = await Promise.all(
          vnets.map(({ vnet }) => pve.get<{ vnet: string; cidr: string }[]>(subnetsOf(vnet))),
        );
        return lists.flat().map((row) => ({ vnet: row.vnet, cidr: row.cidr }));
      },
    }),
});
