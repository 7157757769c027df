import type { Ledger } from "../../lifecycle";

/** The steps that a guest can be owed. */
export const BASELINE = "baseline";
export const START = "start";
export const RESTART = "restart";
export const WAIT = "wait";

/** Set in the memo of a guest that a failed create left behind. Its disks may be gone, so it is never finished. */
export const BROKEN = "broken";

/**
 * Lists in a guest's memo: the keys that we wrote and that are still pending; the keys that the running guest refused
 * to take; the volumes to erase once they are detached; and those of others that we detached.
 */
type ListName = "pending" | "refused" | "erase" | "released";

export const recall = ({ memo }: Readonly<Ledger>, name: ListName): string[] =>
  JSON.parse(memo[name] ?? "[]") as string[];

export function remember(ledger: Ledger, name: ListName, items: readonly string[]): void {
  if (items.length > 0) ledger.memo[name] = JSON.stringify([...new Set(items)]);
  else delete ledger.memo[name];
}

/** The memo's key for a declared drive that somebody detached: it holds the drive as it was. */
export const detachedKey = (key: string): string => `detached ${key}`;
