import { parse } from "yaml";
import type { Cluster } from "../core";
import type { Config, Guest } from "../guests/guest";
import { splitVolumeId, volumesOf } from "../storage";
import { numberedEntries, parseNic } from "./devices";
import { drivesOf } from "./drives";

const SECTOR = 2048;

/** A file in the Joliet root folder of an ISO that is labelled as cloud-init's. */
function seedFile(image: Buffer, name: string): string | undefined {
  const sector = (index: number): Buffer => image.subarray(index * SECTOR, (index + 1) * SECTOR);
  const contentOf = (record: Buffer): Buffer =>
    image.subarray(record.readUInt32LE(2) * SECTOR).subarray(0, record.readUInt32LE(10));
  const joliet = [17, 18].map(sector).find(([type]) => type === 2);
  if (!joliet || sector(16).toString("latin1", 40, 72).trim().toLowerCase() !== "cidata") return undefined;

  const wanted = Buffer.from(name, "utf16le").swap16();
  for (let records = contentOf(joliet.subarray(156)); records[0]; records = records.subarray(records[0])) {
    if (records.subarray(33, 33 + wanted.length).equals(wanted)) return contentOf(records).toString();
  }
  return undefined;
}

interface NetworkConfig {
  network?: NetworkConfig;
  config?: { name?: string; mac_address?: string; subnets?: { address?: string }[] }[] | "disabled";
  ethernets?: Record<string, { match?: { macaddress?: string }; addresses?: string[] }>;
}

/** The cards of a network configuration of version 1 or 2, each by its MAC address or else its name. */
function staticAddresses({ config, ethernets = {} }: NetworkConfig): Map<string | undefined, string[]> {
  return new Map([
    ...(Array.isArray(config) ? config : []).map(
      ({ name, mac_address: mac, subnets = [] }) =>
        [mac?.toLowerCase() ?? name, subnets.flatMap(({ address }) => address ?? [])] as const,
    ),
    ...Object.entries(ethernets).map(
      ([name, { match, addresses = [] }]) => [match?.macaddress?.toLowerCase() ?? name, addresses] as const,
    ),
  ]);
}

function addressesOn(image: Buffer): Map<string | undefined, string[]> | undefined {
  try {
    const settings = parse(seedFile(image, "network-config") ?? "") as NetworkConfig;
    return staticAddresses(settings.network ?? settings);
  } catch {
    // A guest boots without what it cannot read.
    return undefined;
  }
}

/** The static addresses on a NoCloud image in one of the VM's drives, as the `ipconfigN` that would have given them. */
export function noCloudSettings(cluster: Cluster, { config, node }: Guest): Config | undefined {
  const [cards] = drivesOf(config).flatMap(([, { file, media }]) => {
    const image = media === "cdrom" && splitVolumeId(file) && volumesOf(cluster).find(node, file)?.data.bytes;
    return (image && addressesOn(image)) || [];
  });
  if (!cards) return undefined;
  const settings = numberedEntries(config, "net").map(([key, value]): [string, string] => {
    const addresses = cards.get(parseNic(value).macaddr?.toLowerCase()) ?? cards.get(key.replace("net", "eth")) ?? [];
    const [ip = "dhcp", ip6] = [/^[\d.]+\/\d+$/, /^[\da-f]*:[\da-f:]+\/\d+$/i].map((family) =>
      addresses.find((address) => family.test(address)),
    );
    return [key.replace("net", "ipconfig"), `ip=${ip}${ip6 ? `,ip6=${ip6}` : ""}`];
  });
  return Object.fromEntries(settings);
}
