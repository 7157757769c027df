import { Agent } from "node:https";
import type { Duplex } from "node:stream";
import type { AxiosStatic } from "axios";
import type { Trust } from "./trust";
import type { Endpoint } from "./endpoint";
import { describeRequest, isRecord, messageOf, PveError } from "./errors";
import { multipartBody, type Body } from "./multipart";
import type { Request } from "./request";
import { encodeParams } from "./url";

export const MAX_REPLY_BYTES = 64 * 1024 * 1024;
export const MAX_BODY_BYTES = 512 * 1024;
/** PVE closes a connection after 5 idle seconds, and a write that crossed that would have an unknown fate. */
const IDLE_MS = 3000;
/** PVE gives each of its two inner hops 30 s. */
const SILENCE_MS = 70_000;
const OWN_HEADERS = { "User-Agent": "pulumi-proxmox", Accept: "application/json", "Accept-Encoding": "gzip" };

export interface Reply {
  status: number;
  statusText: string;
  contentType: string;
  location: string;
  text: string;
}

/** The connection could not be made, so nothing was sent. */
export class NotSentError extends PveError {
  constructor(
    message: string,
    readonly code?: unknown,
  ) {
    super(message);
  }
}

/** The request went out, and no whole reply came back. */
export class LostReplyError extends PveError {}

/** Hands a connection to HTTP only once its certificate has passed. */
class TrustingAgent extends Agent {
  constructor(private readonly connect: () => Promise<Duplex>) {
    super({ keepAlive: true, timeout: IDLE_MS });
  }

  override createConnection(_options: unknown, done?: (error: Error | null, socket: Duplex) => void): undefined {
    this.connect().then(
      (socket) => done?.(null, socket),
      (error: NodeJS.ErrnoException) => {
        const failure = error instanceof PveError ? error : new NotSentError(messageOf(error), error.code);
        done?.(failure, undefined as never);
      },
    );
  }
}

let loadingAxios: Promise<AxiosStatic> | undefined;

/** Single HTTP exchanges with one endpoint. No error of axios gets out: they carry the headers and the body. */
export class Transport {
  private readonly agent: Agent;

  constructor(
    readonly endpoint: Endpoint,
    trust: Trust,
    private readonly silenceMs = SILENCE_MS,
  ) {
    this.agent = new TrustingAgent(() => trust.connect(endpoint));
  }

  async exchange(request: Request, headers: Record<string, string>, signal: AbortSignal): Promise<Reply> {
    const axios = await (loadingAxios ??= import("axios").then((module) => module.default));
    const hasBody = request.method === "POST" || request.method === "PUT";
    const query = hasBody ? "" : encodeParams(request.params);
    const body = request.upload ? await multipartBody(request.upload) : hasBody ? formBody(request) : undefined;
    // The timeout of axios counts from the start, and would cut off any long upload.
    const cutOff = new AbortController();
    const abort = (): void => cutOff.abort();
    const watchdog = setTimeout(abort, this.silenceMs);
    if (body) body.onChunk = () => watchdog.refresh();
    signal.addEventListener("abort", abort);
    try {
      signal.throwIfAborted();
      // `axios.request` would only add defaults that we override, at a third of a request's CPU time.
      const response = await axios.getAdapter("http")({
        method: request.method,
        url: `${this.endpoint.url}/api2/json${request.path}${query && `?${query}`}`,
        headers: new axios.AxiosHeaders({ ...OWN_HEADERS, ...headers, ...body?.headers }),
        data: body?.data,
        httpsAgent: this.agent,
        proxy: false,
        maxRedirects: 0,
        maxContentLength: MAX_REPLY_BYTES,
        responseType: "text",
        validateStatus: null,
        signal: cutOff.signal,
      });
      return {
        status: response.status,
        statusText: response.statusText,
        contentType: String(response.headers["content-type"] ?? ""),
        location: String(response.headers.location ?? ""),
        text: response.data as string,
      };
    } catch (error) {
      if (cutOff.signal.aborted && !signal.aborted) throw new LostReplyError(`silence for ${this.silenceMs / 1000} s`);
      throw body?.failure ?? translate(error, request);
    } finally {
      clearTimeout(watchdog);
      signal.removeEventListener("abort", abort);
      body?.release?.();
    }
  }

  close(): void {
    this.agent.destroy();
  }
}

function formBody(request: Request): Body {
  const data = encodeParams(request.params);
  if (data.length > MAX_BODY_BYTES) {
    const sizes = `${Math.ceil(data.length / 1024)} KiB, and PVE takes ${MAX_BODY_BYTES / 1024} KiB`;
    throw new PveError(`${describeRequest(request)} would send ${sizes}. Shorten the longest values.`);
  }
  return { data, headers: { "Content-Type": "application/x-www-form-urlencoded" } };
}

function translate(error: unknown, request: Request): PveError {
  const cause = isRecord(error) ? error.cause : undefined;
  if (cause instanceof PveError) return cause;
  const message = messageOf(error);
  if (message.includes("maxContentLength")) {
    const limit = `${MAX_REPLY_BYTES / 1024 / 1024} MiB`;
    return new PveError(`The reply to ${describeRequest(request)} is over the limit of ${limit}. Ask for less.`);
  }
  return new LostReplyError(/aborted|unexpected end/.test(message) ? "the reply was cut off" : message);
}
