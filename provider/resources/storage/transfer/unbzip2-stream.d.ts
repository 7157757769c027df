declare module "unbzip2-stream/lib/bit_iterator" {
  export interface Bits {
    (count: number | null): number;
    bytesRead: number;
  }
  export default function bitIterator(next: () => Buffer): Bits;
}

declare module "unbzip2-stream/lib/bzip2" {
  import type { Bits } from "unbzip2-stream/lib/bit_iterator";

  const bzip2: {
    /** Returns the size of a block, in units of 100,000 bytes. */
    header(bits: Bits): number;
    /** Decodes one block. Returns the checksum so far, or null at the end of a stream. */
    decompress(bits: Bits, emit: (byte: number) => void, block: Int32Array, size: number, crc: number): number | null;
  };
  export default bzip2;
}
