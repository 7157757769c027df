import { type Call, failure, type Route } from "../core";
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

const PRETENDED: Record<string, Route["handle"]> = {
  "/nodes/{node}/storage/{storage}/download-url": download,
  "/nodes/{node}/query-url-metadata": () => ({ size: PRETENDED_SIZE }),
};

/** In a copy, every URL exists and has the right checksum, and none is contacted. */
export const withPretendedDownloads = (routes: readonly Route[]): Route[] =>
  routes.map((served) => ({ ...served, handle: PRETENDED[served.path] ?? served.handle }));
