import type { Ledger } from "../../../lifecycle";
import type { Dns } from "./settings";

export interface StoredImage {
  volume: string;
  /** Undefined on a shared storage. */
  node?: string;
}

/** What state remembers of a VM's image. */
export interface ImageMemory {
  /** The image that the VM is meant to have, and the hash of what was last uploaded and attached as it. */
  current?: StoredImage & { slot: string; sha256?: string };
  /** Every file that we uploaded and have not deleted. */
  files: StoredImage[];
  /** Read once, so that a migration to a node with other servers makes no new instance. */
  nodeDns?: Dns;
}

const KEY = "cloudInitImage";

export const recallImage = ({ memo }: Readonly<Ledger>): ImageMemory =>
  JSON.parse(memo[KEY] ?? '{"files":[]}') as ImageMemory;

export function rememberImage(ledger: Ledger, changes: Partial<ImageMemory>): void {
  const memory = { ...recallImage(ledger), ...changes };
  if (memory.current || memory.files.length > 0) ledger.memo[KEY] = JSON.stringify(memory);
  else delete ledger.memo[KEY];
}

export const isSameFile = (a: StoredImage, b: StoredImage | undefined): boolean =>
  a.volume === b?.volume && a.node === b.node;
