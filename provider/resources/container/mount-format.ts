import { type Config, type Format, type Parts, formatSize, propertyString, pveSizeInBytes, size } from "../../fields";
import { storageOf } from "../shared/volumes";

const MIB = 2 ** 20;
const plain = propertyString({ defaultKey: "volume" });

/**
 * PVE's `volume` is a volume id, a host path or a request such as `data:8`. Here a path is the part `hostPath`, and the
 * part `storage` says where the volume is. That is printed only while it is a wish: the volume is elsewhere, or to be made.
 */
export const mountFormat: Format = {
  parse(raw) {
    const { volume, ...parts } = plain.parse(raw);
    if (volume === undefined) return parts;
    if (volume.startsWith("/")) return { ...parts, hostPath: volume };
    const storage = storageOf(volume) ?? "";
    const [, gibibytes] = /^[^:]+:([\d.]+)$/.exec(volume) ?? [];
    if (gibibytes) return { ...parts, storage, size: size.encode(formatSize(Number(gibibytes) * 1024 * MIB)) };
    return { storage, ...parts, volume };
  },
  print({ hostPath, storage, ...parts }) {
    if (hostPath !== undefined) return plain.print({ ...parts, volume: hostPath });
    const isWish = storage !== undefined && storage !== storageOf(parts.volume ?? "");
    return plain.print(isWish ? { ...parts, storage } : parts);
  },
};

export const isMountKey = (key: string): boolean => /^(rootfs|mp\d+)$/.test(key);

export const parseMount = (raw: string | undefined): Parts => mountFormat.parse(raw ?? "");

export const mountsIn = (config: Config): [key: string, mount: Parts][] =>
  Object.keys(config)
    .filter(isMountKey)
    .map((key) => [key, parseMount(config[key])]);

export const pathOfMount = (key: string): string[] => (key === "rootfs" ? [key] : ["mountPoints", key]);

/** PVE deals in whole MiB, and would round down. */
export const mebibytesOf = (raw: string | undefined): number => Math.ceil(pveSizeInBytes(raw ?? "0") / MIB);

/** The text that PVE takes: a mount without a volume asks for a new one. */
export function mountParameter({ storage, ...parts }: Parts): string {
  if (parts.volume !== undefined || parts.hostPath !== undefined) return mountFormat.print(parts);
  const { size: wanted, ...options } = parts;
  return plain.print({ ...options, volume: `${storage}:${mebibytesOf(wanted) / 1024}` });
}
