import { setImmediate, setTimeout } from "node:timers/promises";

/** A clock that moves only when told to, so that a replay can look at a task halfway. */
export class SteppedClock {
  private time = Date.UTC(2026, 11, 25);
  private sleepers = new Set<{ at: number; wake: () => void }>();

  now() {
    return this.time;
  }

  sleep(ms: number, signal?: AbortSignal) {
    return new Promise<void>((wake, reject) => {
      const sleeper = { at: this.time + ms, wake };
      this.sleepers.add(sleeper);
      signal?.addEventListener("abort", () => this.sleepers.delete(sleeper) && reject(signal.reason));
    });
  }

  async advanceTo(time: number) {
    await setImmediate();
    while (this.wakeNext(time)) await setImmediate();
    this.time = Math.max(this.time, time);
  }

  /** Lets time pass while `isBlocked` holds, until the work is done. */
  async drive<T>(work: Promise<T>, isBlocked = () => true) {
    let settled = false;
    const outcome = work.finally(() => (settled = true));
    const ended = outcome.catch(() => undefined);
    await setImmediate();
    while (!settled)
      await (isBlocked() && this.wakeNext(Infinity) ? setImmediate() : Promise.race([ended, setTimeout(1)]));
    return outcome;
  }

  private wakeNext(limit: number) {
    const [next] = [...this.sleepers].sort((a, b) => a.at - b.at);
    if (!next || next.at > limit) return false;
    this.time = Math.max(this.time, next.at);
    this.sleepers.delete(next);
    next.wake();
    return true;
  }
}
