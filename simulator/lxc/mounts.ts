import {
  type Cluster,
  failure,
  parsePropertyString,
  parseSize,
  printPropertyString,
  printSize,
  type Validated,
} from "../core";
import type { Config } from "../guests/guest";
import { isUnusedKey, type VolumeUse } from "../guests/kind";
import { holdsFiles, storagesOf, volumesOf } from "../storage";
import { mountFields, rootfsFields } from "./options";

export type Mount = Validated<typeof rootfsFields> & { mp?: string; backup?: number };

export const isMountKey = (key: string): boolean => /^(rootfs|mp\d+)$/.test(key);
const fieldsOf = (key: string) => (key === "rootfs" ? rootfsFields : mountFields);

export const parseMount = (key: string, value: string): Mount => parsePropertyString(fieldsOf(key), value);
export const printMount = (key: string, mount: Mount): string => printPropertyString(fieldsOf(key), mount);

export function mountType({ volume }: Mount): "volume" | "bind" | "device" {
  if (!volume.startsWith("/")) return "volume";
  return volume.startsWith("/dev/") ? "device" : "bind";
}

/** The root file system first, then the mount points by number. */
export function mountsOf(config: Config): [key: string, mount: Mount][] {
  const rank = (key: string) => (key === "rootfs" ? -1 : Number(key.slice(2)));
  return Object.entries(config)
    .filter(([key]) => isMountKey(key))
    .sort(([a], [b]) => rank(a) - rank(b))
    .map(([key, value]) => [key, parseMount(key, value)]);
}

export function volumeUses(config: Config): VolumeUse[] {
  const mounted = mountsOf(config)
    .filter(([, mount]) => !newVolumeIn(mount))
    .map(([key, mount]) => ({
      key,
      volid: mount.volume,
      size: parseSize(mount.size ?? ""),
      backup: mountType(mount) === "volume" && (key === "rootfs" || mount.backup === 1),
      shared: mount.shared === 1,
    }));
  const unused = Object.entries(config).filter(([key]) => isUnusedKey(key));
  return [...mounted, ...unused.map(([key, volid]) => ({ key, volid, backup: false }))];
}

export function withVolume(key: string, value: string, volid: string): string {
  return isUnusedKey(key) ? volid : printMount(key, { ...parseMount(key, value), volume: volid });
}

/** `data:8` asks for a new volume of 8 GiB, which PVE cuts to whole MiB. */
export function newVolumeIn({ volume }: Mount): { storage: string; size: number } | undefined {
  const [, storage, gibibytes] = /^([^:\s]+):(\d+(?:\.\d+)?)$/.exec(volume) ?? [];
  return storage ? { storage, size: Math.floor(Number(gibibytes) * 1024) * 1024 ** 2 } : undefined;
}

export function storageOf({ volume }: Mount): string {
  if (!volume.includes(":")) throw failure(`unable to parse volume ID '${volume}'`);
  return volume.slice(0, volume.indexOf(":"));
}

export function formatOn(cluster: Cluster, storageId: string, size: number): "raw" | "subvol" {
  const storage = storagesOf(cluster).get(storageId);
  if (!storage.holds("rootdir")) {
    throw failure(`content type 'rootdir' is not available or configured on storage '${storageId}'`);
  }
  return storage.layout === "zfs" || (holdsFiles(storage) && size === 0) ? "subvol" : "raw";
}

/** The mount with a volume of its own, if it asks for a new one. */
export async function allocated(
  cluster: Cluster,
  { node, vmid }: { node: string; vmid: number },
  mount: Mount,
  log?: (line: string) => void,
): Promise<Mount> {
  const wanted = newVolumeIn(mount);
  if (!wanted) return mount;
  const format = formatOn(cluster, wanted.storage, wanted.size);
  const { volid } = await volumesOf(cluster).allocate(node, { ...wanted, owner: vmid, format }, log);
  return { ...mount, volume: volid, size: printSize(wanted.size) };
}
