import { createHash } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { gzipSync } from "node:zlib";
import type { Exchange } from "./recording";

/** Stand-ins for the recordings' files, of the same size and with the headers that PVE looks at. */
export function standIn({ size, content }: { size: number; content: string }) {
  if (content.startsWith('"')) return Buffer.from(JSON.parse(content));
  const bytes = Buffer.alloc(size);
  if (content.endsWith(".qcow2")) {
    bytes.write("QFI\xfb\0\0\0\x03", "latin1");
    bytes.writeBigUInt64BE(64n * 1024n ** 2n, 24);
  }
  return bytes;
}

const iso = standIn({ size: 358_400, content: "test.iso" });
const DOWNLOADS: Record<string, () => Buffer> = {
  "/a.iso": () => iso,
  "/a.iso.gz": () => gzipSync(iso),
  "/c.qcow2": () => standIn({ size: 8_716_288, content: "cloud.qcow2" }),
  "/t.tar.gz": () => standIn({ size: 1_069_432, content: "debian-tiny.tar.gz" }),
};

/** The stand-in's checksum for a request whose checksum PVE accepted. */
export function checksumAlias({ request, task }: Exchange): [string, string] | undefined {
  const { checksum, "checksum-algorithm": algorithm, url } = request.body ?? {};
  if (!checksum || task?.exitstatus !== "OK") return undefined;
  const content = request.file ? standIn(request.file) : DOWNLOADS[new URL(url).pathname]();
  return [checksum, createHash(algorithm).update(content).digest("hex")];
}

/** Serves what the recordings downloaded from `127.0.0.1:8080`. */
export async function serveDownloads() {
  const server = createServer((request, response) => {
    const content = DOWNLOADS[request.url]?.();
    const headers = {
      "Content-Type": "application/octet-stream",
      "Content-Length": content?.length ?? 0,
      Connection: "close",
    };
    response.writeHead(content ? 200 : 404, headers).end(content);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return { host: `127.0.0.1:${(server.address() as AddressInfo).port}`, close: () => server.close() };
}
