import { setMaxListeners } from "node:events";
import type { Operation } from "./api";

/** Settles like the promise, or with the signal's reason as soon as it aborts. */
export function abortable<T>(promise: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason as Error);
    if (signal.aborted) abort();
    signal.addEventListener("abort", abort, { once: true });
    void promise.then(resolve, reject).finally(() => signal.removeEventListener("abort", abort));
  });
}

/** Work that several operations wait for. It reports to all of them, and stops only when all have left. */
export class Joint<T> {
  readonly result: Promise<T>;
  settled = false;
  private readonly members = new Set<{ operation: Operation }>();
  private readonly controller = new AbortController();

  constructor(work: (operation: Operation) => Promise<T>) {
    setMaxListeners(0, this.controller.signal);
    const operation: Operation = {
      signal: this.controller.signal,
      status: (message) => this.members.forEach((member) => member.operation.status(message)),
      onReply: (request) => this.members.forEach((member) => member.operation.onReply?.(request)),
      warn: (message) => [...this.members][0]?.operation.warn(message),
    };
    this.result = Promise.resolve(operation).then(work);
    const settle = (): void => void (this.settled = true);
    this.result.then(settle, settle);
  }

  /** Whether it is still under way and can be joined. */
  get running(): boolean {
    return !this.settled && !this.abandoned;
  }

  get abandoned(): boolean {
    return this.controller.signal.aborted;
  }

  async join(operation: Operation): Promise<T> {
    const member = { operation };
    this.members.add(member);
    try {
      return await abortable(this.result, operation.signal);
    } finally {
      this.members.delete(member);
      if (this.members.size === 0 && !this.settled) this.controller.abort(operation.signal.reason);
    }
  }
}
