import { AsyncLocalStorage } from "node:async_hooks";

/** Faults that strike deep inside a request, or inside the task that it starts. */
export type InnerFault = "lock-timeout" | "failed-task";

const armed = new AsyncLocalStorage<{ kind?: InnerFault; onStrike: () => void }>();

export const withInnerFault = <T>(kind: InnerFault, onStrike: () => void, work: () => T): T =>
  armed.run({ kind, onStrike }, work);

/** True once, if the current request was chosen for this fault. */
export function strikes(kind: InnerFault): boolean {
  const fault = armed.getStore();
  if (fault?.kind !== kind) return false;
  fault.kind = undefined;
  fault.onStrike();
  return true;
}
