import {
  type ValueType,
  decimal,
  devices,
  exactText,
  field,
  flag,
  group,
  int,
  ipAddress,
  list,
  matching,
  numbered,
  oneOf,
  otherKeys,
  propertyString,
  restricted,
  setting,
  sizeIn,
  slotMap,
  text,
  within,
  storedAsBytes,
  latin1Only,
} from "../../fields";
import { storageId, volumeId } from "../common";
import { authorizedKeys, guestFields, nameField, restoreFields, searchDomain } from "../guest";
import { idMaps } from "./id-maps";
import { mountPoints, rootfs } from "./mount-fields";
import { rawConfig } from "./raw-config";
import { networks } from "./networks";

const live = { effect: "live" } as const;
const source = { source: true } as const;
const rootFeature = { absent: false, rootOnly: true } as const;

const password: typeof exactText = {
  ...exactText,
  problem: (value) =>
    value.length < 5 || /[\r\n]/.test(value) ? "must be one line of at least 5 characters" : undefined,
};
const variable: typeof exactText = {
  ...exactText,
  problem: (value) => (/^\w+=[\t\P{Cc}]*$/u.test(value) ? undefined : 'must be one line such as "NAME=value"'),
  canonical: (raw) => raw.trimEnd(),
};
/** PVE takes the weights of cgroup v1 too, and clamps them. */
const weight: ValueType<number> = {
  ...int(0, 500_000),
  canonical: (raw) => String(Math.min(Math.max(Number(raw), 1), 10_000)),
};

const ownFields = {
  ...guestFields,
  name: nameField("hostname"),
  osTemplate: setting(
    volumeId,
    "The template archive or OCI image to unpack. A new container needs this, `clone` or `restore`.",
    source,
  ),
  password: setting(password, "Root's password in a container made from `osTemplate`.", { ...source, secret: true }),
  sshKeys: setting(authorizedKeys, "Root's public keys in a container made from `osTemplate`, one to a line.", source),
  restore: group(
    guestFields.restore.description,
    {
      ...restoreFields,
      storage: setting(
        storageId,
        "Where its volumes go. If omitted, `rootfs.storage` or the node's only storage for containers.",
      ),
    },
    source,
  ),
  unprivileged: field(
    "unprivileged",
    flag,
    "Whether its root is an ordinary user on the node. A new container is. Changing it replaces the container.",
    {
      effect: "replace",
      keep: true,
      absent: false,
    },
  ),
  osType: field(
    "ostype",
    matching(/^[a-z]+$/, 'a name such as "debian" or "unmanaged"'),
    "How PVE writes its network and host files. Detected if omitted.",
    {
      keep: true,
      generated: true,
    },
  ),
  arch: field("arch", matching(/^[a-z0-9]+$/, 'a name such as "amd64"'), "Its CPU architecture. Detected if omitted.", {
    keep: true,
    generated: true,
    absent: "amd64",
  }),

  cpu: group(
    "Its share of the node's CPUs.",
    {
      cores: field("cores", int(1, 8192), "How many cores it may use. All of them if omitted."),
      limit: field("cpulimit", decimal(0, 8192), "How many cores' worth of time it gets. 0 is no limit.", {
        absent: 0,
      }),
      units: field("cpuunits", weight, "Its weight against other guests, from 1 to 10000.", { absent: 100 }),
    },
    live,
  ),
  memory: group(
    "Its memory limits.",
    {
      size: field("memory", sizeIn("M", 16), "The most memory that it may use.", { absent: "512M" }),
      swap: field("swap", sizeIn("M"), "The most swap that it may use. A new container gets 512M.", { absent: "0M" }),
    },
    live,
  ),
  rootfs,
  mountPoints,
  networks,
  dnsServers: field("nameserver", list(ipAddress(), { separator: " " }), "Its DNS servers. The node's if omitted."),
  searchDomains: field(
    "searchdomain",
    list(searchDomain, { separator: " " }),
    "Its DNS search domains. The node's if omitted.",
  ),
  timezone: field(
    "timezone",
    matching(/^[\w+-]+(\/[\w+-]+)*$/, 'a zone such as "Europe/Vienna", or "host"'),
    "Its time zone, or `host` for the node's.",
  ),

  features: group(
    "What the container may do. All but `nesting` on an unprivileged container need a password login as root@pam.",
    within("features", propertyString(), {
      nesting: field(
        "nesting",
        flag,
        "Run containers inside it; a recent systemd needs this too. On in a new unprivileged container.",
        { absent: false },
      ),
      keyctl: field("keyctl", flag, "Use the kernel's keyrings, as Docker does.", rootFeature),
      fuse: field("fuse", flag, "Mount FUSE file systems.", rootFeature),
      mknod: field("mknod", flag, "Make device nodes.", rootFeature),
      forceWritableSys: field("force_rw_sys", flag, "Mount `/sys` writable.", rootFeature),
      mount: field(
        "mount",
        list(matching(/^\w+$/, 'a file system type, such as "nfs"'), { unordered: true }),
        "The file system types that it may mount.",
        { rootOnly: true },
      ),
    }),
  ),
  devices: devices("Device", "Device nodes of the host that appear in the container.", {
    slots: numbered({ dev: 256 }),
    format: propertyString({ defaultKey: "path" }),
    rootOnly: true,
    fields: {
      path: field(
        "path",
        matching(/^\/dev\/(?!.*\.\.)./, 'a path under /dev, such as "/dev/net/tun"'),
        "The device on the node.",
        { needed: true, always: true },
      ),
      mode: field(
        "mode",
        matching(/^0[0-7]{3}$/, 'four octal digits, such as "0660"'),
        "Its permissions in the container.",
      ),
      uid: field("uid", int(0), "Its owner in the container."),
      gid: field("gid", int(0), "Its group in the container."),
      denyWrite: field("deny-write", flag, "Refuse writes to it.", { absent: false }),
    },
  }),
  idMaps,
  rawConfig,

  console: group("Its terminals.", {
    enabled: field("console", flag, "Give it `/dev/console`.", { absent: true }),
    mode: field("cmode", oneOf("tty", "console", "shell"), "What PVE's console opens.", { absent: "tty" }),
    ttys: field("tty", int(0, 6), "How many terminals it has.", { absent: 2 }),
  }),
  entrypoint: field("entrypoint", storedAsBytes(text), "The command that runs as its first process.", {
    absent: "/sbin/init",
    since: "9.1",
  }),
  environment: field(
    "env",
    storedAsBytes(list(variable, { separator: "\0", split: /\0/, unordered: true })),
    "That process's whole environment, as `NAME=value`. It replaces that of an OCI image.",
    { since: "9.1" },
  ),
  hookScript: field(
    "hookscript",
    latin1Only(restricted(volumeId, (id) => id.includes(":snippets/"), 'a snippet, such as "local:snippets/hook.sh"')),
    "A script that PVE runs around each start and stop.",
    {
      ...live,
      rootOnly: true,
    },
  ),
  debug: field("debug", flag, "Log more when it starts.", { absent: false }),
};

const BOOKKEEPING = /^(lock|digest|delete|revert|parent|snap(time|state)|unused\d+|lxc)$/;

export const containerFields = {
  ...ownFields,
  extraConfig: slotMap(
    "Extra",
    otherKeys(ownFields, BOOKKEEPING),
    field("extra", storedAsBytes(text), "Options that are newer than this provider, by PVE's keys."),
  ),
};

export type ContainerFields = typeof containerFields;
