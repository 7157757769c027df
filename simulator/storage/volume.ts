import type { VolumeData } from "./data";
import type { VolumeName } from "./names";

export interface VolumeContents {
  /** In bytes; for a disk image, the size that a guest sees. */
  size: number;
  data: VolumeData;
  /** The length of the file, where it differs from `size`. */
  fileSize?: number;
  /** Bytes taken on the storage, where the file's length does not tell. */
  used?: number;
  notes?: string;
  protected?: boolean;
  /** What a backup knows of its guest. Storage code never looks inside. */
  backup?: unknown;
}

export interface Volume extends VolumeName, VolumeContents {
  /** `data:100/vm-100-disk-0.raw`, under the storage that made it. */
  volid: string;
  /** The id without its storage. */
  volname: string;
  /** Where it was made. A shared storage shows it on every node. */
  node: string;
  location: string;
  ctime: number;
  /** The base that a linked clone depends on. */
  parent?: Volume;
  readonly snapshots: Map<string, Pick<VolumeContents, "size" | "data">>;
}

const BLOCK = 4096;
const EMPTY_QCOW2 = 331_776;

export function usedBytes({ content, format, size, fileSize, used }: Volume): number {
  if (used !== undefined) return used;
  if (content === "images") return format === "qcow2" ? EMPTY_QCOW2 : BLOCK;
  return Math.ceil((fileSize ?? size) / BLOCK) * BLOCK;
}
