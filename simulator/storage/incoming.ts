import { createHash, randomUUID } from "node:crypto";
import { badParams, type Cluster, failure, oneOf, required, type Task, text } from "../core";
import { dataOf } from "./data";
import { ISO_NAME, TEMPLATE_NAME } from "./names";
import { storageId } from "./options";
import type { Storage } from "./storage";
import { usedBytes, type VolumeContents } from "./volume";
import { volumesOf } from "./volumes";

/** A file on its way into a storage. */
export interface Incoming {
  size: number;
  /** All of it, if it is small. */
  bytes?: Buffer;
  /** Its first bytes, which tell its format. */
  head?: Buffer;
  /** By algorithm. */
  checksums: Record<string, string>;
}

export const incomingParams = {
  storage: storageId,
  content: required(oneOf("iso vztmpl import")),
  filename: required(text({ maxLength: 255 })),
  checksum: text({ requires: "checksum-algorithm" }),
  "checksum-algorithm": oneOf("md5 sha1 sha224 sha256 sha384 sha512", { requires: "checksum" }),
};

const MAX_KEPT_BYTES = 16 * 1024 ** 2;
const QCOW2_MAGIC = "QFI\xfb";

export async function receive(
  chunks: AsyncIterable<Uint8Array> | Iterable<Uint8Array>,
  algorithm = "sha256",
): Promise<Incoming> {
  const hashes = [...new Set(["sha256", algorithm])].map((name) => [name, createHash(name)] as const);
  const kept: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of chunks) {
    if (size <= MAX_KEPT_BYTES) kept.push(chunk);
    size += chunk.length;
    for (const [, hash] of hashes) hash.update(chunk);
  }
  const head = Buffer.concat(kept);
  const checksums = Object.fromEntries(hashes.map(([name, hash]) => [name, hash.digest("hex")]));
  return { size, head, bytes: size <= MAX_KEPT_BYTES ? head : undefined, checksums };
}

export const normalizeName = (name: string): string => name.replace(/^.*[/\\]/s, "").replace(/[^\w.-]/g, "_");

export function destination(storage: Storage, content: string, filename: string): string {
  const name = normalizeName(filename);
  if (content === "import" && !/.\.(ova|qcow2|raw|vmdk)$/.test(name)) {
    throw badParams({ filename: "invalid filename or wrong extension" });
  }
  if (content !== "import" && !(content === "iso" ? ISO_NAME : TEMPLATE_NAME).test(name)) {
    throw badParams({ filename: "wrong file extension" });
  }
  return `${storage.id}:${content}/${name}`;
}

export function verifyChecksum(task: Task, actual: string | undefined, expected: string): void {
  const matches = actual === expected.toLowerCase();
  task.log(`calculating checksum...${matches ? "OK, checksum verified" : ""}`);
  if (!matches) throw failure(`checksum mismatch: got '${actual}' != expect '${expected}'`);
}

/** Refuses what is not in the format that its name claims. A large upload, of which nothing was kept, passes. */
export function inspect(task: Task, file: Incoming, volid: string, temporaryPath: string): VolumeContents {
  const { size, bytes, head = bytes, checksums } = file;
  const data = bytes ? dataOf(bytes) : { id: checksums.sha256 ?? randomUUID(), sha256: checksums.sha256 };
  if (!head || !/:import\/.*\.qcow2$/.test(volid)) return { size, data };
  if (head.length >= 32 && head.toString("latin1", 0, 4) === QCOW2_MAGIC) {
    return { size: Number(head.readBigUInt64BE(24)), fileSize: size, data };
  }
  task.log(`command '/usr/bin/qemu-img info '--output=json' ${temporaryPath} -f qcow2' failed: exit code 1`);
  throw failure(`qemu-img: Could not open '${temporaryPath}': Image is not in qcow2 format`);
}

export function hasRoom(cluster: Cluster, node: string, storage: Storage, size: number): boolean {
  const used = volumesOf(cluster)
    .list(node, storage.id)
    .reduce((sum, volume) => sum + usedBytes(volume), 0);
  return used + size <= storage.capacity;
}
