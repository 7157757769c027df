import type { Clock, Operation, PollOptions } from "./api";
import { describeDuration } from "./clock";
import { WaitTimeoutError } from "./errors";

const SHORTEST_INTERVAL_MS = 25;
const LONGEST_INTERVAL_MS = 2000;

/** A fifth of the time waited so far: the end is noticed soon, and a long wait takes few requests. */
export function intervalAfter(elapsedMs: number, longestMs = LONGEST_INTERVAL_MS): number {
  return Math.min(Math.max(Math.round(elapsedMs / 5), SHORTEST_INTERVAL_MS), longestMs);
}

export async function poll<T>(
  { clock, signal, status }: Operation & { clock: Clock },
  probe: () => Promise<T | undefined>,
  { what, timeoutMs, hint, maxIntervalMs, quiet }: PollOptions,
): Promise<T> {
  const startedAt = clock.now();
  for (let attempt = 0; ; attempt++) {
    signal.throwIfAborted();
    const value = await probe();
    if (value !== undefined) return value;
    const elapsed = clock.now() - startedAt;
    if (elapsed >= timeoutMs) {
      throw new WaitTimeoutError(`Waited ${describeDuration(timeoutMs)} for ${what} in vain. ${hint?.() ?? ""}`.trim());
    }
    if (attempt === 0 && !quiet) status(`waiting for ${what}`);
    await clock.sleep(Math.min(intervalAfter(elapsed, maxIntervalMs), timeoutMs - elapsed), signal);
  }
}
