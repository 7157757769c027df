import type { IncomingMessage } from "node:http";
import { Agent, request as send } from "node:https";
import type { Duplex } from "node:stream";
import { createGunzip } from "node:zlib";
import type { Trust } from "./trust";
import type { Endpoint } from "./endpoint";
import { describeRequest, messageOf, PveError } from "./errors";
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

const utf8 = new TextDecoder();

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

  /** It serves one endpoint, which spares it the long key that tells TLS settings apart. */
  override getName(): string {
    return "endpoint";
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

/** Single HTTP exchanges with one endpoint. A general client would double what each costs in CPU time. */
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
    const { method } = request;
    const hasBody = method === "POST" || method === "PUT";
    const query = hasBody ? "" : encodeParams(request.params);
    const body = request.upload ? await multipartBody(request.upload) : hasBody ? formBody(request) : undefined;
    signal.throwIfAborted();
    const { host, port, url } = this.endpoint;
    const { pathname, search } = new URL(`${url}/api2/json${request.path}${query && `?${query}`}`);
    const call = send({
      method,
      host,
      port,
      path: pathname + search,
      headers: { ...OWN_HEADERS, ...headers, ...body?.headers },
      agent: this.agent,
    });
    let cutOff!: (reason: Error) => void;
    const reply = new Promise<Reply>((resolve, reject) => {
      cutOff = (reason) => (reject(reason), call.destroy());
      call.on("error", reject).on("response", (response) => void replyOf(response, request).then(resolve, cutOff));
    });
    const abort = (): void => cutOff(new LostReplyError("canceled"));
    const watchdog = setTimeout(
      () => cutOff(new LostReplyError(`silence for ${this.silenceMs / 1000} s`)),
      this.silenceMs,
    );
    signal.addEventListener("abort", abort);
    if (body) body.onChunk = () => watchdog.refresh();
    if (typeof body?.data === "object") body.data.on("error", cutOff).pipe(call);
    else call.end(body?.data);
    try {
      return await reply;
    } catch (error) {
      throw body?.failure ?? translate(error);
    } finally {
      clearTimeout(watchdog);
      signal.removeEventListener("abort", abort);
      // A reply may come before the whole upload has gone out.
      if (!call.writableEnded) call.destroy();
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
  return {
    data,
    headers: { "Content-Type": "application/x-www-form-urlencoded", "Content-Length": String(data.length) },
  };
}

function replyOf(response: IncomingMessage, request: Request): Promise<Reply> {
  const { statusCode: status = 0, statusMessage: statusText = "", headers } = response;
  const { "content-type": contentType = "", location = "" } = headers;
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let bytes = 0;
    response.on("error", reject);
    const isPacked = /^(x-)?gzip$/i.test(headers["content-encoding"] ?? "") && headers["content-length"] !== "0";
    const content = isPacked ? response.pipe(createGunzip()).on("error", reject) : response;
    content.on("data", (chunk: Buffer) => {
      if ((bytes += chunk.length) <= MAX_REPLY_BYTES) return void chunks.push(chunk);
      const limit = `${MAX_REPLY_BYTES / 1024 / 1024} MiB`;
      reject(new PveError(`The reply to ${describeRequest(request)} is over the limit of ${limit}. Ask for less.`));
      content.destroy();
    });
    content.on("end", () =>
      resolve({ status, statusText, contentType, location, text: utf8.decode(Buffer.concat(chunks)) }),
    );
  });
}

function translate(error: unknown): PveError {
  if (error instanceof PveError) return error;
  const message = messageOf(error);
  return new LostReplyError(/aborted|unexpected end/.test(message) ? "the reply was cut off" : message);
}
