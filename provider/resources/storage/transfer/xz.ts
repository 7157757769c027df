import { createReadStream } from "node:fs";
import { type FileHandle, open } from "node:fs/promises";
import { Readable } from "node:stream";

const HEADER_BYTES = 12;
const FOOTER_BYTES = 12;

async function readAt(file: FileHandle, end: number, length: number): Promise<Buffer> {
  if (length > end) throw new Error("the data is damaged");
  return (await file.read(Buffer.alloc(length), 0, length, end - length)).buffer;
}

/** A stream's index lists the length of each of its blocks, as numbers of seven bits to the byte. */
function lengthOfBlocks(index: Buffer): number {
  let position = 1;
  const next = (): number => {
    let value = 0;
    for (let factor = 1, more = true; more; factor *= 128) {
      const byte = index.readUInt8(position++);
      value += (byte & 127) * factor;
      more = byte > 127;
    }
    return value;
  };
  let total = 0;
  for (let blocks = next(); blocks > 0; blocks--) {
    total += Math.ceil(next() / 4) * 4;
    next();
  }
  return total;
}

/** A file may hold several streams, which can be told apart only from its end. */
async function streamsOf(path: string): Promise<{ start: number; end: number }[]> {
  const file = await open(path);
  const streams = [];
  try {
    for (let end = (await file.stat()).size; end > 0;) {
      const footer = await readAt(file, end, FOOTER_BYTES);
      if (footer.readUInt32LE(8) === 0) {
        end -= 4;
        continue;
      }
      if (footer.toString("latin1", 10) !== "YZ") throw new Error("the data is cut short, or in another format");
      const index = await readAt(file, end - FOOTER_BYTES, (footer.readUInt32LE(4) + 1) * 4);
      const start = end - FOOTER_BYTES - index.length - lengthOfBlocks(index) - HEADER_BYTES;
      streams.unshift({ start, end: end - 1 });
      end = start;
    }
  } finally {
    await file.close();
  }
  if (streams[0]?.start !== 0) throw new Error("the data is damaged");
  return streams;
}

/** The decoder stops silently after one stream, so each is given to it apart. */
export async function* unxz(path: string): AsyncGenerator<Uint8Array> {
  const { XzReadableStream } = await import("xz-decompress");
  for (const range of await streamsOf(path)) {
    const input = createReadStream(path, range);
    try {
      yield* new XzReadableStream(Readable.toWeb(input) as ReadableStream<Uint8Array>);
    } finally {
      input.destroy();
    }
  }
}
