import { createHash } from "node:crypto";
import { unescape } from "node:querystring";
import { type Cluster, splitList } from "../core";
import type { Config, Guest } from "../guests/guest";
import { ask, nodeResolver } from "../guests/hooks";
import { ipConfigFields, numberedEntries, parseNic } from "./devices";
import { parseFields } from "./property-strings";
import { isWindows } from "./vm";

type Lines = (string | false | undefined)[];

interface Dns {
  servers: string[];
  domains: string[];
}

const join = (lines: Lines): string => lines.flatMap((line) => (typeof line === "string" ? `${line}\n` : [])).join("");
const indent = (spaces: number, lines: Lines): Lines => lines.map((line) => line && " ".repeat(spaces) + line);

function userData({ config, vmid }: Guest): string {
  const { name = `VM${vmid}`, searchdomain, ciuser, cipassword, sshkeys } = config;
  const keys = unescape(sshkeys ?? "")
    .split("\n")
    .filter((key) => key.trim());
  return join([
    "#cloud-config",
    `hostname: ${name.split(".")[0]}`,
    "manage_etc_hosts: true",
    `fqdn: ${name.includes(".") || !searchdomain ? name : `${name}.${searchdomain}`}`,
    ciuser && `user: ${ciuser}`,
    ciuser === "root" && "disable_root: False",
    cipassword && `password: ${cipassword}`,
    sshkeys && "ssh_authorized_keys:",
    ...keys.map((key) => `  - ${key}`),
    "chpasswd:\n  expire: False",
    ciuser !== "root" && "users:\n  - default",
    config.ciupgrade !== "0" && "package_upgrade: true",
  ]);
}

function splitIpv4(cidr: string): [address: string, netmask: string] {
  const [address = "", prefix] = cidr.split("/");
  const octets = [0, 8, 16, 24].map((start) => 256 - 2 ** (8 - Math.min(8, Math.max(0, Number(prefix) - start))));
  return [address, octets.join(".")];
}

const configuredCards = (config: Config) =>
  numberedEntries(config, "net").flatMap(([key, value]) => {
    const ipconfig = config[key.replace("net", "ipconfig")];
    if (!ipconfig) return [];
    const settings = parseFields(ipConfigFields, ipconfig.trim() || "ip=dhcp,ip6=dhcp");
    return [{ name: key.replace("net", "eth"), mac: parseNic(value).macaddr?.toLowerCase(), ...settings }];
  });

function noCloudNetwork(config: Config, { servers, domains }: Dns): string {
  const cards = configuredCards(config).flatMap(({ name, mac, ip, gw, ip6, gw6 }) => {
    const [address, netmask] = splitIpv4(ip ?? "");
    const v4 =
      ip === "dhcp"
        ? ["- type: dhcp4"]
        : ["- type: static", `  address: '${address}'`, `  netmask: '${netmask}'`, gw && `  gateway: '${gw}'`];
    const automatic = { dhcp: "dhcp6", auto: "ipv6_slaac" }[ip6 ?? ""];
    const v6 = automatic
      ? [`- type: ${automatic}`]
      : ["- type: static6", `  address: '${ip6}'`, gw6 && `  gateway: '${gw6}'`];
    return [
      "- type: physical",
      ...indent(2, [`name: ${name}`, `mac_address: '${mac}'`, "subnets:", ...(ip ? v4 : []), ...(ip6 ? v6 : [])]),
    ];
  });
  const listed = (title: string, items: string[]): Lines =>
    items.length > 0 ? indent(2, [title, ...items.map((item) => `- '${item}'`)]) : [];
  return join([
    "version: 1",
    "config:",
    ...indent(4, [...cards, "- type: nameserver", ...listed("address:", servers), ...listed("search:", domains)]),
  ]);
}

function configDriveNetwork(config: Config, { servers, domains }: Dns): string {
  const stanza = (head: string, value: string | undefined, [address, netmask]: string[], gateway?: string): Lines => {
    if (!value) return [];
    if (!value.includes("/")) return [`${head} ${value}`];
    return [
      `${head} static`,
      ...indent(8, [`address ${address}`, `netmask ${netmask}`, gateway && `gateway ${gateway}`]),
    ];
  };
  const cards = configuredCards(config).flatMap(({ name, ip, gw, ip6, gw6 }) => [
    `auto ${name}`,
    ...stanza(`iface ${name} inet`, ip, splitIpv4(ip ?? ""), gw),
    ...stanza(`iface ${name} inet6`, ip6, ip6?.split("/") ?? [], gw6),
  ]);
  const dns = [
    servers.length > 0 && `dns_nameservers ${servers.join(" ")}`,
    domains.length > 0 && `dns_search ${domains.join(" ")}`,
  ];
  return join(["auto lo", "iface lo inet loopback", "", ...indent(8, dns), ...cards]);
}

/** The documents that PVE generates, whatever `cicustom` says. The instance id is a hash of the other two. */
export function cloudInitData(cluster: Cluster, guest: Guest): Record<string, string> {
  const { config } = guest;
  const host = ask(nodeResolver, cluster, guest.node);
  const dns = {
    servers: splitList(config.nameserver ?? host?.servers),
    domains: splitList(config.searchdomain ?? host?.search),
  };
  const isNoCloud = config.citype ? config.citype === "nocloud" : !isWindows(config);
  const user = userData(guest);
  const network = isNoCloud ? noCloudNetwork(config, dns) : configDriveNetwork(config, dns);
  const id = createHash("sha1")
    .update(user + network)
    .digest("hex");
  const configDriveMeta = join([
    "{",
    ...indent(5, [`"uuid": "${id}",`, '"network_config": { "content_path": "/content/0000" }']),
    "}",
  ]);
  return { user, network, meta: isNoCloud ? `instance-id: ${id}\n` : configDriveMeta };
}
