import type { Pve } from "./api";
import type { Connection } from "./connection";
import { isRecord } from "./errors";
import type { Request } from "./request";
import { url } from "./url";

const NODES = Symbol("the node behind each endpoint");

export const SLOW_RELAY_ADVICE =
  "PVE drops an upload that it needs over 5 s to hand to another node. " +
  "Add the node that has the storage to the provider's fallbackEndpoints, or use a shared storage.";

/**
 * The node that takes an upload passes it on by SSH, and drops it if that is slow to start. So it goes to the node that
 * has the storage, where one of the endpoints is that node, or to the endpoint's own side of a shared storage.
 */
export async function uploadRoute(
  pve: Pve,
  connection: Connection,
  path: string,
): Promise<Pick<Request, "path" | "via">> {
  const [, node, storage = ""] = /^\/nodes\/([^/]+)\/storage\/([^/]+)\/upload$/.exec(path) ?? [];
  const own = await connection.membership.endpointNode(pve);
  if (own === undefined || own === node) return { path };

  const storages = await pve.getStable<Record<string, unknown>[]>("/cluster/resources", { type: "storage" });
  if (storages.some((row) => row.node === own && row.storage === storage && row.shared && row.status === "available")) {
    return { path: url`/nodes/${own}/storage/${storage}/upload` };
  }
  if (connection.endpointUrls.length === 1) return { path };
  const known = pve.perCluster(NODES, () => new Map<string, string | undefined>());
  for (const via of connection.endpointUrls) {
    if (!known.has(via)) known.set(via, await nodeBehind(pve, connection, via));
    if (known.get(via) === node) return { path, via };
  }
  return { path };
}

/** Undefined if the endpoint does not answer at once. */
async function nodeBehind(pve: Pve, connection: Connection, via: string): Promise<string | undefined> {
  const request: Request = { method: "GET", path: "/cluster/status", via, patienceMs: 0 };
  const { data } = await connection.send(request, pve).catch(() => ({ data: undefined }));
  pve.signal.throwIfAborted();
  const local: unknown = Array.isArray(data) && data.find((row) => isRecord(row) && Number(row.local) === 1);
  return isRecord(local) ? String(local.name) : undefined;
}
