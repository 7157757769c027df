import { isIP } from "node:net";
import {
  decimal,
  flag,
  formats,
  formatted,
  int,
  list,
  numbered,
  oneOf,
  type Params,
  propertyString,
  required,
  text,
} from "../core";

const mountPath = formats.matching(/^(?!.*\/\.\.?(\/|$))(?!\.\.\/)/, "%s contains illegal character sequences");
const devicePath = formats.matching(/^\/dev\/(?!.*\.\.)/, "%s is not a valid device path");
const nameserver = formats.matching((value) => isIP(value) !== 0, "value does not look like a valid IP address");
const timezone = formats.matching(/^(host|UTC|[A-Z][\w-]+(\/[\w+-]+)+)$/, "invalid time zone '%s'");
const startup = formats.matching(/^(((order=)?|up=|down=)\d+(,|$))+$/, "unable to parse startup options");
const mountOption = "(discard|lazytime|noatime|nodev|noexec|nosuid)";
const deviceName = /[-_.\w\d]+/;

export const rootfsFields = {
  volume: required(formatted(mountPath, { defaultKey: true })),
  size: formatted(formats.diskSize),
  acl: flag(),
  mountoptions: text({ pattern: new RegExp(`${mountOption}(;${mountOption})*`) }),
  idmap: text({ pattern: /passthrough|[ug](:\d+){3}(;[ug](:\d+){3})*/, only: 9 }),
  quota: flag(),
  replicate: flag(),
  ro: flag(),
  shared: flag(),
};

export const mountFields = {
  ...rootfsFields,
  mp: required(formatted(mountPath)),
  backup: flag(),
  keepattrs: flag({ only: 9 }),
};

export const nicFields = {
  name: required(text({ pattern: deviceName })),
  type: oneOf("veth"),
  bridge: text({ pattern: deviceName }),
  hwaddr: formatted(formats.macAddress),
  mtu: int(64, 65535),
  ip: formatted(formats.ipv4Config),
  gw: formatted(formats.ipv4),
  ip6: formatted(formats.ipv6Config),
  gw6: formatted(formats.ipv6),
  firewall: flag(),
  tag: int(1, 4094),
  trunks: text({ pattern: /\d+(?:;\d+)*/ }),
  // PVE keeps a decimal as it was spelled.
  rate: text({ pattern: /\d+(\.\d+)?/ }),
  link_down: flag(),
  "host-managed": flag({ only: 9 }),
};

export const featureFields = {
  mount: text({ pattern: /[a-zA-Z0-9_; ]+/ }),
  nesting: flag(),
  keyctl: flag(),
  fuse: flag(),
  mknod: flag(),
  force_rw_sys: flag(),
};

const deviceFields = {
  path: formatted(devicePath, { defaultKey: true }),
  mode: text({ pattern: /0[0-7]{3}/ }),
  uid: int(0),
  gid: int(0),
  "deny-write": flag(),
};

/** The options of a container's config. */
export const options: Params = {
  arch: oneOf("amd64 i386 arm64 armhf riscv32 riscv64"),
  cmode: oneOf("shell console tty"),
  console: flag(),
  cores: int(1, 8192),
  cpulimit: text({ pattern: /\d+(\.\d+)?/ }),
  cpuunits: int(0, 500_000),
  debug: flag(),
  description: text({ maxLength: 8192 }),
  entrypoint: text({ pattern: /[\t -~\x80-\u{10ffff}]+/u, only: 9 }),
  env: text({ pattern: /\w+=[\t -~\x80-\u{10ffff}]*(\0\w+=[\t -~\x80-\u{10ffff}]*)*/u, only: 9 }),
  features: propertyString(featureFields),
  hookscript: formatted(formats.volumeId),
  hostname: formatted(formats.dnsName, { maxLength: 255 }),
  lock: oneOf("backup create destroyed disk fstrim migrate mounted rollback snapshot snapshot-delete"),
  memory: int(16),
  nameserver: list(nameserver),
  onboot: flag(),
  ostype: oneOf("debian devuan ubuntu centos fedora opensuse archlinux alpine gentoo nixos unmanaged"),
  protection: flag(),
  rootfs: propertyString(rootfsFields),
  searchdomain: list(formats.dnsName),
  startup: formatted(startup),
  swap: int(0),
  tags: list(formats.tag),
  template: flag(),
  timezone: formatted(timezone),
  tty: int(0, 6),
  unprivileged: flag(),
  ...numbered("net", 32, propertyString(nicFields)),
  ...numbered("mp", 256, propertyString(mountFields)),
  ...numbered("dev", 256, propertyString(deviceFields)),
  ...numbered("unused", 256, propertyString({ volume: required(formatted(formats.volumeId, { defaultKey: true })) })),
};

export const bandwidthLimit = decimal(0);

export function presentOption(key: string, value: string): string | number {
  const type = options[key]?.type;
  return type === "integer" || type === "boolean" || key === "snaptime" ? Number(value) : value;
}

/** The config options among a request's parameters. */
export function optionsIn(params: Readonly<Record<string, unknown>>): Record<string, string> {
  const given = Object.entries(params).filter(([key, value]) => key in options && value !== undefined);
  return Object.fromEntries(given.map(([key, value]) => [key, String(value)]));
}
