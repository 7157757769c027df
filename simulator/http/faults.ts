import type { LoggedRequest } from "./log";

export const FAULT_KINDS = [
  "lost-before",
  "lost-after",
  "595",
  "596",
  "lock-timeout",
  "failed-task",
  "expired-ticket",
  "node-offline",
  "no-quorum",
  "node-cut-off",
  "api-down",
] as const;

/** `500` stands apart: it is a refusal for good, which no client is expected to get past. */
export type FaultKind = (typeof FAULT_KINDS)[number] | "500";

export interface FaultPlan {
  kind: FaultKind;
  /** Which requests count: a pattern for `METHOD /path`, or a test. All by default. */
  match?: RegExp | ((request: LoggedRequest) => boolean);
  /** The first of the counted requests to hit, from 1. */
  at?: number;
  /** How many requests in a row to hit. One by default. */
  times?: number;
  /** How long an outage of a node or of quorum lasts. Without it: until `faults.clear()`. */
  forMs?: number;
  /** The node that fails. By default, the one that the request is for; for `node-cut-off`, the one that took it. */
  node?: string;
}

export interface Fault extends FaultPlan {
  /** How many requests have been counted. */
  seen: number;
  /** How often it had an effect. A lock timeout has none on a request that takes no lock. */
  struck: number;
}

export class Faults {
  private planned: Fault[] = [];
  private outages: { until: number; end: () => void }[] = [];

  inject(plan: FaultPlan): Fault {
    const fault = { ...plan, seen: 0, struck: 0 };
    this.planned.push(fault);
    return fault;
  }

  /** Withdraws every fault, and ends the outages that they began. */
  clear(): void {
    this.planned = [];
    this.endOutages(Number.MAX_VALUE);
  }

  /** Counts a request, and returns the fault that is due at it. */
  due(request: LoggedRequest): Fault | undefined {
    const counting = this.planned.filter(({ match = () => true }) =>
      typeof match === "function" ? match(request) : match.test(`${request.method} ${request.path}`),
    );
    for (const fault of counting) fault.seen += 1;
    return counting.find(({ seen, at = 1, times = 1 }) => seen >= at && seen < at + times);
  }

  beginOutage({ forMs }: Fault, now: number, end: () => void): void {
    this.outages.push({ until: forMs === undefined ? Number.MAX_VALUE : now + forMs, end });
  }

  /** Outages end when they are next looked at, since a timer would make a skipping clock skip them. */
  endOutages(now: number): void {
    for (const { until, end } of this.outages) if (until <= now) end();
    this.outages = this.outages.filter(({ until }) => until > now);
  }
}
