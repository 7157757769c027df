import type { Declaration } from "./program";

type Options = "ignoreChanges" | "replaceOnChanges" | "replacementTrigger" | "retainOnDelete" | "timeoutSeconds";

/** One resource in the engine's state. It is never changed in place, so a shallow copy of a state is a snapshot. */
export interface Stored extends Pick<Declaration, Options> {
  /** Tells one object from its successor, whatever their names and ids. */
  serial?: number;
  token: string;
  id: string;
  inputs: Record<string, unknown>;
  state: Record<string, unknown>;
  dependencies: string[];
  /** By top-level input, the resources whose outputs it holds. */
  fedBy?: Record<string, string[]>;
  importId?: string;
  /** The engine's own mark after a partial failure. */
  failed?: boolean;
  /** It was deleted to make room for a successor that does not exist yet. */
  pendingReplacement?: boolean;
}

/** By Pulumi name. One that was replaced and is still to be deleted is under "name (replaced 1)". */
export type State = Record<string, Stored>;

export const nameOf = (key: string) => key.replace(/ \(replaced \d+\)$/, "");

export function markForDeletion(state: State, name: string) {
  let count = 1;
  while (`${name} (replaced ${count})` in state) count++;
  if (name in state) state[`${name} (replaced ${count})`] = state[name];
}

/** What an alias does. */
export function rename(state: State, from: string, to: string) {
  const renamed = (names: string[]) => names.map((name) => (name === from ? to : name));
  state[to] = state[from];
  delete state[from];
  for (const [key, stored] of Object.entries(state)) {
    const fedBy = Object.entries(stored.fedBy ?? {}).map(([property, names]) => [property, renamed(names)]);
    state[key] = { ...stored, dependencies: renamed(stored.dependencies), fedBy: Object.fromEntries(fedBy) };
  }
}

/** The engine's order of deletes: dependents first, and those of one round at the same time. */
export function deletionRounds(state: State, keys: string[]): string[][] {
  if (keys.length === 0) return [];
  const free = keys.filter((key) => !keys.some((other) => state[key].dependencies.includes(nameOf(other))));
  const rest = keys.filter((key) => !free.includes(key));
  // Two generations of one name can seem to depend on each other.
  return free.length === 0 ? [keys] : [...deletionRounds(state, rest), free];
}
