import pLimit, { type LimitFunction } from "p-limit";

/** Runs work when the limit has room. An abort ends the wait at once, but work that has begun ends by itself. */
export function limited<T>(limit: LimitFunction, signal: AbortSignal, work: () => Promise<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    const leave = (): void => reject(signal.reason as Error);
    if (signal.aborted) return leave();
    signal.addEventListener("abort", leave, { once: true });
    limit(async () => {
      signal.removeEventListener("abort", leave);
      signal.throwIfAborted();
      return work();
    }).then(resolve, reject);
  });
}

/** A limit of the same size for each name. */
export class Limits {
  private readonly byName = new Map<string, LimitFunction>();

  constructor(private readonly size: number) {}

  isFull(name: string): boolean {
    const limit = this.byName.get(name);
    return limit !== undefined && limit.activeCount + limit.pendingCount >= this.size;
  }

  run<T>(name: string, signal: AbortSignal, work: () => Promise<T>): Promise<T> {
    const limit = this.byName.get(name) ?? pLimit(this.size);
    this.byName.set(name, limit);
    return limited(limit, signal, work);
  }
}
