import ipaddr from "ipaddr.js";
import { canonicalAddress } from "../../fields";
import { ApiError, type Pve, UnknownOutcomeError, url } from "../../pve";

/** A row of PVE's built-in IPAM. One that PVE made for a guest has its `vmid`. */
export interface Entry {
  zone: string;
  vnet: string;
  subnet: string;
  ip: string;
  mac?: string;
  vmid?: number;
  gateway?: number;
}

export interface Subnet {
  cidr: string;
  gateway?: string;
  "dhcp-range"?: { "start-address": string; "end-address": string }[];
}

const ENTRIES = "/cluster/sdn/ipams/pve/status";
const ATTEMPTS = 4;

export const sameAddress = (a: string, b: string): boolean => canonicalAddress(a) === canonicalAddress(b);
export const sameMac = (entry: Entry | undefined, mac: string): boolean =>
  entry?.mac?.toUpperCase() === mac.toUpperCase();
export const isReservation = ({ mac, vmid }: Entry): boolean => mac !== undefined && vmid === undefined;

export function contains(network: string, address: string): boolean {
  const [range, parsed] = [ipaddr.parseCIDR(network), ipaddr.parse(address)];
  return range[0].kind() === parsed.kind() && parsed.match(range);
}

/** A `fresh` read also sees what other runs have just added. */
export const entriesOf = (pve: Pve, { fresh = false } = {}): Promise<Entry[]> =>
  fresh ? pve.get(ENTRIES) : pve.getShared(ENTRIES);

export const findEntry = (entries: readonly Entry[], vnet: string, ip: string): Entry | undefined =>
  entries.find((entry) => entry.vnet === vnet && sameAddress(entry.ip, ip));

/** The vnet's zone, and whether PVE lists its addresses. Undefined if there is no such vnet. */
export async function zoneOf(pve: Pve, vnet: string): Promise<{ zone: string; isListed: boolean } | undefined> {
  const { zone } = (await pve.getIfExists<{ zone: string }>(url`/cluster/sdn/vnets/${vnet}`)) ?? {};
  if (zone === undefined) return undefined;
  const zones = await pve.getShared<Record<string, string>[]>("/cluster/sdn/zones", { running: true });
  const applied = zones.find((row) => row.zone === zone);
  return { zone, isListed: applied?.ipam === "pve" && applied.dhcp !== undefined };
}

export const notListed = (zone: string): string =>
  `PVE lists the addresses of the zone ${zone} only while it has ipam: "pve" and dhcp: "dnsmasq", and the login has ` +
  `SDN.Audit on /sdn/zones/${zone}.`;

export const appliedSubnets = (pve: Pve, vnet: string): Promise<Subnet[]> =>
  pve.get(url`/cluster/sdn/vnets/${vnet}/subnets`, { running: true });

export const holderOf = ({ gateway, vmid, mac }: Entry): string =>
  gateway ? "the subnet's gateway" : vmid ? `guest ${vmid}` : (mac ?? "an entry without a MAC");

const toNumber = (bytes: number[]): bigint => BigInt(`0x${Buffer.from(bytes).toString("hex")}`);
const numberOf = (address: string): bigint => toNumber(ipaddr.parse(address).toByteArray());

/** The addresses to hand out, lowest first: as for PVE, those of the DHCP ranges, or else of the whole subnet. */
export function* candidatesIn({ cidr, "dhcp-range": ranges = [] }: Subnet): Generator<string> {
  const [base, prefix] = ipaddr.parseCIDR(cidr);
  const width = base.toByteArray().length * 8;
  const hostBits = BigInt(width - prefix);
  const first = (toNumber(base.toByteArray()) >> hostBits) << hostBits;
  // Beyond two addresses, the first names the network and the last is for broadcasts.
  const margin = hostBits > 1n ? 1n : 0n;
  const spans: [bigint, bigint][] =
    ranges.length > 0
      ? ranges.map((range) => [numberOf(range["start-address"]), numberOf(range["end-address"])])
      : [[first + margin, first + (1n << hostBits) - 1n - margin]];
  for (const [start, end] of spans) {
    for (let at = start; at <= end; at++) {
      const bytes = Buffer.from(at.toString(16).padStart(width / 4, "0"), "hex");
      yield canonicalAddress(ipaddr.fromByteArray([...bytes]).toString());
    }
  }
}

type Reservation = Required<Pick<Entry, "zone" | "vnet" | "ip" | "mac">>;

/** False if the address is taken. PVE checks that under a cluster lock, so two runs never get the same one. */
export async function reserve(pve: Pve, { vnet, mac, ...rest }: Reservation): Promise<boolean> {
  const isOurs = async (): Promise<boolean> =>
    sameMac(findEntry(await entriesOf(pve, { fresh: true }), vnet, rest.ip), mac);
  for (let attempt = 1; ; attempt++) {
    try {
      // PVE compares MACs letter by letter, and writes those of guests in upper case.
      await pve.post(url`/cluster/sdn/vnets/${vnet}/ips`, { ...rest, mac: mac.toUpperCase() });
      return true;
    } catch (error) {
      if (error instanceof ApiError && error.reason.includes("already exist")) return attempt > 1 && isOurs();
      if (!(error instanceof UnknownOutcomeError) || attempt === ATTEMPTS) throw error;
    }
  }
}

export async function release(pve: Pve, { vnet, zone, ip, mac }: Reservation): Promise<void> {
  try {
    await pve.delete(url`/cluster/sdn/vnets/${vnet}/ips`, { zone, ip, mac });
  } catch (error) {
    if (!(error instanceof ApiError && error.reason.includes("does not exist in IPAM"))) throw error;
  }
}
