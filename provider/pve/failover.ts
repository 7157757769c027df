import pLimit from "p-limit";
import type { ConnectionSettings, Operation } from "./api";
import { reachAdvice } from "./certificates";
import { parseEndpoint } from "./endpoint";
import { lines, PveError } from "./errors";
import type { Request } from "./request";
import { limited } from "./throttle";
import { LostReplyError, NotSentError, Transport, type Reply } from "./transport";
import { UntrustedCertificateError, type Trust } from "./trust";

/** Enough to keep PVE's three workers busy over a slow link, and few enough that no request times out in its queue. */
export const MAX_IN_FLIGHT = 16;
/** After an abort, a write gets this long to tell whether it happened. */
const WRITE_GRACE_MS = 3000;

/** No endpoint took the request, so nothing was sent. */
export class UnreachableError extends PveError {
  /** Waiting will not help. */
  readonly untrusted: boolean;
  /** Something is there, but dropped the handshake. */
  readonly flaky: boolean;

  constructor(failures: readonly (readonly [Transport, PveError])[]) {
    const describe = ([{ endpoint }, failure]: readonly [Transport, PveError]): string =>
      failure instanceof NotSentError ? `Cannot reach ${endpoint.url}: ${failure.message}` : failure.message;
    const down = failures.find(([, failure]) => failure instanceof NotSentError)?.[0];
    super(lines(...failures.map(describe), down && reachAdvice(down.endpoint)));
    this.untrusted = failures.every(([, failure]) => failure instanceof UntrustedCertificateError);
    this.flaky = failures.some(
      ([, failure]) => failure instanceof NotSentError && ["ECONNRESET", "EAI_AGAIN"].includes(String(failure.code)),
    );
  }
}

/** The endpoint and its fallbacks. Requests go to the one that last worked. */
export class Endpoints {
  private readonly transports: Transport[];
  private readonly inFlight = pLimit(MAX_IN_FLIGHT);
  private readonly warnedOf = new Set<Transport>();
  private current = 0;

  constructor(
    private readonly settings: ConnectionSettings,
    trust: Trust,
  ) {
    this.transports = settings.endpoints.map((text) => new Transport(parseEndpoint(text), trust));
  }

  /** Sends the request to the first endpoint that takes it. */
  exchange(request: Request, login: Record<string, string>, operation: Operation): Promise<Reply & { from: string }> {
    const send = (): Promise<Reply & { from: string }> => this.tryEach(request, this.withExtras(login), operation);
    // An upload would hold its place for minutes.
    return request.upload ? send() : limited(this.inFlight, operation.signal, send);
  }

  get currentUrl(): string {
    return this.transports[this.current]?.endpoint.url ?? "";
  }

  /** Tries the next endpoint first from now on, unless another request has moved on already. */
  moveOnFrom(url: string): void {
    if (this.transports[this.current]?.endpoint.url === url) this.current = (this.current + 1) % this.transports.length;
  }

  close(): void {
    for (const transport of this.transports) transport.close();
  }

  private async tryEach(
    request: Request,
    headers: Record<string, string>,
    operation: Operation,
  ): Promise<Reply & { from: string }> {
    const failures: [Transport, PveError][] = [];
    const inTurn = [...this.transports.slice(this.current), ...this.transports.slice(0, this.current)];
    for (const transport of inTurn.filter(({ endpoint }) => (request.via ?? endpoint.url) === endpoint.url)) {
      operation.signal.throwIfAborted();
      const from = transport.endpoint.url;
      const { signal, release } = cutOffSignal(request, operation.signal);
      try {
        const reply = await transport.exchange(request, headers, signal);
        this.warnOf(failures, from, operation);
        return { ...reply, from };
      } catch (error) {
        const unsent = error instanceof NotSentError || error instanceof UntrustedCertificateError;
        if (!signal.aborted && ((unsent && !request.via) || error instanceof LostReplyError)) this.moveOnFrom(from);
        if (!unsent) throw error;
        failures.push([transport, error]);
      } finally {
        release();
      }
    }
    throw new UnreachableError(failures);
  }

  private warnOf(failures: readonly [Transport, PveError][], used: string, operation: Operation): void {
    for (const [transport, failure] of failures) {
      if (this.warnedOf.has(transport)) continue;
      this.warnedOf.add(transport);
      operation.warn(`Using ${used} instead of ${transport.endpoint.url}: ${failure.message}`);
    }
  }

  private withExtras(login: Record<string, string>): Record<string, string> {
    const headers = { ...login };
    for (const [name, value] of Object.entries(this.settings.headers ?? {})) {
      if (/^cookie$/i.test(name) && login.Cookie) headers.Cookie = `${value}; ${login.Cookie}`;
      else headers[name] = value;
    }
    return headers;
  }
}

function cutOffSignal(request: Request, signal: AbortSignal): { signal: AbortSignal; release: () => void } {
  if (request.method === "GET" || request.upload || request.anonymous) return { signal, release: () => undefined };
  const controller = new AbortController();
  let timer: NodeJS.Timeout | undefined;
  const startGrace = (): void => void (timer = setTimeout(() => controller.abort(), WRITE_GRACE_MS));
  signal.addEventListener("abort", startGrace, { once: true });
  const release = (): void => {
    signal.removeEventListener("abort", startGrace);
    clearTimeout(timer);
  };
  return { signal: controller.signal, release };
}
