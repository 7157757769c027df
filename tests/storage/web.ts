import { createHash } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { type RequestListener, createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { volumesOf } from "../../simulator/storage";

export const digest = (bytes: Buffer | string, algorithm = "sha256") =>
  createHash(algorithm).update(bytes).digest("hex");

/** What the files in images/ hold: some data, a hole of a mebibyte, and more data. */
export const rawImage = Buffer.concat([
  Buffer.from("boot sector\n".repeat(100)),
  Buffer.alloc(2 ** 20),
  Buffer.from("last sector\n"),
]);

export const packed = (compression: string) =>
  compression === "gz" ? gzipSync(rawImage) : readFileSync(join(__dirname, "images", `disk.raw.${compression}`));

export function qcow2Image(label = "") {
  const bytes = Buffer.alloc(1024);
  bytes.write("QFI\xfb\0\0\0\x03", "latin1");
  bytes.writeBigUInt64BE(2n ** 30n, 24);
  bytes.write(label, 512);
  return bytes;
}

export const stored = ({ cluster }, volid: string, node = "pve1") => volumesOf(cluster).find(node, volid)?.data;
export const volumeIds = ({ cluster }) =>
  volumesOf(cluster)
    .all()
    .map(({ node, volid }) => `${node}/${volid}`)
    .sort();

/** A web server on loopback for one test file. A file is its content, or a handler. */
export function useWeb() {
  const files = new Map<string, Buffer | string | RequestListener>();
  const requests: string[] = [];
  const server = createServer((request, response) => {
    const file = files.get(request.url.split("?")[0]);
    requests.push(`${request.method} ${request.url}`);
    response.setHeader("Connection", "close");
    if (typeof file === "function") return file(request, response);
    response.writeHead(file === undefined ? 404 : 200).end(file);
  });
  beforeAll(() => once(server.listen(0, "127.0.0.1"), "listening"));
  beforeEach(() => void requests.splice(0));
  afterAll(() => void server.close().closeAllConnections());
  return {
    requests,
    /** Gives the URL. Without content, that answers 404. */
    serve(name: string, file?: Buffer | string | RequestListener) {
      files.set(`/${name}`, file);
      return `http://127.0.0.1:${(server.address() as AddressInfo).port}/${name}`;
    },
  };
}

export function useFolder() {
  let folder: string;
  beforeEach(() => void (folder = mkdtempSync(join(tmpdir(), "storage-test-"))));
  afterEach(() => rmSync(folder, { recursive: true }));
  return (...steps: string[]) => join(folder, ...steps);
}
