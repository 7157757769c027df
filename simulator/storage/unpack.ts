import { Readable } from "node:stream";
import { createGunzip } from "node:zlib";
import { errorText, failure } from "../core";
import { type Incoming, receive } from "./incoming";

async function* unzstd(packed: Buffer): AsyncIterable<Uint8Array> {
  const { ZSTDDecoder } = await import("zstddec/stream");
  const decoder = new ZSTDDecoder();
  await decoder.init();
  let idleRounds = 0;
  for (const chunk of decoder.decodeStreaming([packed])) {
    // On damaged input the decoder yields nothing, for ever.
    idleRounds = chunk.length > 0 ? 0 : idleRounds + 1;
    if (idleRounds > 1000) throw new Error("corrupted block detected");
    yield chunk;
  }
}

async function unpacked(packed: Buffer, compression: string): Promise<AsyncIterable<Uint8Array>> {
  if (compression === "gz") return createGunzip().end(packed);
  if (compression === "zst") return unzstd(packed);
  if (compression === "xz") {
    const { XzReadableStream } = await import("xz-decompress");
    return new XzReadableStream(new Blob([new Uint8Array(packed)]).stream());
  }
  if (compression !== "bz2") throw new Error(`the simulator cannot unpack ${compression}`);
  const { default: unbzip2 } = await import("unbzip2-stream");
  const decoder = unbzip2();
  const output = new Readable().wrap(decoder);
  decoder.end(packed);
  return output;
}

export async function unpack({ bytes }: Incoming, compression: string): Promise<Incoming> {
  if (!bytes) throw failure("the simulator unpacks only downloads of up to 16 MiB");
  try {
    return await receive(await unpacked(bytes, compression));
  } catch (error) {
    throw failure(`decompression failed: ${errorText(error)}`);
  }
}
