import {
  each,
  flag,
  type Format,
  formats,
  formatted,
  int,
  list,
  oneOf,
  type Params,
  parsePropertyString,
  propertyString,
  decimal,
  text,
} from "../core";

const { matching } = formats;

export const contentType = matching(
  /^(images|rootdir|iso|vztmpl|backup|snippets|import|none)$/,
  "invalid content type '%s'",
);
export const storageId = formatted(formats.storageId);

const path = formatted(matching(/^\/[^;()]+/, "value does not look like a valid absolute path"));
const lvmName = formatted(matching(/^[a-z0-9][\w.-]*[a-z0-9]$/i, "lvm name '%s' contains illegal characters"));
const isHost = (host: string): boolean => formats.address(host, 9) === undefined;
const portal = matching(
  (value) => isHost(value) || isHost(value.replace(/:\d+$/, "").replace(/^\[(.*)\]$/, "$1")),
  "value does not look like a valid portal address",
);

const RETENTION: Params = {
  "keep-all": flag(),
  ...each("keep-last keep-hourly keep-daily keep-weekly keep-monthly keep-yearly", int(0)),
};
const consistentRetention: Format = (value) => {
  const { "keep-all": all, ...counts } = parsePropertyString(RETENTION, value);
  return all && Object.values(counts).some(Boolean) ? "keep-all cannot be set together with other options." : undefined;
};

/** Options that an update does not even list. */
export const CREATE_ONLY: Params = {
  ...each("authsupported datastore iscsiprovider share target", text()),
  ...each("path export", path),
  ...each("vgname thinpool", lvmName),
  base: formatted(formats.volumeId),
  portal: formatted(portal),
};

export const CHANGEABLE: Params = {
  ...each("blocksize comstar_hg comstar_tg data-pool encryption-key is_mountpoint keyring lio_tpg", text()),
  ...each("master-pubkey namespace pool saferemove_throughput username", text()),
  ...each("create-base-path create-subdirs disable fuse krbd mkdir nocow nowritecache saferemove", flag()),
  ...each("shared skip-cert-verification sparse tagged_only", flag()),
  ...each("mountpoint subdir zfs-base-path", path),
  ...each("domain password", text({ maxLength: 256 })),
  bwlimit: propertyString(each("clone default migration move restore", decimal(0))),
  content: list(contentType),
  "content-dirs": list(matching(/^[a-z]+=(?!.*\.\.).+$/, "invalid override '%s'")),
  fingerprint: text({ pattern: /([A-Fa-f0-9]{2}:){31}[A-Fa-f0-9]{2}/ }),
  format: oneOf("raw qcow2 subvol vmdk"),
  "fs-name": formatted(formats.configId),
  "max-protected-backups": int(-1),
  monhost: list(portal),
  nodes: list(formats.nodeName),
  options: formatted(matching(/^\S+$/, "invalid options '%s'")),
  port: int(1, 65_535),
  preallocation: oneOf("off metadata falloc full"),
  "prune-backups": propertyString(RETENTION, { format: consistentRetention }),
  "saferemove-stepsize": int(1, 32, { only: 9 }),
  server: formatted(matching(isHost, "value does not look like a valid server name or IP address")),
  smbversion: oneOf("default 2.0 2.1 3 3.0 3.11"),
  "snapshot-as-volume-chain": flag({ only: 9 }),
};
