import { createHash } from "node:crypto";
import { type Stats, createReadStream } from "node:fs";
import { mkdtemp, readdir, open, rm, stat } from "node:fs/promises";
import { hostname, tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { Readable } from "node:stream";
import { isAlive } from "../../shared/processes";

/** What is to be put on a storage. PVE needs its length first, and checks it against its hash. */
export interface Payload {
  size: number;
  sha256: string;
  open: () => Readable;
  /** Where it lies, unless it is in memory. */
  path?: string;
}

export type Chunks = AsyncIterable<Uint8Array> | Iterable<Uint8Array>;

const READ_BYTES = 256 * 1024;

const scratchParent = (): string => process.env.PROXMOX_VE_TMPDIR || process.env.PM_VE_TMPDIR || tmpdir();

export function textPayload(text: string): Payload {
  const bytes = Buffer.from(text);
  const sha256 = createHash("sha256").update(bytes).digest("hex");
  return { size: bytes.length, sha256, open: () => Readable.from([bytes], { objectMode: false }) };
}

export async function hashFile(path: string, algorithm: string, signal?: AbortSignal): Promise<string> {
  const hash = createHash(algorithm);
  for await (const chunk of createReadStream(path, { highWaterMark: READ_BYTES, signal })) hash.update(chunk as Buffer);
  return hash.digest("hex");
}

/** Diff and update both ask for a file's hash, which takes seconds for a large one. */
const knownHashes = new Map<string, string>();

export async function statFile(path: string): Promise<Stats> {
  const absolute = resolve(path);
  const facts = await stat(absolute).catch((error: NodeJS.ErrnoException) => {
    const cause = error.code === "ENOENT" ? "there is no such file" : error.message;
    throw new Error(`Cannot read ${absolute}: ${cause}. A relative path starts at the folder of the Pulumi program.`);
  });
  if (!facts.isFile()) throw new Error(`${absolute} is not a file. To upload a folder, give a FileArchive as source.`);
  return facts;
}

export async function filePayload(path: string, signal?: AbortSignal): Promise<Payload> {
  const absolute = resolve(path);
  const facts = await statFile(absolute);
  const version = [absolute, facts.size, facts.mtimeMs, facts.ctimeMs].join("\0");
  const sha256 = knownHashes.get(version) ?? (await hashFile(absolute, "sha256", signal));
  knownHashes.set(version, sha256);
  return { size: facts.size, sha256, path: absolute, open: () => createReadStream(absolute) };
}

/** Saves a stream so that it can be measured and sent again. Zeros, which are most of a raw disk, take no room. */
export async function spool(
  chunks: Chunks,
  path: string,
  signal: AbortSignal,
  onProgress?: (bytes: number) => void,
): Promise<Payload> {
  const file = await open(path, "wx", 0o600);
  const zeros = Buffer.alloc(READ_BYTES);
  const hash = createHash("sha256");
  let size = 0;
  try {
    for await (const chunk of chunks) {
      for (let start = 0; start < chunk.length; start += READ_BYTES) {
        signal.throwIfAborted();
        const piece = chunk.subarray(start, start + READ_BYTES);
        const isHole = zeros.subarray(0, piece.length).equals(piece);
        // Even a hole lets other operations run.
        await (isHole ? new Promise(setImmediate) : file.writev([piece], size));
        hash.update(piece);
        size += piece.length;
        onProgress?.(size);
      }
    }
    await file.truncate(size);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "ENOSPC") throw error;
    throw new Error(`${scratchParent()} is full. Set PROXMOX_VE_TMPDIR to a folder with room for the image.`, {
      cause: error,
    });
  } finally {
    await file.close();
  }
  return { size, sha256: hash.digest("hex"), path, open: () => createReadStream(path) };
}

export async function withScratchFolder<T>(work: (folder: string) => Promise<T>): Promise<T> {
  // A process that is killed leaves its folder behind, with a part of a download in it. The next one clears that away.
  const prefix = `pulumi-proxmox-${hostname()}-`;
  for (const name of await readdir(scratchParent())) {
    const pid = name.startsWith(prefix) ? /^(\d+)-\w+$/.exec(name.slice(prefix.length))?.[1] : undefined;
    if (pid && !isAlive(Number(pid)))
      await rm(join(scratchParent(), name), { recursive: true, force: true }).catch(() => undefined);
  }
  const folder = await mkdtemp(join(scratchParent(), `${prefix}${process.pid}-`));
  try {
    return await work(folder);
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

/** Reports a count of bytes as status, once for each step of 32 MiB. */
export function progressOf(status: (message: string) => void, activity: string): (bytes: number) => void {
  let shown = -1;
  return (bytes) => {
    const mebibytes = Math.floor(bytes / 2 ** 25) * 32;
    if (mebibytes !== shown) status(mebibytes > 0 ? `${activity}: ${mebibytes} MiB` : activity);
    shown = mebibytes;
  };
}
