import { randomBytes } from "node:crypto";
import { type Params, type Pve, isMissing, url } from "../../pve";

const CLEAN_UP_MS = 30_000;

/**
 * PVE shows what a pool or a file system holds only through a storage, and its own may be gone or may hide a content
 * type. So one is defined for as long as the look takes. `look` gets the storage's path in the API.
 */
export async function withTemporaryStorage<T>(
  pve: Pve,
  node: string,
  definition: Params,
  look: (path: string) => Promise<T>,
): Promise<T> {
  const storage = `pulumi-look-${randomBytes(4).toString("hex")}`;
  try {
    await pve.post("/storage", { storage, nodes: node, ...definition });
    return await look(url`/nodes/${node}/storage/${storage}`);
  } finally {
    await pve
      .withSignal(AbortSignal.timeout(CLEAN_UP_MS))
      .delete(url`/storage/${storage}`, {}, { repeatable: true })
      .catch((error: Error) => {
        if (!isMissing(error)) pve.warn(`Remove the storage ${storage} by hand; that erases nothing. ${error.message}`);
      });
  }
}

/** The volumes of a storage, without its name. */
export async function volumesAt(pve: Pve, path: string): Promise<string[]> {
  return (await pve.get<{ volid: string }[]>(`${path}/content`)).map(({ volid }) => volid.replace(/^[^:]+:/, ""));
}
