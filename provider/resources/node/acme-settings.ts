import { type Config, propertyString, toConfig } from "../../fields";
import { type Pve, url } from "../../pve";

export const DOMAIN_SLOTS = 6;
export const domainFormat = propertyString({ defaultKey: "domain" });

const DOMAIN_KEYS = Array.from({ length: DOMAIN_SLOTS }, (_, slot) => `acmedomain${slot}`);
const KEYS = ["acme", ...DOMAIN_KEYS];
const accountFormat = propertyString();

export interface AcmeSettings {
  /** The keys of the node's options that they take up. */
  readonly raw: Config;
  readonly account?: string;
  /** Each as a property string. */
  readonly domains: string[];
}

export async function readAcmeSettings(pve: Pve, node: string): Promise<AcmeSettings> {
  const options = toConfig(await pve.get<object>(url`/nodes/${node}/config`));
  const { account, domains = "" } = accountFormat.parse(options.acme ?? "");
  return {
    raw: Object.fromEntries(Object.entries(options).filter(([key]) => KEYS.includes(key))),
    account,
    domains: [...domains.split(";").filter(Boolean), ...DOMAIN_KEYS.flatMap((key) => options[key] ?? [])],
  };
}

export const needsOwnSlot = (domain: string): boolean => {
  const { plugin = "standalone", alias } = domainFormat.parse(domain);
  return plugin !== "standalone" || alias !== undefined;
};

/** Domains with a plugin take a numbered key each. The others share one list, which has no limit. */
export function encodeAcmeSettings(account: string | undefined, domains: readonly string[]): Config {
  const plain = domains.filter((domain) => !needsOwnSlot(domain)).map((domain) => domainFormat.parse(domain).domain);
  const acme = accountFormat.print({
    account: account ?? "default",
    ...(plain.length > 0 && { domains: plain.join(";") }),
  });
  return {
    acme,
    ...Object.fromEntries(domains.filter(needsOwnSlot).map((domain, slot) => [`acmedomain${slot}`, domain])),
  };
}

export async function writeAcmeSettings(pve: Pve, node: string, raw: Config): Promise<void> {
  const unset = KEYS.filter((key) => raw[key] === undefined).join(",");
  await pve.put(url`/nodes/${node}/config`, { ...raw, delete: unset || undefined }, { repeatable: true });
}
