/** A guest as a snapshot or a replication job will find it, once the run has made or changed it. */
import { type Config, type Tree, flag, isTree, toConfig } from "../../fields";
import type { Context } from "../../lifecycle";
import { type GuestType, isForbidden, isMissing, isNodeDown } from "../../pve";
import { formatsOf } from "../shared/storage-types";
import { type StorageEntry, storagesOfCluster } from "../shared/storages";
import { formatOf, ownerOf, storageOf } from "../shared/volumes";
import { GUEST_TOKENS } from "./fields";
import { guestPath } from "./listing";

/** What is undefined cannot be told yet. */
export interface Prospect {
  readonly api: GuestType;
  readonly node?: string;
  readonly isTemplate: boolean;
  readonly disks: readonly ProspectiveDisk[];
  /** False if it may have more volumes than `disks`. */
  readonly isWhole: boolean;
}

export interface ProspectiveDisk {
  readonly name: string;
  /** Empty while it is not made. */
  readonly volume: string;
  readonly storage?: StorageEntry;
  readonly format?: string;
  /** A folder or a device of the node. */
  readonly isHostPath: boolean;
  /** Whether it is the guest's own, and not left out of replication. */
  readonly isReplicated: boolean;
}

type Storages = ReadonlyMap<string, StorageEntry>;
type DiskOutputs = Partial<Record<"storage" | "volume" | "format" | "importFrom" | "hostPath", string>> & {
  replicate?: boolean;
};

const treeOr = (value: unknown): Tree => (isTree(value) ? value : {});

export interface PlannedGuest {
  readonly api: GuestType;
  readonly outputs: Tree;
}

/** An id that is not known yet is that of one of the new guests, so each of those is a candidate. */
export const plannedGuests = ({ planned }: Context, vmId: number | undefined): PlannedGuest[] =>
  (["qemu", "lxc"] as const).flatMap((api) =>
    planned(GUEST_TOKENS[api]).flatMap((outputs) => (outputs.vmId === vmId ? { api, outputs } : [])),
  );

/** Whether it comes from another guest or a backup. A source that is not known yet leaves the disks unknown too. */
export const isCopy = ({ clone, restore, disks, rootfs }: Tree): boolean =>
  (disks ?? rootfs) === undefined ||
  [clone, restore].some((source) =>
    Object.values(treeOr(source)).some((value) => /^(string|number)$/.test(typeof value)),
  );

function fromOutputs(api: GuestType, outputs: Tree, storages: Storages): Prospect {
  const { vmId, node, template, disks, mountPoints, rootfs, efiDisk, tpm, unusedDisks } = outputs;
  const isInherited = isCopy(outputs);
  const stated = Object.entries({ ...treeOr(disks), ...treeOr(mountPoints), rootfs, efiDisk, tpm });
  const found = stated.flatMap(([name, disk]): ProspectiveDisk[] => {
    if (Object.keys(treeOr(disk)).length === 0) return [];
    const {
      volume = "",
      storage: id = storageOf(volume),
      format,
      importFrom,
      hostPath,
      replicate,
    } = disk as DiskOutputs;
    const storage = storages.get(id ?? "");
    // A copy may keep the format of its source.
    const usual = storage && !isInherited && importFrom === undefined ? formatsOf(storage)?.[0] : undefined;
    const owner = ownerOf(volume);
    return [
      {
        name,
        volume,
        storage,
        format: api === "lxc" ? "raw" : (format ?? (volume ? formatOf(volume) : usual)),
        isHostPath: hostPath !== undefined || volume.startsWith("/"),
        isReplicated: replicate !== false && (owner === undefined || owner === String(vmId) || (isInherited && !vmId)),
      },
    ];
  });
  const isWhole = isTree(disks ?? rootfs) && Array.isArray(unusedDisks) && unusedDisks.length === 0;
  return { api, node: node as string | undefined, isTemplate: template === true, disks: found, isWhole };
}

function fromConfig(
  { type: api, node, vmid }: { type: GuestType; node: string; vmid: number },
  config: Config,
  storages: Storages,
): Prospect {
  const disks = Object.entries(config).flatMap(([name, raw]): ProspectiveDisk[] => {
    if (!/^(rootfs|(ide|sata|scsi|virtio|efidisk|tpmstate|mp)\d+)$/.test(name) || raw.includes("media=cdrom"))
      return [];
    const [volume = ""] = raw.split(",");
    const isLeftOut = !flag.decode(/,replicate=(\w+)/.exec(raw)?.[1] ?? "1");
    return [
      {
        name,
        volume,
        storage: storages.get(storageOf(volume) ?? ""),
        format: formatOf(volume),
        isHostPath: volume.startsWith("/"),
        isReplicated: !isLeftOut && ownerOf(volume) === String(vmid),
      },
    ];
  });
  const isWhole = !Object.keys(config).some((key) => /^(unused\d+|parent)$/.test(key));
  return { api, node, isTemplate: config.template === "1", disks, isWhole };
}

async function prospectsOf(context: Context, vmId: number | undefined): Promise<Prospect[]> {
  const { pve } = context;
  const coming = plannedGuests(context, vmId);
  const entry = coming.length === 0 && vmId ? (await pve.guests()).find(({ vmid }) => vmid === vmId) : undefined;
  if (coming.length === 0 && !entry) return [];
  const storages = await storagesOfCluster(pve);
  if (!entry) return coming.map(({ api, outputs }) => fromOutputs(api, outputs, storages));
  try {
    const config = await pve
      .impatient()
      .getShared<object>(
        `${guestPath(entry.type, entry.node, entry.vmid)}/config`,
        { current: true },
        { guest: entry.vmid },
      );
    return [fromConfig(entry, toConfig(config), storages)];
  } catch (error) {
    if (isForbidden(error) || isMissing(error) || isNodeDown(error)) return [];
    throw error;
  }
}

/** The objection to the guest with this id. Of an id that is not known yet, only one that holds for every candidate. */
export async function objectionTo<T>(
  context: Context,
  vmId: number | undefined,
  objection: (guest: Prospect) => T | undefined,
): Promise<T | undefined> {
  const objections = (await prospectsOf(context, vmId)).map(objection);
  return objections.includes(undefined) ? undefined : objections.at(-1);
}
