import {
  type Fields,
  type Inputs,
  canonicalAddress,
  cidr,
  field,
  ipAddress,
  macAddress,
  output,
  scope,
  setting,
  text,
} from "../../fields";
import { type Context, type Job, type PlainDefinition, PlainKind } from "../../lifecycle";
import { type Pve, UnknownOutcomeError } from "../../pve";
import { shortName } from "./fields";
import {
  appliedSubnets,
  candidatesIn,
  contains,
  entriesOf,
  findEntry,
  holderOf,
  isReservation,
  notListed,
  release,
  reserve,
  sameAddress,
  sameMac,
  zoneOf,
} from "./ipam";

const fields = {
  vnet: scope("vnet", shortName, "The vnet. Give the `vnet` output of its `Subnet`, so that the subnet is made first."),
  ip: scope("ip", ipAddress(), "The address. If omitted, the next free one, which it then keeps.", {
    required: false,
    always: true,
  }),
  macAddress: field("mac", macAddress, "The MAC for which it is reserved.", { required: true }),
  subnet: setting(
    cidr(),
    "Where an omitted `ip` comes from. Unless given, the vnet's IPv4 subnets, or else its IPv6 ones.",
    {
      source: true,
    },
  ),
  cidr: output("@cidr", text, "The address with its subnet's prefix length, as `ipConfig` takes it.", { always: true }),
  gateway: output("@gateway", text, "The subnet's gateway, if it has one."),
};

const noSubnet = (vnet: string, which: string): string =>
  `The vnet ${vnet} has no applied subnet${which}. If this program makes it, give the vnet output of that Subnet.`;

async function requireZone(pve: Pve, vnet: string): Promise<string> {
  const found = await zoneOf(pve, vnet);
  if (!found) throw new Error(`There is no vnet ${vnet}. Give the vnet output of a Subnet.`);
  if (!found.isListed) throw new Error(`${notListed(found.zone)} An Address needs that to know what it holds.`);
  return found.zone;
}

async function reserveStated(pve: Pve, wanted: Parameters<typeof reserve>[1]): Promise<void> {
  if (await reserve(pve, wanted)) return;
  const entry = findEntry(await entriesOf(pve, { fresh: true }), wanted.vnet, wanted.ip);
  const holder = entry ? ` by ${holderOf(entry)}` : "";
  throw new Error(`${wanted.ip} is already in use${holder}. Choose another ip, or leave it out for a free one.`);
}

async function reserveNextFree(pve: Pve, vnet: string, mac: string, network: string | undefined): Promise<string> {
  const zone = await requireZone(pve, vnet);
  const all = await appliedSubnets(pve, vnet);
  const ipv4 = all.filter((subnet) => !subnet.cidr.includes(":"));
  const subnets = network ? all.filter((subnet) => sameAddress(subnet.cidr, network)) : ipv4.length > 0 ? ipv4 : all;
  if (subnets.length === 0) throw new Error(noSubnet(vnet, network ? ` ${network}` : ""));

  const entries = (await entriesOf(pve, { fresh: true })).filter((entry) => entry.vnet === vnet);
  const earlier = entries.find(
    (entry) => isReservation(entry) && sameMac(entry, mac) && subnets.some((subnet) => contains(subnet.cidr, entry.ip)),
  );
  if (earlier) {
    throw new Error(
      `${mac} already has ${earlier.ip}, and a create never adopts what it finds. To manage it, set the resource ` +
        `option import: "${vnet}/${earlier.ip}"; if this is a replacement, set deleteBeforeReplace: true.`,
    );
  }
  const taken = new Set(
    [...entries.map(({ ip }) => ip), ...subnets.flatMap(({ gateway }) => gateway ?? [])].map(canonicalAddress),
  );
  for (const subnet of subnets) {
    for (const ip of candidatesIn(subnet))
      if (!taken.has(ip) && (await reserve(pve, { zone, vnet, ip, mac }))) return ip;
  }
  const where = subnets.map((subnet) => subnet.cidr).join(", ");
  throw new Error(`No address is free in ${where}. Widen the dhcpRanges, or give an ip outside them.`);
}

const definition: PlainDefinition<typeof fields> = {
  description:
    "An address that PVE's built-in IPAM reserves for a MAC. " +
    'The zone needs `ipam: "pve"` and `dhcp: "dnsmasq"`, as PVE lists the addresses of no other.',
  example: `const address = new proxmox.sdn.Address("web-1", { vnet: "web", macAddress: "BC:24:11:00:00:01" });
export const cidr = address.cidr;`,
  importId: "web/203.0.113.100",
  fields,
  validate({ inputs: { ip, subnet }, refuse }) {
    if (ip && subnet && !contains(subnet, ip)) refuse("ip", `is ${ip}, which lies outside ${subnet}.`);
  },
  api: (pve, context) => ({
    async read({ vnet, ip = "" }, { inputs, memo }) {
      const entries = await entriesOf(pve);
      const entry = findEntry(entries, vnet, ip);
      if (!entry) {
        const found = await zoneOf(pve, vnet);
        if (!found || found.isListed || memo.released) return undefined;
        if (!memo.mac) throw new Error(notListed(found.zone));
        pve.warn(`${notListed(found.zone)} This address is taken to be as it was.`);
        return {};
      }
      // Under another MAC it is someone else's, and ours is gone.
      const ours = [memo.mac, inputs.macAddress].flatMap((mac) => mac ?? []);
      if (!entry.mac || (ours.length > 0 && !ours.some((mac) => sameMac(entry, mac)))) return undefined;
      const gateway = entries.find((other) => other.gateway && other.vnet === vnet && other.subnet === entry.subnet);
      const prefix = entry.subnet.split("/")[1];
      Object.assign(memo, {
        mac: entry.mac,
        zone: entry.zone,
        "@cidr": `${ip}/${prefix}`,
        "@gateway": gateway?.ip ?? "",
      });
      return {};
    },
    async create({ vnet, ip = "" }, { inputs }) {
      const zone = await requireZone(pve, vnet);
      if (!(await appliedSubnets(pve, vnet)).some((subnet) => contains(subnet.cidr, ip)))
        throw new Error(noSubnet(vnet, ` that holds ${ip}`));
      await reserveStated(pve, { zone, vnet, ip, mac: inputs.macAddress });
    },
    // PVE's own update moves a MAC to another address, and cannot give an address to another MAC.
    async update({ vnet, ip = "" }, { inputs, before: { mac = "" } }) {
      const zone = await requireZone(pve, vnet);
      await inTurn(pve, vnet, async () => {
        const steady = pve.withSignal(new AbortController().signal);
        await release(steady, { zone, vnet, ip, mac }).catch(ignoreLostReply);
        await reserveStated(steady, { zone, vnet, ip, mac: inputs.macAddress });
      });
    },
    async delete({ vnet, ip = "" }, { live: { zone = "", mac = "" }, memo }) {
      const entry = findEntry(await entriesOf(pve, { fresh: true }), vnet, ip);
      const isOurs = entry ? sameMac(entry, mac) : (await zoneOf(pve, vnet))?.isListed === false;
      if (isOurs) await release(pve, { zone, vnet, ip, mac: entry?.mac ?? mac });
      // In a zone that PVE does not list, no later read can tell.
      memo.released = "1";
    },
    list: async () => (await entriesOf(pve)).filter(isReservation).map(({ vnet, ip }) => ({ vnet, ip })),
    async review({ inputs: { vnet, ip, macAddress: mac }, creating, refuse, warn }) {
      if (!creating || !context.preview || vnet === undefined) return;
      const planned = context.planned("sdn:Vnet").find(({ name }) => name === vnet);
      const zone = planned && context.planned("sdn:").find(({ name, zone }) => name === planned.zone && !zone);
      if (zone && (zone.ipam !== "pve" || !zone.dhcp))
        refuse("vnet", `is in a zone that will not do. ${notListed(String(zone.name))}`);
      if (planned) return;
      // This run may yet change the zone, or free the address.
      const found = await zoneOf(pve, vnet);
      if (found?.isListed === false) warn("vnet", `is in a zone that will not do as it is. ${notListed(found.zone)}`);
      const entry = ip === undefined ? undefined : findEntry(await entriesOf(pve), vnet, ip);
      if (entry && !sameMac(entry, mac ?? "")) warn("ip", `is in use by ${holderOf(entry)}.`);
    },
  }),
};

const inTurn = <T>(pve: Pve, vnet: string, work: () => Promise<T>): Promise<T> =>
  pve.exclusive(`addresses of ${vnet}`, work);

/** The reservation that follows tells whether the address was freed. */
function ignoreLostReply(error: unknown): void {
  if (!(error instanceof UnknownOutcomeError)) throw error;
}

/** Without an `ip`, the id is known only once PVE has accepted one. */
class AddressKind extends PlainKind {
  override async create(context: Context, job: Job<Fields>): Promise<void> {
    const { vnet, ip, macAddress: mac, subnet } = job.inputs as unknown as Inputs<typeof fields>;
    if (ip !== undefined) return super.create(context, job);
    const { pve } = context;
    const reserved = await inTurn(pve, vnet, () => reserveNextFree(pve, vnet, mac, subnet));
    Object.assign(job.ledger, { id: `${vnet}/${reserved}`, live: { vnet, ip: reserved, mac } });
    await job.reread();
  }
}

export const address = new AddressKind("sdn:Address", definition);
