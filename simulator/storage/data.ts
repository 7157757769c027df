import { createHash, randomUUID } from "node:crypto";

/** What a volume holds. Copies, clones, imports and moves share it, so equal ids prove that nothing was lost. */
export interface VolumeData {
  readonly id: string;
  /** The whole content, for small files only. */
  readonly bytes?: Buffer;
  /** Known for whatever was uploaded or downloaded. */
  readonly sha256?: string;
  /** The system that is installed on it. Storage code never looks inside. */
  readonly system?: Readonly<Record<string, unknown>>;
}

export function blankData(): VolumeData {
  return { id: randomUUID() };
}

export function dataOf(content: Buffer | string): VolumeData {
  const bytes = Buffer.from(content);
  const sha256 = createHash("sha256").update(bytes).digest("hex");
  return { id: sha256, sha256, bytes };
}
