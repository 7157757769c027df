import { closeSync, createReadStream, fstatSync, openSync, readSync, statSync } from "node:fs";
import { pipeline } from "node:stream";
import { createGunzip } from "node:zlib";
import { unxz } from "./xz";

export type Compression = "gz" | "xz" | "zst" | "bz2";

const READ_BYTES = 64 * 1024;
/** More rounds than the blocks and frames that one read can hold. */
const MAX_IDLE_ROUNDS = READ_BYTES;

/** For the decoders that pull their input without waiting. */
function* piecesOf(descriptor: number): Generator<Buffer, undefined> {
  for (;;) {
    const piece = Buffer.allocUnsafe(READ_BYTES);
    const length = readSync(descriptor, piece);
    if (length === 0) return undefined;
    yield piece.subarray(0, length);
  }
}

async function* unzstd(descriptor: number): AsyncGenerator<Uint8Array> {
  const { ZSTDDecoder } = await import("zstddec/stream");
  const decoder = new ZSTDDecoder();
  await decoder.init();
  let idleRounds = 0;
  for (const chunk of decoder.decodeStreaming(piecesOf(descriptor))) {
    // On damaged input the decoder yields nothing, for ever.
    idleRounds = chunk.length > 0 ? 0 : idleRounds + 1;
    if (idleRounds > MAX_IDLE_ROUNDS) throw new Error("the data is damaged");
    yield chunk;
  }
}

/** Goes block by block: the library's own stream would hold gigabytes of zeros in memory at once. */
async function* unbzip2(descriptor: number): AsyncGenerator<Uint8Array> {
  const { default: bzip2 } = await import("unbzip2-stream/lib/bzip2");
  const { default: bitIterator } = await import("unbzip2-stream/lib/bit_iterator");
  const { size } = fstatSync(descriptor);
  const pieces = piecesOf(descriptor);
  const bits = bitIterator(() => {
    const { value } = pieces.next();
    if (!value) throw new Error("the data ends too early");
    return value;
  });
  let output = Buffer.allocUnsafe(2 ** 20);
  let length = 0;
  const emit = (byte: number): void => {
    if (length === output.length) output = Buffer.concat([output], length * 2);
    output[length++] = byte;
  };
  // Parallel compressors write several streams, one after another.
  while (bits.bytesRead < size) {
    const block = new Int32Array(100_000 * bzip2.header(bits));
    for (let crc: number | null = 0; crc !== null; length = 0) {
      crc = bzip2.decompress(bits, emit, block, block.length, crc);
      yield output.subarray(0, length);
    }
  }
}

async function* unpack(path: string, compression: Compression): AsyncGenerator<Uint8Array> {
  if (statSync(path).size === 0) throw new Error("it is empty");
  if (compression === "xz" || compression === "gz") {
    yield* compression === "xz"
      ? unxz(path)
      : pipeline(createReadStream(path), createGunzip({ chunkSize: READ_BYTES }), () => undefined);
    return;
  }
  const descriptor = openSync(path, "r");
  try {
    yield* compression === "zst" ? unzstd(descriptor) : unbzip2(descriptor);
  } finally {
    closeSync(descriptor);
  }
}

/** The content of a compressed file, in little memory. A chunk is valid only until the next is asked for. */
export async function* decompress(path: string, compression: Compression, name: string): AsyncGenerator<Uint8Array> {
  try {
    yield* unpack(path, compression);
  } catch (error) {
    const remedy = 'Check that it is complete, and that "compression" names its format.';
    throw new Error(`Cannot unpack ${name} as ${compression}: ${(error as Error).message}. ${remedy}`, {
      cause: error,
    });
  }
}
