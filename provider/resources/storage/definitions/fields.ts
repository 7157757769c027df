import { posix } from "node:path";
import {
  type Fields,
  type Leaf,
  type ValueType,
  decimal,
  exactText,
  field,
  flag,
  group,
  int,
  list,
  matching,
  oneOf,
  propertyString,
  text,
  within,
  storedAsBytes,
  latin1Only,
} from "../../../fields";
import type { Inspection } from "../../../lifecycle";

export const FIXED = { required: true, effect: "replace" } as const;

const canonical = (path: string): string => posix.normalize(path).replace(/(.)\/$/, "$1");

export const absolutePath: ValueType<string> = {
  ...matching(/^\/[^;()]+$/, 'an absolute path such as "/mnt/data"'),
  canonical,
};
export const localPath: ValueType<string> = {
  ...matching(/^\/[-/\w.@]+$/, 'an absolute path of letters, digits and - _ . @, such as "/mnt/data"'),
  canonical,
};
export const host = matching(/^[a-z0-9:][a-z0-9.:-]*$/i, 'a host name or an address, such as "nas.example.com"');
export const hostAndPort = matching(/^[a-z0-9:[][a-z0-9.:\]-]*$/i, "a host name or an address, with or without a port");
export const lvmName = matching(/^[a-z0-9][\w.-]*[a-z0-9]$/i, "an LVM name of two or more letters, digits and - _ .");

const COUNTS = ["keep-last", "keep-hourly", "keep-daily", "keep-weekly", "keep-monthly", "keep-yearly"];
const keep = (part: string, description: string): Leaf<number> =>
  field(`keep-${part}`, int(0), description, { absent: 0, clears: ["keep-all"] });

export const backupFields = {
  retention: group(
    "Which backups are kept when a job has no rule of its own.",
    within("prune-backups", propertyString(), {
      keepAll: field("keep-all", flag, "Never prune. It excludes the other rules.", { absent: false, clears: COUNTS }),
      keepLast: keep("last", "How many of the newest backups stay."),
      keepHourly: keep("hourly", "For how many hours one backup each stays."),
      keepDaily: keep("daily", "For how many days one backup each stays."),
      keepWeekly: keep("weekly", "For how many weeks one backup each stays."),
      keepMonthly: keep("monthly", "For how many months one backup each stays."),
      keepYearly: keep("yearly", "For how many years one backup each stays."),
    }),
  ),
  maxProtectedBackups: field(
    "max-protected-backups",
    int(-1),
    "How many backups of one guest may be protected; -1 is no limit.",
  ),
};

export function validateRetention({ inputs, refuse }: Inspection<Fields>): void {
  const { keepAll, ...counts } = (inputs.retention ?? {}) as Record<string, unknown>;
  if (keepAll && Object.values(counts).some(Boolean))
    refuse("retention.keepAll", "excludes the other rules. Keep either it or them.");
}

const limit = (part: string, work: string): Leaf<number> => field(part, decimal(0), `The limit for ${work}, in KiB/s.`);

export const bandwidthLimits = group(
  "How fast PVE's own work may read and write.",
  within("bwlimit", propertyString(), {
    default: limit("default", "work without a limit of its own"),
    clone: limit("clone", "clones"),
    migration: limit("migration", "migrations"),
    move: limit("move", "moving disks"),
    restore: limit("restore", "restores"),
  }),
);

export const shared = field(
  "shared",
  flag,
  "Tells PVE that every node sees the same data here. It does not share anything.",
  { absent: false },
);

export const folderFields = {
  createBasePath: field("create-base-path", flag, "Create the storage's folder if it is missing.", { absent: true }),
  createSubdirs: field("create-subdirs", flag, "Create a folder for each type of content.", { absent: true }),
  mkdir: field("mkdir", flag, "The deprecated form of `createBasePath` and `createSubdirs` together.", {
    absent: true,
  }),
  ...backupFields,
};

export const contentDirs = field(
  "content-dirs",
  list(
    matching(
      /^(images|rootdir|iso|vztmpl|backup|snippets|import)=(?!.*\.\.).+$/,
      'a content type and a relative folder, such as "iso=media/iso"',
    ),
    { separator: ",", unordered: true },
  ),
  "Other folders than PVE's own for some types of content, each as `type=folder`.",
);

export const diskFormat = (...formats: string[]): Leaf<string> =>
  field("format", oneOf(...formats), "The format of new disks that name none.", { absent: "raw" });

export const preallocation = field(
  "preallocation",
  oneOf("off", "metadata", "falloc", "full"),
  "How much of a new disk is set aside at once.",
  { absent: "metadata" },
);

export const volumeChains = (effect?: "replace"): Leaf<boolean> =>
  field("snapshot-as-volume-chain", flag, "Keep snapshots as chains of qcow2 volumes.", {
    absent: false,
    since: "9.0",
    effect,
  });

const yesNoOrPath: ValueType<string> = {
  ...matching(/^(yes|no|\/.+)$/, '"yes", "no" or an absolute path'),
  decode: (raw) => (raw.startsWith("/") ? raw : flag.decode(raw) ? "yes" : "no"),
  canonical: (raw) => canonical(yesNoOrPath.decode(raw)),
};

export const isMountPoint = field(
  "is_mountpoint",
  storedAsBytes(yesNoOrPath),
  '"yes" if the path is mounted by other means, or else the mount point that it lies under. The storage is offline until that is mounted.',
  { absent: "no" },
);

/** Of a storage that PVE mounts from the network. */
export const mountFields = {
  path: field("path", storedAsBytes(absolutePath), "Where the nodes mount it. `/mnt/pve/NAME` if omitted.", {
    effect: "replace",
    always: true,
    generated: true,
    imported: (raw, { storage }) => raw !== `/mnt/pve/${storage}`,
  }),
  options: field(
    "options",
    latin1Only(list(matching(/^\S+$/, 'a mount option, such as "vers=4.2"'), { separator: ",", split: /,/ })),
    "Mount options.",
  ),
  contentDirs,
  ...folderFields,
  bandwidthLimits,
};

export const cephFields = {
  monitors: field(
    "monhost",
    list(hostAndPort, { unordered: true }),
    "The monitors of an external Ceph cluster. The nodes' own Ceph is used if omitted.",
  ),
  username: field("username", storedAsBytes(text), "The Ceph user, without `client.`.", { absent: "admin" }),
  keyring: field(
    "keyring",
    exactText,
    "That user's keyring for RBD, or its bare secret for CephFS. Only for an external cluster.",
    { writeOnly: "hidden" },
  ),
};
