import { type Call, failure, type Route, text } from "../core";
import { blankData, storagesOf, volumesOf } from "../storage";
import { destination, normalizeName } from "../storage/incoming";

/** Small, so that no disk is refused for being smaller than an image that was never seen. */
const PRETENDED_SIZE = 64 * 1024 ** 2;

function download({ cluster, node, params, task }: Call): unknown {
  const [content, filename] = [String(params.content), String(params.filename)];
  const storage = storagesOf(cluster).enabled(String(params.storage), node);
  if (!storage.path) throw failure(`can't upload to storage type '${storage.type}', not a file based storage!`);
  if (!storage.content.includes(content))
    throw failure(`storage '${storage.id}' is not configured for content-type '${content}'`);
  const volid = destination(storage, content, filename);
  const volumes = volumesOf(cluster);
  return task("download", normalizeName(filename), async (running) => {
    const exists = volumes.find(node, volid) !== undefined;
    if (exists && !params.checksum) throw failure(`refusing to override existing file '${volumes.path(volid)}'`);
    await running.spend("download", 150);
    if (!exists) volumes.add(node, volid, { size: PRETENDED_SIZE, data: blankData() });
  });
}

function pretending(served: Route): Route["handle"] {
  if (served.path.endsWith("/download-url")) return download;
  if (served.path.endsWith("/query-url-metadata")) return () => ({ size: PRETENDED_SIZE });
  if (served.path === "/version") return (call) => ({ ...(served.handle(call) as object), pretendsDownloads: 1 });
  return served.handle;
}

/** In a copy, every URL exists and has the right checksum, and none is contacted. */
export const withPretendedDownloads = (routes: readonly Route[]): Route[] =>
  routes.map((served) => ({
    ...served,
    handle: pretending(served),
    // The provider hands over what PVE could not unpack, too, rather than fetch that itself.
    params: served.path.endsWith("/download-url") ? { ...served.params, compression: text() } : served.params,
  }));
