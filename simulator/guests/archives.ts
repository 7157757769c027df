import { type Cluster, failure } from "../core";
import { splitVolumeId, storagesOf, type Volume, type VolumeData, volumesOf } from "../storage";
import type { Config, Guest, GuestType, RawLine } from "./guest";
import { isUnusedKey, type Job, kindOf } from "./kind";
import { omitKeys, SNAPSHOT_KEYS } from "./snapshots";
import { copyMs, discardVolumes } from "./volumes";

export interface ArchivedVolume {
  /** The option that held it. */
  key: string;
  storage: string;
  format: string;
  size: number;
  data: VolumeData;
}

/** What a backup holds. */
export class Archive {
  readonly type: GuestType;
  readonly config: Config;
  readonly rawLines: RawLine[];
  readonly volumes: ArchivedVolume[];

  constructor(cluster: Cluster, guest: Guest) {
    this.type = guest.type;
    this.config = omitKeys(guest.config, (key) => key === "lock" || isUnusedKey(key) || SNAPSHOT_KEYS.includes(key));
    this.rawLines = [...guest.rawLines];
    const included = kindOf(guest.type)
      .volumes(this.config)
      .filter(({ volid, backup }) => backup && splitVolumeId(volid));
    this.volumes = included.map(({ key, volid }) => {
      const { format, size, data } = volumesOf(cluster).get(guest.node, volid);
      return { key, storage: volumesOf(cluster).parse(volid).storage.id, format, size, data };
    });
  }
}

export function readArchive(cluster: Cluster, node: string, volid: string): Archive {
  const volume = volumesOf(cluster).find(node, volid);
  if (!volume) throw failure(`can't find archive file '${volumesOf(cluster).path(volid)}'`);
  if (!(volume.backup instanceof Archive)) throw failure(`unable to read archive '${volid}'`);
  return volume.backup;
}

/**
 * Makes new volumes with the archive's data, by option. Each goes where it was, unless `storage` is given, and keeps its
 * format if the storage has it, unless `formatOn` decides. A failure leaves none behind.
 */
export async function restoreVolumes(
  { cluster, guest, task }: Job,
  archive: Archive,
  options: { storage?: string; formatOn?: (storageId: string) => string } = {},
): Promise<Map<string, Volume>> {
  const restored = new Map<string, Volume>();
  try {
    for (const { key, size, data, ...source } of archive.volumes) {
      const storage = options.storage ?? source.storage;
      const { formats } = storagesOf(cluster).enabled(storage, guest.node);
      const format = options.formatOn?.(storage) ?? formats.find((known) => known === source.format);
      const volume = await volumesOf(cluster).allocate(
        guest.node,
        { storage, owner: guest.vmid, size, format },
        (line) => task.log(line),
      );
      restored.set(key, Object.assign(volume, { data }));
      task.log(`new volume ID is '${volume.volid}'`);
      await task.progress(
        "copy-disk",
        copyMs(size),
        (fraction) =>
          `progress ${Math.round(fraction * 100)}% (read ${Math.round(size * fraction)} bytes, duration 0 sec)`,
      );
    }
    return restored;
  } catch (error) {
    await discardVolumes(
      cluster,
      guest.node,
      [...restored.values()].map(({ volid }) => volid),
    );
    throw error;
  }
}
