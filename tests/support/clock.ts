/**
 * A clock that skips ahead to its next sleeper whenever the event loop has had a moment for I/O, so that minutes of
 * PVE's time pass in milliseconds. It stands still while nobody sleeps: use `sleep` for work, never for a watchdog.
 */
export class SkippingClock {
  private time = Date.UTC(2026, 0, 1);
  private sleepers = new Set<{ at: number; wake: () => void }>();
  private timer?: unknown;

  /** `afterIo` may be `setImmediate` where no request goes through a socket. */
  constructor(private readonly afterIo = (skip: () => void): unknown => setTimeout(skip, 1)) {}

  now() {
    return this.time;
  }

  advance(ms: number) {
    this.time += ms;
  }

  sleep(ms: number, signal?: AbortSignal) {
    return new Promise<void>((resolve, reject) => {
      if (signal?.aborted) return reject(signal.reason);
      const abort = () => {
        this.sleepers.delete(sleeper);
        reject(signal.reason);
      };
      const wake = () => {
        signal?.removeEventListener("abort", abort);
        resolve();
      };
      const sleeper = { at: this.time + ms, wake };
      signal?.addEventListener("abort", abort, { once: true });
      this.sleepers.add(sleeper);
      this.schedule();
    });
  }

  private schedule() {
    if (this.sleepers.size > 0) this.timer ??= this.afterIo(() => this.skip());
  }

  private skip() {
    this.timer = undefined;
    if (this.sleepers.size === 0) return;
    this.time = Math.max(this.time, Math.min(...[...this.sleepers].map(({ at }) => at)));
    for (const sleeper of this.sleepers) {
      if (sleeper.at > this.time) continue;
      this.sleepers.delete(sleeper);
      sleeper.wake();
    }
    this.schedule();
  }
}
