import { createHash } from "node:crypto";
import {
  allOf,
  either,
  errorText,
  failure,
  flag,
  needs,
  oneOf,
  prefixErrors,
  required,
  route,
  type Task,
  text,
} from "../core";
import type { VolumeData } from "./data";
import {
  destination,
  hasRoom,
  type Incoming,
  incomingParams,
  inspect,
  normalizeName,
  receive,
  verifyChecksum,
} from "./incoming";
import { storagesOf } from "./storages";
import { unpack } from "./unpack";
import { volumesOf } from "./volumes";
import { fetchFromLoopback } from "./web";

const mayReachOut = either(needs("/", "Sys.Audit", "Sys.Modify"), needs("/nodes/{node}", "Sys.AccessNetwork"));
const webParams = { url: required(text({ pattern: /https?:\/\/.*/ })), "verify-certificates": flag() };

/** An existing file is never replaced. With the right checksum it counts as downloaded. */
export function acceptExisting(task: Task, path: string, data: VolumeData, algorithm: string, checksum?: string): void {
  if (!checksum) throw failure(`refusing to override existing file '${path}'`);
  const actual = data.bytes ? createHash(algorithm).update(data.bytes).digest("hex") : (data.sha256 ?? data.id);
  const matches = actual === checksum.toLowerCase();
  task.log(
    `calculating checksum of existing file...${matches ? "OK, got correct file already, no need to download" : ""}`,
  );
  if (!matches) throw failure(`checksum mismatch: got '${actual}' != expect '${checksum}', aborting`);
}

/** Fails as wget does: the cause is in the log, and the error has only the exit code. */
async function wget(task: Task, url: string, verifyCertificates: boolean, algorithm: string): Promise<Incoming> {
  let exitCode = 4;
  try {
    const response = await fetchFromLoopback(url, { method: "GET", verifyCertificates, signal: task.signal });
    const { statusCode, statusMessage } = response;
    task.log(`HTTP request sent, awaiting response... ${statusCode} ${statusMessage}`);
    if (statusCode === 200) return await receive(response, algorithm);
    response.destroy();
    exitCode = 8;
    throw failure(`ERROR ${statusCode}: ${statusMessage}.`);
  } catch (error) {
    if (task.signal.aborted) throw failure("got interrupted by signal");
    task.log(errorText(error));
    throw failure(`download failed: exit code ${/certificate/.test(errorText(error)) ? 5 : exitCode}`);
  }
}

export function logDots(task: Task, size: number): Promise<void> {
  return task.progress(
    "download",
    150,
    (done) => `${Math.floor((size * done) / 1024)}K ........ ${Math.round(done * 100)}% 110M 0s`,
  );
}

export const downloadRoutes = [
  route(
    "POST /nodes/{node}/storage/{storage}/download-url",
    {
      params: { ...incomingParams, ...webParams, compression: oneOf("gz lzo zst bz2") },
      allow: allOf(needs("/storage/{storage}", "Datastore.AllocateTemplate"), mayReachOut),
    },
    ({ cluster, node, params, task }) => {
      const { url, content, checksum, compression, "checksum-algorithm": algorithm = "sha256" } = params;
      const storage = storagesOf(cluster).enabled(params.storage, node);
      if (!storage.path) throw failure(`can't upload to storage type '${storage.type}', not a file based storage!`);
      if (!storage.content.includes(content))
        throw failure(`storage '${storage.id}' is not configured for content-type '${content}'`);
      const volid = destination(storage, content, params.filename);
      const volumes = volumesOf(cluster);
      const path = volumes.path(volid);

      return task("download", normalizeName(params.filename), async (task) => {
        if (compression && content !== "iso") throw failure(`decompression not supported for ${content}`);
        task.log(`downloading ${url} to ${path}`);
        const existing = volumes.find(node, volid);
        if (existing) return acceptExisting(task, path, existing.data, algorithm, checksum);

        const temporary = `${path}.tmp_dwnl.${task.pid}`;
        const fetched = await wget(task, url, params["verify-certificates"] !== 0, algorithm);
        await logDots(task, fetched.size);
        if (checksum) verifyChecksum(task, fetched.checksums[algorithm], checksum);
        if (compression) task.log(`decompressing ${temporary} to ${path}.tmp_dcom.${task.pid}`);
        const file = compression ? await unpack(fetched, compression) : fetched;
        if (!hasRoom(cluster, node, storage, file.size)) throw failure("download failed: exit code 3");
        volumes.add(
          node,
          volid,
          await prefixErrors("failed to verify file: ", () => inspect(task, file, volid, temporary)),
        );
        task.log(`download of '${url}' to '${path}' finished`);
      });
    },
  ),

  route("GET /nodes/{node}/query-url-metadata", { params: webParams, allow: mayReachOut }, async ({ params }) => {
    const request = { method: "HEAD", verifyCertificates: params["verify-certificates"] !== 0 } as const;
    const response = await fetchFromLoopback(params.url, request).catch((error: unknown) => {
      throw failure(`invalid server response: '500 ${errorText(error)}'`);
    });
    const { statusCode, statusMessage, headers } = response.resume();
    if (statusCode !== 200) throw failure(`invalid server response: '${statusCode} ${statusMessage}'`);
    const offered = /filename="?([^";]*)/.exec(headers["content-disposition"] ?? "")?.[1];
    return {
      filename: offered ?? (params.url.split("?")[0]?.split("/").at(-1) || undefined),
      size: Number(headers["content-length"]) || undefined,
      mimetype: headers["content-type"]?.split(";")[0],
    };
  }),
];
