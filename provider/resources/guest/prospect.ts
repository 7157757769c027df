/** A guest as a snapshot or a replication job will find it, once the run has made or changed it. */
import { type Config, type Tree, isTree, toConfig } from "../../fields";
import type { Context } from "../../lifecycle";
import { type GuestEntry, type GuestType, type Pve, isForbidden, isMissing, isNodeDown } from "../../pve";
import { dataDrivesIn } from "../shared/attachments";
import { type StorageEntry, storagesOfCluster } from "../shared/storages";
import { formatOf, ownerOf, storageOf, storagesOf } from "../shared/volumes";
import { unusedSlots } from "./drives";
import { GUEST_TOKENS, NODE, VMID, isTemplate } from "./fields";
import { guestPath, snapshotConfigs } from "./listing";

/** What is undefined cannot be told yet. */
export interface Prospect {
  readonly api: GuestType;
  readonly node?: string;
  readonly isTemplate: boolean;
  readonly disks: readonly ProspectiveDisk[];
  /** Where it may have volumes beside `disks`: unused ones, and those of its snapshots. */
  otherStorages(): Promise<(StorageEntry | undefined)[] | undefined>;
}

export interface ProspectiveDisk {
  readonly name: string;
  /** Empty while it is not made. */
  readonly volume: string;
  readonly storage?: StorageEntry;
  readonly format?: string;
  /** A folder or a device of the node. */
  readonly isHostPath: boolean;
  readonly isOwn: boolean;
  /** False if it is declared to be left out of replication. */
  readonly isReplicated: boolean;
}

type Storages = ReadonlyMap<string, StorageEntry>;
type DiskOutputs = Partial<Record<"storage" | "volume" | "format" | "hostPath", string>> & {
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

function disksInOutputs(outputs: Tree, storages: Storages, api: GuestType): ProspectiveDisk[] {
  const { vmId, disks, mountPoints, rootfs, efiDisk, tpm } = outputs;
  const stated = Object.entries({ ...treeOr(disks), ...treeOr(mountPoints), rootfs, efiDisk, tpm });
  return stated.flatMap(([name, disk]): ProspectiveDisk[] => {
    if (Object.keys(treeOr(disk)).length === 0) return [];
    const { volume = "", storage = storageOf(volume), format, hostPath, replicate } = disk as DiskOutputs;
    const owner = ownerOf(volume);
    return [
      {
        name,
        volume,
        storage: storages.get(storage ?? ""),
        format: api === "lxc" ? "raw" : (format ?? (volume ? formatOf(volume) : undefined)),
        isHostPath: hostPath !== undefined || volume.startsWith("/"),
        isReplicated: replicate !== false,
        isOwn: owner === undefined || owner === String(vmId) || (isCopy(outputs) && !vmId),
      },
    ];
  });
}

const disksInConfig = (config: Config, storages: Storages): ProspectiveDisk[] =>
  dataDrivesIn(config).map(({ slot, volume, isReplicated }) => ({
    name: slot,
    volume,
    storage: storages.get(storageOf(volume) ?? ""),
    format: formatOf(volume),
    isHostPath: volume.startsWith("/"),
    isReplicated,
    isOwn: ownerOf(volume) === config[VMID],
  }));

/** Undefined if it cannot be read. */
async function configOf(pve: Pve, { type, node, vmid }: GuestEntry): Promise<Config | undefined> {
  try {
    const path = `${guestPath(type, node, vmid)}/config`;
    const reply = await pve.impatient().getShared<object>(path, { current: true }, { guest: vmid });
    return toConfig({ ...reply, [VMID]: vmid, [NODE]: node });
  } catch (error) {
    if (isForbidden(error) || isMissing(error) || isNodeDown(error)) return undefined;
    throw error;
  }
}

/** The storages of every volume that the guest owns now: attached, unused or held by a snapshot. */
async function storagesInUse(pve: Pve, entry: GuestEntry): Promise<string[] | undefined> {
  const config = await configOf(pve, entry);
  if (!config) return undefined;
  const snapshots = config.parent ? await snapshotConfigs(pve, entry.type, config) : [];
  const volumes = [config, ...snapshots.map((snapshot) => snapshot.config)].flatMap((section) => [
    ...dataDrivesIn(section).flatMap(({ volume, isReplicated }) => (isReplicated ? volume : [])),
    ...Object.values(unusedSlots(section)),
    section.vmstate ?? "",
  ]);
  return storagesOf(volumes.filter((volume) => ownerOf(volume) === config[VMID]));
}

async function prospectsOf(context: Context, vmId: number | undefined): Promise<Prospect[]> {
  const { pve } = context;
  const coming = plannedGuests(context, vmId);
  const entry = vmId ? (await pve.guests()).find(({ vmid }) => vmid === vmId) : undefined;
  if (coming.length === 0 && !entry) return [];
  const storages = await storagesOfCluster(pve);
  const present = async (takenTo?: string) => {
    const found = (entry ? await storagesInUse(pve, entry) : [])?.map((name) => storages.get(name));
    // A migration may take local volumes to another storage.
    return takenTo && found?.some((storage) => !storage?.shared) ? [...found, storages.get(takenTo)] : found;
  };
  if (coming.length > 0)
    return coming.map(({ api, outputs }) => ({
      api,
      node: outputs.node as string | undefined,
      isTemplate: outputs.template === true,
      disks: disksInOutputs(outputs, storages, api),
      async otherStorages() {
        const { storage } = treeOr(outputs.migration);
        if (isTree(outputs.disks ?? outputs.rootfs)) return present(storage as string | undefined);
      },
    }));
  const config = entry && (await configOf(pve, entry));
  if (!entry || !config) return [];
  const disks = disksInConfig(config, storages);
  return [{ api: entry.type, node: entry.node, isTemplate: isTemplate(config), disks, otherStorages: present }];
}

/** The objection to the guest with this id. Of an id that is not known yet, only one that holds for every candidate. */
export async function objectionTo<T>(
  context: Context,
  vmId: number | undefined,
  objection: (guest: Prospect) => T | undefined | Promise<T | undefined>,
): Promise<T | undefined> {
  const objections = await Promise.all((await prospectsOf(context, vmId)).map(async (guest) => objection(guest)));
  return objections.some((found) => found === undefined) ? undefined : objections.at(-1);
}
