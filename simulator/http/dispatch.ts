import {
  ApiError,
  type Caller,
  type Cluster,
  failure,
  forbidden,
  type Route,
  Task,
  validate,
  type Values,
} from "../core";
import type { Body } from "./body";
import { errorReply, type Reply, serverReply } from "./reply";
import type { Match } from "./router";
import { workersOf } from "./workers";

export interface Dispatch extends Match, Body {
  cluster: Cluster;
  caller: Caller;
  entryNode: string;
}

const PROXY_TIMEOUT_MS = 30_000;

/** Takes an authenticated request through PVE's steps: permission, proxy to the node, a free worker, validation. */
export async function dispatch(request: Dispatch): Promise<Reply> {
  const { cluster, caller, route, pathParams, entryNode } = request;
  try {
    const params = withPathParams(request);
    if (caller.isToken && route.login) {
      throw forbidden(`URI '${route.path}' not available with API token, need proper ticket.\n`);
    }
    if (!caller.isRoot) route.allow({ cluster, caller, params: params as Values });

    const named = route.path.startsWith("/nodes/{node}") ? pathParams.node : undefined;
    const node = named === undefined || named === "localhost" ? entryNode : named;
    if (!cluster.findNode(node)) {
      throw failure(
        `hostname lookup '${node}' failed - failed to get address info for: ${node}: Name or service not known`,
      );
    }
    if (!cluster.node(node).online) {
      await cluster.sleep(cluster.duration("no-route", 3000));
      return serverReply(new ApiError(595, "No route to host"));
    }
    if (cluster.node(node).apiDown) return serverReply(new ApiError(595, "Connection refused"));
    if (named) params.node = node;

    const isProxied = route.daemon ?? route.method !== "GET";
    const queuedAt = cluster.clock.now();
    const reply = await workersOf(cluster, node, isProxied ? "pvedaemon" : "pveproxy").run(() =>
      handle({ ...request, cluster: cluster.viewOf(node) }, node, params),
    );
    const timedOut = (isProxied || node !== entryNode) && cluster.clock.now() - queuedAt > PROXY_TIMEOUT_MS;
    return timedOut && cluster.profile.proxyTimeout ? serverReply(new ApiError(596, "Connection timed out")) : reply;
  } catch (error) {
    cluster.reportIfBug(error);
    return errorReply(error);
  }
}

function withPathParams({ params, pathParams }: Dispatch): Record<string, unknown> {
  for (const [name, value] of Object.entries(pathParams)) {
    if (name in params && String(params[name]) !== value) {
      throw new ApiError(400, "Parameter verification failed.", {
        [name]: "duplicate parameter (already defined in URI) with conflicting values!",
      });
    }
  }
  return { ...params, ...pathParams };
}

/** These look for quorum first. Other changes to a guest do their work, and fail when they write its config. */
function needsQuorum({ method, path }: Route): boolean {
  const guestRoute = /^\/nodes\/\{node\}\/(qemu|lxc)(\/\{vmid\}\/(clone|migrate|status\/start))?$/;
  return method === "POST" && (guestRoute.test(path) || path === "/cluster/ha/resources");
}

async function handle(request: Dispatch, node: string, sent: Record<string, unknown>): Promise<Reply> {
  const { cluster, caller, route, entryNode, upload } = request;
  await cluster.sleep((route.method === "GET" ? cluster.profile.readMs : cluster.profile.writeMs) ?? 0);
  const params = validate(route.params, sent, cluster.pve);
  if (needsQuorum(route)) cluster.requireQuorum();
  const extra = {};
  const result: unknown = await route.handle({
    cluster,
    caller,
    params,
    node,
    entryNode,
    upload,
    task: (type, id, body) => cluster.tasks.start({ node, type, id, user: caller.id }, body),
    attach: (values) => Object.assign(extra, values),
  });
  return {
    status: 200,
    reason: "OK",
    json: { data: result instanceof Task ? result.upid : (result ?? null), ...extra },
  };
}
