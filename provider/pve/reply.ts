import { adviceFor } from "./advice";
import { ApiError, describeRequest, isRecord, lines, PveError, unexpectedReply } from "./errors";
import { redact, summaryOf, type Envelope, type Request } from "./request";
import { LostReplyError, type Reply } from "./transport";

/** A gateway gave up on the request after it may have passed it on: a reverse proxy, a CDN, or PVE's own. */
const GATEWAY_FAILURES = new Set([502, 503, 504, 520, 521, 522, 523, 524, 596, 597, 598, 599]);
const MAX_REASON_LENGTH = 4000;

export interface ReplyContext {
  endpoint: string;
  principal: string;
  secrets: readonly string[];
}

/** The JSON of a successful reply, or the error that the reply stands for. */
export function decodeReply(reply: Reply, request: Request, context: ReplyContext): Envelope {
  const { status, statusText, text } = reply;
  const clean = (value: unknown): string => redact(String(value), context.secrets).trim().slice(0, MAX_REASON_LENGTH);
  if (GATEWAY_FAILURES.has(status)) throw new LostReplyError(clean(`${status} ${statusText}`));

  const body = parseJson(text);
  if (status === 200 && isRecord(body) && "data" in body) return { ...body, data: body.data };
  const isPage = body === undefined && (reply.contentType.includes("html") || /^\s*</.test(text));
  if (status !== 429 && (isPage || (status >= 300 && status < 400))) throw notPve(reply, request, context, clean);
  if (status === 200 && body === undefined && reply.contentType.includes("json")) {
    throw new LostReplyError("the reply was cut off");
  }
  if (status < 300) throw unexpectedReply(request.path, "JSON with a data field");

  const { message, errors } = isRecord(body) ? body : { message: undefined, errors: undefined };
  const complaints = Object.entries(isRecord(errors) ? errors : {}).map(([key, value]) => [key, clean(value)] as const);
  const reason = clean(typeof message === "string" ? message : statusText);
  const everything = [reason, ...complaints.map(([, complaint]) => complaint)].join("\n");
  const summary = summaryOf(request);
  const advice = status === 595 ? offlineAdvice(request) : adviceFor(everything, context.principal, summary);
  throw new ApiError({ request: summary, status, reason, errors: Object.fromEntries(complaints), advice });
}

export function nodeOf({ path }: Request): string | undefined {
  return /^\/nodes\/([^/]+)/.exec(path)?.[1];
}

function offlineAdvice(request: Request): string {
  const node = nodeOf(request);
  if (node === undefined) return "PVE's own daemon does not answer. See `systemctl status pvedaemon` on the node.";
  return `Node ${node} is offline, or the rest of the cluster cannot reach it. Bring it back and run again.`;
}

function notPve(reply: Reply, request: Request, context: ReplyContext, clean: (text: string) => string): PveError {
  const title = /<title[^>]{0,200}>([^<]{1,200})</i.exec(reply.text.slice(0, 10_000))?.[1];
  // A login portal's address carries tokens in its query.
  const target = reply.location.replace(/[?#].*/, "");
  const what = target ? `a redirect to ${clean(target)}` : `a web page${title ? ` titled "${clean(title)}"` : ""}`;
  return new PveError(
    lines(
      `${context.endpoint} answered ${describeRequest(request)} with ${what} (${reply.status}) instead of PVE's API.`,
      reply.status === 413
        ? "Raise the reverse proxy's limit on the size of requests, or use PVE's own port, 8006."
        : "Check the endpoint. If a reverse proxy or a login portal is in front of PVE, give what it needs in `headers`.",
    ),
  );
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
