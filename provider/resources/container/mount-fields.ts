import {
  type Config,
  devices,
  field,
  flag,
  group,
  growsOnly,
  list,
  matching,
  numbered,
  pveSizeInBytes,
  size,
  within,
  storedAsBytes,
} from "../../fields";
import { storageId, volumeId } from "../common";
import { VMID } from "../guest";
import { ownerOf } from "../shared/volumes";
import { mountFormat, mountsIn, parseMount } from "./mount-format";

export const absolutePath = matching(
  /^(?!.*\/\.\.?(\/|$))\//,
  'an absolute path without "." or "..", such as "/srv/data"',
);

const isForeign = (volume: string, config: Config): boolean => ownerOf(volume) !== config[VMID];

const commonFields = {
  storage: field(
    "storage",
    storageId,
    "The storage that holds it. Another one moves it, while the container is shut down.",
    {
      keep: true,
      clears: ["hostPath"],
    },
  ),
  size: field("size", size, "Its least size. It grows in place, also while the container runs, and never shrinks.", {
    effect: "live",
    keep: true,
    ...growsOnly("volume"),
    // To PVE a size of 0 means no quota, which is more than any other size.
    satisfiedBy: (actual, wanted) => pveSizeInBytes(actual) === 0 || pveSizeInBytes(actual) >= pveSizeInBytes(wanted),
  }),
  readOnly: field("ro", flag, "Mount it read-only.", { absent: false }),
  acl: field("acl", flag, "Turn POSIX ACLs on or off, instead of leaving that to the file system."),
  quota: field("quota", flag, "Allow user quotas. Not for unprivileged containers or ZFS.", { absent: false }),
  replicate: field("replicate", flag, "Include it in replication jobs.", { absent: true }),
  shared: field("shared", flag, "Promise that a host path is the same on every node, which allows migration.", {
    absent: false,
  }),
  mountOptions: field(
    "mountoptions",
    list(matching(/^[a-z]+$/, 'one word, such as "noatime"'), { unordered: true }),
    "Options such as `discard`, `noatime` and `noexec`.",
  ),
  idMap: field(
    "idmap",
    matching(
      /^(passthrough|[ug]:\d+:\d+:[1-9]\d*(;[ug]:\d+:\d+:[1-9]\d*)*)$/,
      '"passthrough", or ranges such as "u:1000:1005:1;g:1000:1005:1"',
    ),
    "Ids for this mount alone: `passthrough`, or `u:CONTAINER:DISK:COUNT` entries joined by `;`.",
    { since: "9.2" },
  ),
};

export const rootfs = group(
  "The root file system. A new one has 4G unless it says otherwise, and needs no `storage` if the node has only one for containers.",
  within("rootfs", mountFormat, {
    ...commonFields,
    volume: field("volume", volumeId, "Its volume, which PVE chooses.", { keep: true, generated: true }),
  }),
);

export const mountPoints = devices(
  "MountPoint",
  "Further file systems: a new volume (`storage` and `size`), an existing `volume`, or a `hostPath`.",
  {
    slots: numbered({ mp: 256 }),
    format: mountFormat,
    dataOf: (raw) => parseMount(raw).volume ?? parseMount(raw).hostPath ?? "",
    fields: {
      path: field("mp", storedAsBytes(absolutePath), "Where it appears in the container.", {
        needed: true,
        always: true,
      }),
      ...commonFields,
      volume: field(
        "volume",
        volumeId,
        "An existing volume to mount. One that another id owns outlives the container.",
        {
          keep: true,
          generated: true,
          imported: isForeign,
          clears: ["storage", "size", "hostPath"],
        },
      ),
      hostPath: field(
        "hostPath",
        storedAsBytes(absolutePath),
        "A folder or block device of the node to mount. Needs a password login as root@pam.",
        {
          keep: true,
          clears: ["volume", "storage", "size"],
        },
      ),
      backup: field("backup", flag, "Include it in backups. PVE leaves mount points out unless told to.", {
        absent: false,
      }),
      keepAttributes: field("keepattrs", flag, "Give it the owner and mode of the folder that it is mounted on.", {
        absent: false,
        since: "9.1",
      }),
    },
  },
);

export const volumesIn = (config: Config): string[] => mountsIn(config).flatMap(([, { volume }]) => volume ?? []);
