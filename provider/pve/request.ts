import type { Impatience, Params, Upload } from "./api";
import type { RequestSummary } from "./errors";
import { textsOf } from "./url";

export interface Request extends RequestSummary {
  upload?: Upload & { onProgress: (sentBytes: number) => void };
  repeatable?: boolean;
  retryLocks?: boolean;
  /** Needs no login: it is one. */
  anonymous?: boolean;
  impatient?: Impatience;
  /** The one endpoint that may take it. */
  via?: string;
  /** How long an outage is waited out, instead of the usual time. Zero for one attempt. */
  patienceMs?: number;
}

/** A reply's JSON. */
export interface Envelope {
  data: unknown;
}

const SECRET_PARAMETER = /pass(word|wd)|secret|(^|-)token$|(^|-)key$|keyring|^(otp|data|tfa-challenge)$/;
/** Shorter values are likely to be words of PVE's own text as well. */
const SHORTEST_REDACTED = 6;

export function summaryOf({ method, path, params = {} }: RequestSummary): RequestSummary {
  const plain = Object.entries(params).filter(([key]) => !SECRET_PARAMETER.test(key));
  const summary = { method, path };
  // Not enumerable, so that logging an error never prints what was sent.
  return Object.defineProperty(summary, "params", { value: Object.fromEntries(plain) });
}

export function secretsIn(params: Params = {}): string[] {
  return Object.entries(params).flatMap(([key, value]) => (SECRET_PARAMETER.test(key) ? textsOf(key, value) : []));
}

/** PVE quotes the values that it rejects, and proxies quote headers. */
export function redact(text: string, secrets: readonly string[]): string {
  return secrets
    .filter((secret) => secret.length >= SHORTEST_REDACTED)
    .reduce((result, secret) => result.replaceAll(secret, "[secret]"), text);
}
