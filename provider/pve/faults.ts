import type { Clock, Operation } from "./api";
import { isGuestLocked, isGuestLockTimeout, isLockTimeout, reasonOf } from "./classify";
import { ApiError, TaskError } from "./errors";
import { nodeOf } from "./reply";
import type { Request } from "./request";
import { textsOf } from "./url";

/** A failure that may pass by itself, of a request that is safe to send again. */
export interface PassingFault {
  /** For the status line: "node pve2 is unreachable". */
  what: string;
  patienceMs: number;
  /** Names an outage that all requests share, so that they wait it out once rather than each in turn. */
  outage?: string;
}

export const OUTAGE_PATIENCE_MS = 2 * 60_000;
const LOCK_PATIENCE_MS = 5 * 60_000;
const LIST_PATIENCE_MS = 10_000;
const FIRST_PAUSE_MS = 100;
const LONGEST_PAUSE_MS = 5000;
const FEWEST_ATTEMPTS = 3;

/** Judges a refusal or a failed task. */
export function passingFault(error: unknown, request: Request): PassingFault | undefined {
  const reason = reasonOf(error);
  if (error instanceof ApiError && error.status === 595) {
    const node = nodeOf(request) ?? "";
    const what = node ? `node ${node} is unreachable` : "PVE's daemon is unreachable";
    return { what, patienceMs: OUTAGE_PATIENCE_MS, outage: `node ${node}` };
  }
  if (error instanceof ApiError && (error.status === 429 || reason.includes("got no worker upid"))) {
    return { what: "PVE is busy", patienceMs: OUTAGE_PATIENCE_MS };
  }
  if (lostAnEntry(reason, request)) return { what: "the list changed while PVE read it", patienceMs: LIST_PATIENCE_MS };
  if (error instanceof TaskError && request.retryLocks === false) return undefined;

  const noQuorum = { what: "the cluster has no quorum", patienceMs: OUTAGE_PATIENCE_MS };
  if (reason.includes("cluster not ready - no quorum")) return noQuorum;
  if (/cfs-lock .* no quorum/.test(reason) && leftNothingBehind(reason, request)) return noQuorum;
  // Without quorum /etc/pve is read-only.
  if (/unable to open file '\/etc\/pve\/.*Permission denied/.test(reason) && isPlainEdit(request)) return noQuorum;

  // These locks stay until someone lifts them.
  if (isGuestLocked(error) && !/locked \((suspended|mounted|destroyed)\)/.test(reason)) {
    return { what: `the guest is locked ${/locked (\(\w+\))/.exec(reason)?.[1] ?? ""}`, patienceMs: LOCK_PATIENCE_MS };
  }
  if (isGuestLockTimeout(error)) return { what: "another task holds the guest's lock", patienceMs: LOCK_PATIENCE_MS };
  if (isLockTimeout(error) && leftNothingBehind(reason, request)) {
    return { what: "another task holds a lock", patienceMs: LOCK_PATIENCE_MS };
  }
  return undefined;
}

/** PVE lists the names and then reads each. Somebody else's guest or volume that goes in between fails the whole list. */
function lostAnEntry(reason: string, { method, path }: Request): boolean {
  if (method !== "GET") return false;
  if (/^\/nodes\/[^/]+\/(qemu|lxc)$/.test(path)) return /Configuration file '[^']+' does not exist/.test(reason);
  return /\/storage\/[^/]+\/content$/.test(path) && /Could not open '.*No such file or directory/.test(reason);
}

/** Storage and cluster locks come first in a write of one object, but midway in the work on a guest. */
function leftNothingBehind(reason: string, request: Request): boolean {
  if (request.retryLocks === false) return false;
  if (request.repeatable || request.method === "GET") return true;
  const action = /^\/nodes\/[^/]+\/(?:qemu|lxc)(?:\/\d+)?(.*)$/.exec(request.path)?.[1];
  if (action === undefined || action.startsWith("/firewall/")) return true;
  // When they cannot allocate, these remove what they had made.
  const undoesItself = request.method !== "DELETE" && ["", "/clone", "/resize", "/move_disk"].includes(action);
  return undoesItself && /pve-storage-|'storage-/.test(reason);
}

/** A change of settings that allocates no volume. */
function isPlainEdit({ path, params = {} }: Request): boolean {
  const values = Object.entries(params).flatMap(([key, value]) => textsOf(key, value));
  return path.endsWith("/config") && !values.some((value) => /(^|[,=])[\w.-]+:([\d.]+|cloudinit)(,|$)/.test(value));
}

/** When each ongoing outage began, and when it was last seen. */
export type Outages = Map<string, { since: number; lastSeen: number }>;

/** Paces the attempts of one request, and says when to give up. */
export class Backoff {
  private attempts = 0;
  private readonly firstSeen = new Map<string, number>();

  constructor(
    private readonly clock: Clock,
    private readonly operation: Operation,
    private readonly outages: Outages = new Map(),
  ) {}

  /** Waits before the next attempt; false if there is to be none. */
  async pause(fault: PassingFault, patienceMs = fault.patienceMs): Promise<boolean> {
    this.attempts++;
    const lasted = this.clock.now() - this.beginningOf(fault);
    const hadItsChance = patienceMs === 0 || this.attempts >= FEWEST_ATTEMPTS;
    if (lasted >= patienceMs && hadItsChance) return false;
    this.operation.status(`${fault.what}; trying again`);
    const pause = Math.min(FIRST_PAUSE_MS * 2 ** (this.attempts - 1), LONGEST_PAUSE_MS);
    // Jitter keeps callers that failed together from coming back together.
    await this.clock.sleep(Math.round(pause * (0.75 + Math.random() / 2)), this.operation.signal);
    return true;
  }

  private beginningOf({ what, outage }: PassingFault): number {
    const now = this.clock.now();
    if (!this.firstSeen.has(outage ?? what)) this.firstSeen.set(outage ?? what, now);
    const own = this.firstSeen.get(outage ?? what) ?? now;
    if (outage === undefined) return own;
    const known = this.outages.get(outage);
    const since = known && now - known.lastSeen < OUTAGE_PATIENCE_MS ? known.since : now;
    this.outages.set(outage, { since, lastSeen: now });
    return Math.min(since, own);
  }
}
