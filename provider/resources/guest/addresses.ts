import { BlockList, isIP } from "node:net";
import { type Config, type Values, toConfig } from "../../fields";
import { STARTED, type interfaceFields } from "./fields";

export interface ReportedInterface {
  name: string;
  mac?: string;
  addresses: string[];
}
export interface Card {
  slot: string;
  mac?: string;
  addresses: string[];
}
export type Interface = Values<typeof interfaceFields> & { ipv4Addresses: string[]; ipv6Addresses: string[] };

export const INTERFACES = "@interfaces";

const familyOf = (address: string): "ipv4" | "ipv6" => (isIP(address) === 4 ? "ipv4" : "ipv6");

export function isInNetwork(address: string, cidr: string): boolean {
  const [network = "", prefix] = cidr.split("/");
  if (isIP(address) !== isIP(network)) return false;
  const block = new BlockList();
  block.addSubnet(network, Number(prefix), familyOf(network));
  return block.check(address, familyOf(address));
}

const UNREACHABLE = /^(127\.|169\.254\.|0\.0\.0\.0$|::1?$|fe[89ab][0-9a-f]:)/i;

const usable = (addresses: readonly string[], family: 4 | 6): string[] =>
  addresses
    .map((address) => address.replace(/[/%].*/, ""))
    .filter((address) => isIP(address) === family && !UNREACHABLE.test(address));

/** A card that PVE passes through has no MAC in the config; it is known by a name that no bridge or tunnel has. */
const PHYSICAL = /^(en[ops]|eth\d|wl|ib)/;

/** The guest's own cards in slot order, without loopback, container bridges and tunnels. */
export function ownInterfaces(reported: readonly ReportedInterface[], cards: readonly Card[]): Interface[] {
  const own = reported.flatMap(({ name, mac = "", addresses }) => {
    const index = cards.findIndex((card) => card.mac?.toLowerCase() === mac.toLowerCase());
    if (index < 0 && !PHYSICAL.test(name)) return [];
    const found = { name, network: cards[index]?.slot, macAddress: mac.toUpperCase() };
    return [
      {
        rank: index < 0 ? cards.length : index,
        ...found,
        ipv4Addresses: usable(addresses, 4),
        ipv6Addresses: usable(addresses, 6),
      },
    ];
  });
  return own.sort((a, b) => a.rank - b.rank || a.name.localeCompare(b.name)).map(({ rank, ...rest }) => rest);
}

export const addressesOf = (interfaces: readonly Interface[]): string[] =>
  interfaces.flatMap(({ ipv4Addresses, ipv6Addresses }) => [...ipv4Addresses, ...ipv6Addresses]);

/** The addresses that the guest last reported, kept while it is stopped or silent. */
export const LAST_ADDRESSES = "@lastAddresses";

/**
 * The config with its address outputs worked out anew: what the running guest reports, else its static addresses, else
 * the last that it reported. They never just vanish, as a firewall rule without its source would admit everyone.
 */
export function withAddresses(config: Config, cards: readonly Card[], preferred?: string): Config {
  const reported = addressesOf(JSON.parse(config[INTERFACES] ?? "[]") as Interface[]);
  const runs = config[STARTED] === "1";
  const earlier = cards.length > 0 ? (config[LAST_ADDRESSES]?.split(" ") ?? []) : [];
  const last = ([4, 6] as const).flatMap((family) =>
    usable(usable(reported, family).length > 0 ? reported : earlier, family),
  );
  const known = [...(runs ? reported : []), ...cards.flatMap(({ addresses }) => addresses), ...last];
  const first = (family: 4 | 6): string | undefined => {
    const addresses = usable(known, family);
    return addresses.find((address) => preferred && isInNetwork(address, preferred)) ?? addresses[0];
  };
  return toConfig({
    ...config,
    [INTERFACES]: runs ? config[INTERFACES] : undefined,
    [LAST_ADDRESSES]: last.join(" ") || undefined,
    "@ipv4": first(4),
    "@ipv6": first(6),
  });
}
