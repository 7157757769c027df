import type { IncomingMessage, ServerResponse } from "node:http";
import { authenticate } from "../access/authenticate";
import { callerFor } from "../access/permissions";
import { expireTickets } from "../access/tickets";
import { ApiError, type Cluster, type Route, UPLOAD_HANDLER_MS } from "../core";
import { withInnerFault } from "../core/sabotage";
import { parseForm, readBody } from "./body";
import { dispatch } from "./dispatch";
import { type Fault, Faults } from "./faults";
import type { LoggedRequest } from "./log";
import { errorReply, type Reply, send, serverReply } from "./reply";
import { decodeText, Router } from "./router";

const API_ROOT = "/api2/json";
const REFUSAL_DELAY_MS = 3000;

/** What pveproxy does for every node: it turns HTTP into calls. It also logs them and injects faults. */
export class Frontend {
  readonly requests: LoggedRequest[] = [];
  readonly faults = new Faults();
  private readonly router: Router;

  constructor(
    public cluster: Cluster,
    routes: readonly Route[],
    private readonly keepsLog: boolean,
  ) {
    this.router = new Router(routes, cluster.pve);
  }

  isOnline(node: string): boolean {
    this.faults.endOutages(this.cluster.clock.now());
    return this.cluster.node(node).answers;
  }

  async serve(node: string, request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { cluster } = this;
    const [, target = "", query = ""] = /^([^?]*)\??(.*)$/.exec(request.url ?? "") ?? [];
    const entry: LoggedRequest = {
      method: request.method ?? "",
      path: decodeText(target.startsWith(API_ROOT) ? target.slice(API_ROOT.length) : target),
      params: parseForm(query),
      node,
      userAgent: request.headers["user-agent"],
      at: cluster.clock.now(),
    };
    try {
      const reply = this.isOnline(node) && (await this.answer(request, entry).catch(refusal));
      if (!reply) return void request.socket.destroy();
      await cluster.sleep((reply.status === 401 ? REFUSAL_DELAY_MS : 0) + (cluster.profile.roundTripMs ?? 0));
      Object.assign(entry, { status: reply.status, reason: reply.reason });
      // Closing with unread input would reset the connection before the client has read the refusal.
      if (!request.complete) await new Promise((resolve) => request.resume().once("close", resolve));
      send(response, reply);
    } catch {
      request.socket.destroy();
    }
  }

  /** Undefined drops the connection. */
  private async answer(request: IncomingMessage, entry: LoggedRequest): Promise<Reply | undefined> {
    const { cluster } = this;
    const { method, path, node } = entry;
    if (!request.url?.startsWith(API_ROOT)) throw new ApiError(501, `no such file '${path}'`);
    const match = this.router.find(method, path);
    entry.route = match?.route.path.replace("*}", "}");
    const body = await readBody(request).finally(() => this.keepsLog && this.requests.push(entry));
    entry.params = { ...body.params, ...entry.params };

    const act = async (): Promise<Reply> => {
      // A token that asks for a ticket is recognised, so that it can be refused.
      const asksWithToken = method === "POST" && request.headers.authorization?.includes("PVEAPIToken");
      const isOpen = match?.route.login === "none" && !asksWithToken;
      const caller = isOpen ? callerFor(cluster, "anonymous") : authenticate(cluster, method, request.headers);
      entry.caller = caller.id;
      if (!match) return errorReply(new ApiError(501, `Method '${method} ${path}' not implemented`));
      return dispatch({ ...match, cluster, caller, entryNode: node, params: entry.params, upload: body.upload });
    };
    const fault = this.faults.due(entry);
    if (fault) return this.sabotage(fault, entry, match?.pathParams.node, act);
    const receivedAt = cluster.clock.now();
    const reply = await act();
    const isCut = body.upload && cluster.profile.proxyTimeout && cluster.clock.now() - receivedAt > UPLOAD_HANDLER_MS;
    return isCut ? undefined : reply;
  }

  private async sabotage(
    fault: Fault,
    entry: LoggedRequest,
    pathNode: string | undefined,
    act: () => Promise<Reply>,
  ): Promise<Reply | undefined> {
    const { cluster, faults } = this;
    const strike = (): void => {
      fault.struck += 1;
      entry.fault = fault.kind;
    };
    if (fault.kind === "lock-timeout" || fault.kind === "failed-task") return withInnerFault(fault.kind, strike, act);
    strike();
    switch (fault.kind) {
      case "lost-before":
        return undefined;
      case "lost-after":
        return act().then(() => undefined);
      case "500":
        return errorReply(new ApiError(500, "Input/output error"));
      case "595":
        throw new ApiError(595, "Connection refused");
      case "596":
        await act();
        throw new ApiError(596, "Connection timed out");
      case "expired-ticket":
        expireTickets(cluster);
        return act();
      case "no-quorum":
        cluster.quorate = false;
        faults.beginOutage(fault, cluster.clock.now(), () => (cluster.quorate = true));
        return act();
      case "node-cut-off": {
        const node = cluster.node(fault.node ?? entry.node);
        node.cutOff = true;
        faults.beginOutage(fault, cluster.clock.now(), () => (node.cutOff = false));
        return act();
      }
      case "api-down": {
        const node = cluster.findNode(fault.node ?? pathNode ?? "") ?? cluster.node(entry.node);
        node.apiDown = true;
        faults.beginOutage(fault, cluster.clock.now(), () => (node.apiDown = false));
        return node.name === entry.node ? undefined : act();
      }
      case "node-offline": {
        const node = cluster.findNode(fault.node ?? pathNode ?? "") ?? cluster.node(entry.node);
        node.online = false;
        faults.beginOutage(fault, cluster.clock.now(), () => (node.online = true));
        return node.name === entry.node ? undefined : act();
      }
    }
  }
}

function refusal(error: unknown): Reply {
  if (error instanceof ApiError) return serverReply(error);
  throw error;
}
