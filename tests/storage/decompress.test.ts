import { readFileSync, statSync, writeFileSync } from "node:fs";
import { decompress } from "../../provider/resources/storage/transfer/decompress";
import { spool } from "../../provider/resources/storage/transfer/payload";
import { digest, packed, rawImage, useFolder } from "./web";

const inFolder = useFolder();

describe.each(["gz", "xz", "zst", "bz2"] as const)("%s", (compression) => {
  function unpack(bytes: Buffer) {
    writeFileSync(inFolder("packed"), bytes);
    return spool(
      decompress(inFolder("packed"), compression, "the image"),
      inFolder("raw"),
      new AbortController().signal,
    );
  }
  const refusal = `Cannot unpack the image as ${compression}`;

  test("unpacks exactly, and keeps zeros off the disk", async () => {
    expect(await unpack(packed(compression))).toMatchObject({ size: rawImage.length, sha256: digest(rawImage) });
    expect(digest(readFileSync(inFolder("raw")))).toBe(digest(rawImage));
    expect(statSync(inFolder("raw")).blocks * 512).toBeLessThan(rawImage.length / 2);
  });

  test("unpacks every stream of a file that a parallel compressor wrote", async () => {
    const { sha256 } = await unpack(Buffer.concat([packed(compression), packed(compression)]));
    expect(sha256).toBe(digest(Buffer.concat([rawImage, rawImage])));
  });

  test("refuses a file that is cut short", () =>
    expect(unpack(packed(compression).subarray(0, -9))).rejects.toThrow(refusal));
  test("refuses a file in another format", () =>
    expect(unpack(Buffer.from("<html>Not found</html>"))).rejects.toThrow(refusal));
  test("refuses an empty file", () => expect(unpack(Buffer.alloc(0))).rejects.toThrow(refusal));

  test("refuses a damaged file", async () => {
    const damaged = packed(compression);
    damaged[40] ^= 0xff;
    await expect(unpack(damaged)).rejects.toThrow(refusal);
  });
});
