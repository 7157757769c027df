import { ApiError, type Pve, UnknownOutcomeError, WaitTimeoutError } from "../../pve";
import { describePending, pendingObjects } from "./pending";

/** What every write to SDN carries. It is empty on PVE 8, which has no lock. */
export type Lock = Readonly<{ "lock-token"?: string }>;

const PATH = "/cluster/sdn/lock";
const PATIENCE_MS = 60_000;
const HOW_TO_FORCE = 'It never expires: if its holder is gone, run "pvesh delete /cluster/sdn/lock --force" on a node.';

const says = (error: unknown, words: string): boolean => error instanceof ApiError && error.reason.includes(words);
const isLockedOut = (error: unknown): boolean => says(error, "invalid lock token");

/** Sends a write as soon as nobody else holds the lock. */
export async function whenUnlocked<T>(pve: Pve, write: () => Promise<T>): Promise<T> {
  const probe = (): Promise<{ result: T } | undefined> =>
    write().then(
      (result) => ({ result }),
      (error: Error) => (isLockedOut(error) ? undefined : Promise.reject(error)),
    );
  const what = "someone else's lock on SDN to be released";
  return (await pve.poll(probe, { what, timeoutMs: PATIENCE_MS, hint: () => HOW_TO_FORCE })).result;
}

/** Takes PVE 9's lock, unless changes are staged. Gives up when `isWanted` says so. */
export async function takeLock(pve: Pve, isWanted: () => boolean): Promise<Lock> {
  const take = async (): Promise<Lock> => {
    if (!isWanted()) throw new Error("Nothing is left to apply.");
    try {
      return { "lock-token": await pve.post<string>(PATH) };
    } catch (error) {
      throw says(error, "pending changes") ? new Error(describePending(await pendingObjects(pve))) : error;
    }
  };
  try {
    return await whenUnlocked(pve, take);
  } catch (error) {
    if (!(error instanceof UnknownOutcomeError)) throw error;
  }
  // The reply was lost, and the token with it. A lock that stays held, with nothing staged under it, is that one.
  try {
    return await whenUnlocked(pve, take);
  } catch (error) {
    if (!(error instanceof WaitTimeoutError) || (await pendingObjects(pve)).length > 0) throw error;
    await pve.delete(PATH, { force: true }, { repeatable: true });
    return take();
  }
}

/** Never throws, as the failure that led here matters more. With `undo`, what was staged under the lock is rolled back. */
export async function releaseLock(pve: Pve, lock: Lock, { undo }: { undo: boolean }): Promise<void> {
  const repeatable = { repeatable: true };
  const complain = (what: string, remedy: string) => (error: Error) =>
    isLockedOut(error) ? undefined : pve.warn(`Could not ${what}: ${error.message}\n${remedy}`);
  if (undo) {
    await pve
      .post("/cluster/sdn/rollback", { ...lock, "release-lock": false }, repeatable)
      .catch(complain("roll back this run's SDN changes", "Undo them in PVE (Datacenter > SDN)."));
  }
  await pve.delete(PATH, lock, repeatable).catch(complain("release the lock on SDN", HOW_TO_FORCE));
}
