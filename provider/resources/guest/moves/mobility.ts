import type { Config, Finding, Path } from "../../../fields";
import type { Params, Pve } from "../../../pve";
import type { StorageEntry } from "../../shared/storages";
import type { Guest } from "../guest";

/** A slot that holds a volume. */
export interface Disk {
  readonly slot: string;
  readonly path: Path;
  readonly volume: string;
  /** Where the config wants it, which in a plan may not be where it is. */
  readonly storage: string;
  readonly format?: string;
  readonly bytes: number;
  /** A TPM's state, which a running VM neither mirrors nor lets move. */
  readonly isHeld?: boolean;
  /** The cloud-init drive. It holds nothing that PVE cannot write again. */
  readonly isGenerated?: boolean;
}

/** What holds a guest to its node. Without a path, it is reported under what asked for the move. */
export type Tie = Pick<Finding, "message"> & Partial<Finding>;

/** How one type of guest moves between storages and nodes. */
export interface Mobility {
  disks(config: Config): Disk[];
  /** By key. `isLocal` tells whether other nodes cannot see a volume. */
  ties(config: Config, node: string, isLocal: (volume: string) => boolean): Map<string, Tie>;
  /** The nodes that lack a device which the guest maps, each with the keys. */
  unmappedOn?(pve: Pve, config: Config): Promise<Map<string, string[]>>;
  /** A field with which this PVE migrates the guest only while it is stopped. */
  barsLiveMove?(pve: Pve, config: Config): Promise<string | undefined>;
  /** The format that a volume has after a move to a storage. */
  formatOn(storage: StorageEntry, format: string): string;
  moveDisk(guest: Guest, disk: Disk, to: { storage: string; format?: string }): Promise<void>;
  migrationParams(isRunning: boolean, storageMap: string | undefined): Params;
}

/** A linked clone names its template's volume before its own. */
export const isLinkedVolume = (volume: string): boolean => /base(vol)?-\d+-[^/]*\//.test(volume);
