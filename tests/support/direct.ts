import { Readable } from "node:stream";
import type { Request } from "../../provider/pve/request";
import { LostReplyError, NotSentError, type Reply } from "../../provider/pve/transport";
import { encodeParams } from "../../provider/pve/url";
import type { Simulator } from "../../simulator";
import type { Frontend } from "../../simulator/http/frontend";
import { BY_HAND, type RawApi, encodeForm } from "./raw-api";

const frontends = new Map<string, { frontend: Frontend; node: string }>();

function serve(endpoint: string, method: string, path: string, form: string, headers: Record<string, string>) {
  const { frontend, node } = frontends.get(endpoint);
  const hasBody = method === "POST" || method === "PUT";
  const lowerCase = Object.entries(headers).map(([name, value]) => [name.toLowerCase(), value]);
  return new Promise<Reply>((resolve, reject) => {
    const request = Object.assign(Readable.from(hasBody ? [Buffer.from(form)] : []), {
      method,
      url: `/api2/json${path}${hasBody || !form ? "" : `?${form}`}`,
      headers: Object.fromEntries(lowerCase),
      complete: true,
      socket: { destroy: () => reject(new LostReplyError("socket hang up")) },
    });
    let head: Omit<Reply, "text">;
    const response = {
      writeHead: (status, statusText, { "Content-Type": contentType = "" }) =>
        (head = { status, statusText, contentType, location: "" }),
      end: (body: Buffer) => resolve({ ...head, text: body.toString() }),
    };
    void frontend.serve(node, request as never, response as never);
  });
}

/** Undefined where the request must go through a socket after all. */
export function directExchange(endpoint: string, request: Request, headers: object, signal: AbortSignal) {
  if (!frontends.has(endpoint) || request.upload) return undefined;
  if (signal.aborted) return Promise.reject(new NotSentError("canceled"));
  const { method, path, params } = request;
  return serve(endpoint, method, path, encodeParams(params), { "User-Agent": "pulumi-proxmox", ...headers });
}

/** Lets requests reach a simulator without TLS and HTTP, which cost most of a run. */
export function connectDirectly(simulator: Simulator & { api: RawApi }) {
  const endpoints = Object.entries(simulator.endpoints);
  for (const [node, endpoint] of endpoints) frontends.set(endpoint, { frontend: simulator["frontend"], node });
  simulator.api.send = async (method, path, params) => {
    const headers = { "User-Agent": BY_HAND, ...simulator.api["credentials"]() };
    const { status, statusText, text } = await serve(
      simulator.api["endpoint"](),
      method,
      path,
      encodeForm(params),
      headers,
    );
    return { status, reason: statusText, text, body: text.startsWith("{") ? JSON.parse(text) : null };
  };
  const stop = simulator.stop.bind(simulator);
  simulator.stop = () => stop().finally(() => endpoints.forEach(([, endpoint]) => frontends.delete(endpoint)));
}
