import { type Config, valueAt } from "../../../fields";
import type { StorageEntry } from "../../shared/storages";
import { ownerOf, storageOf } from "../../shared/volumes";
import { unusedSlots } from "../drives";
import { type GuestInputs, VMID } from "../fields";
import type { GuestModel } from "../model";
import { type Disk, isLinkedVolume } from "./mobility";
import type { Cargo } from "./route";

/** A guest that is about to move. */
export interface Traveller {
  readonly model: GuestModel;
  readonly inputs: GuestInputs;
  readonly config: Config;
  readonly disks: readonly Disk[];
  readonly snapshots: readonly { name: string; config: Config }[];
  readonly isLive: boolean;
  /** The storages of its node. */
  readonly storages: ReadonlyMap<string, StorageEntry>;
  /** Where disks that declare no storage go: by slot, or else if they are local. */
  readonly homes: Readonly<Record<string, string>>;
  readonly fallback?: string;
}

export const declaredStorage = (inputs: GuestInputs, { path }: Pick<Disk, "path">): string | undefined =>
  valueAt(inputs, [...path, "storage"]) as string | undefined;

export function wantedStorage({ inputs, storages, homes, fallback }: Traveller, disk: Disk): string | undefined {
  const isLocal = !storages.get(storageOf(disk.volume) ?? "")?.shared;
  return declaredStorage(inputs, disk) ?? homes[disk.slot] ?? (isLocal ? fallback : undefined);
}

/** The volumes that a migration takes along or needs on the other node, but for a cloud-init drive. */
export function cargoOf(traveller: Traveller): Cargo[] {
  const { model, config, snapshots, isLive, storages, fallback } = traveller;
  const disksIn = (section: Config): Disk[] => model.mobility.disks(section).filter(({ isGenerated }) => !isGenerated);
  const isShared = (volume: string): boolean => Boolean(storages.get(storageOf(volume) ?? "")?.shared);
  const holders = (volume: string): string[] =>
    snapshots.flatMap(({ name, config: section }) =>
      disksIn(section).some((disk) => disk.volume === volume) ? name : [],
    );

  // Another owner's local volume is a tie, and is gone by the time of the migration.
  const attached = traveller.disks
    .filter(({ isGenerated }) => !isGenerated)
    .filter(({ volume }) => ownerOf(volume) === config[VMID] || isShared(volume))
    .map((disk): Cargo => {
      const { volume, slot, path, bytes, isHeld } = disk;
      const [isOwn, held] = [ownerOf(volume) === config[VMID], holders(volume)];
      const isMovable = isOwn && held.length === 0 && !(isLive && isHeld);
      const wanted = isOwn ? wantedStorage(traveller, disk) : undefined;
      return {
        volume,
        slot,
        path,
        bytes,
        wanted,
        isMovable,
        isMirrored: isLive && !isHeld,
        isLinked: isLinkedVolume(volume),
        snapshots: held,
      };
    });
  const aside = [
    ...Object.values(unusedSlots(config)),
    ...snapshots.flatMap(({ config: section }) => [
      ...disksIn(section).map(({ volume }) => volume),
      section.vmstate ?? "",
    ]),
  ].filter((volume) => ownerOf(volume) === config[VMID] && !attached.some((cargo) => cargo.volume === volume));
  return [
    ...attached,
    ...[...new Set(aside)].map((volume) => ({
      volume,
      bytes: 0,
      wanted: isShared(volume) ? undefined : fallback,
      isMovable: false,
      isMirrored: false,
      isLinked: isLinkedVolume(volume),
      snapshots: holders(volume),
    })),
  ];
}
