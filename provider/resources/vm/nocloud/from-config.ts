import { createHash } from "node:crypto";
import { type Config, flag, propertyString } from "../../../fields";
import type { Ledger } from "../../../lifecycle";
import { type Pve, isForbidden, url } from "../../../pve";
import { NODE, VMID, keysIn } from "../../guest";
import { ipConfigOf } from "../cloud-init";
import type { VmInputs } from "../fields";
import { macsOf } from "../networks";
import { percentDecoded } from "../percent";
import { uuidOf } from "../platform";
import { inlineDataOf } from "./fields";
import { recallImage } from "./memory";
import { hasAddresses, hasDns } from "./network-config";
import { type Seed, buildSeed, seedImage } from "./seed";
import type { Dns, GuestSettings } from "./settings";

const words = (raw = ""): string[] => raw.split(/[\s,;]+/).filter(Boolean);

function settingsOf(config: Config, password: string | undefined): GuestSettings {
  return {
    name: config.name ?? `VM${config[VMID]}`,
    identity: `${config[VMID]} ${uuidOf(config)}`,
    user: config.ciuser,
    password,
    hiddenPassword: password === undefined && config.cipassword !== undefined,
    sshKeys: keysIn(percentDecoded(config.sshkeys ?? "")),
    upgrade: flag.decode(config.ciupgrade ?? "1"),
    nics: macsOf(config).map(({ slot, mac = "" }) => {
      const { ip, gw, ip6, gw6 } = ipConfigOf(config, slot);
      return { index: Number(slot.slice(3)), macAddress: mac, ipv4: ip, gateway4: gw, ipv6: ip6, gateway6: gw6 };
    }),
    dns: { servers: words(config.nameserver), searchDomains: words(config.searchdomain) },
    snippets: Object.keys(propertyString().parse(config.cicustom ?? "")),
    windows: config.ostype?.startsWith("w"),
  };
}

/** Undefined if the login may not read it. */
async function dnsOfNode(pve: Pve, node: string): Promise<Dns | undefined> {
  try {
    const { search, dns1, dns2, dns3 } = await pve.getStable<Partial<Record<string, string>>>(url`/nodes/${node}/dns`);
    return { servers: [dns1, dns2, dns3].flatMap((server) => server ?? []), searchDomains: words(search) };
  } catch (error) {
    if (isForbidden(error)) return undefined;
    throw error;
  }
}

export interface Image extends Pick<Seed, "warnings"> {
  bytes: Buffer;
  sha256: string;
  nodeDns?: Dns;
}

/** The image for a VM's config, or for its config as it will be. */
export async function imageFor(pve: Pve, config: Config, inputs: VmInputs, ledger: Readonly<Ledger>): Promise<Image> {
  const data = inlineDataOf(inputs) ?? {};
  const settings = settingsOf(config, inputs.cloudInit?.password);
  const { servers, searchDomains } = settings.dns;
  const configuresNetwork = data.networkData === undefined && (settings.nics.some(hasAddresses) || hasDns(settings));
  const node = configuresNetwork && (servers.length === 0 || searchDomains.length === 0) ? config[NODE] : undefined;
  const nodeDns = recallImage(ledger).nodeDns ?? (node ? await dnsOfNode(pve, node) : undefined);

  const seed = await buildSeed(data, { ...settings, nodeDns });
  const lacksDns = node !== undefined && nodeDns === undefined && servers.length === 0;
  const warnings = lacksDns
    ? [
        ...seed.warnings,
        "The cloud-init image names no DNS server, as this login may not read the node's. Declare cloudInit.dnsServers.",
      ]
    : seed.warnings;
  const bytes = seedImage(seed);
  return { bytes, sha256: createHash("sha256").update(bytes).digest("hex"), warnings, nodeDns };
}
