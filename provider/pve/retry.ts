import { isDigestMismatch } from "./classify";
import { UnknownOutcomeError } from "./errors";

const ATTEMPTS = 5;

/** Whether the reply was lost, or somebody else wrote first. Either way, only a look tells what is left to do. */
export const needsALook = (error: unknown): boolean => error instanceof UnknownOutcomeError || isDigestMismatch(error);

/**
 * The one way to repeat a write that is not repeatable. After each failure, `look` finds out what PVE did: it says
 * whether the work is done or is to be tried again, or throws if the failure stands.
 */
export async function lookThenRetry(
  write: () => Promise<unknown>,
  look: (error: unknown) => Promise<"done" | "retry">,
): Promise<void> {
  for (let attempt = 1; ; attempt++) {
    try {
      return void (await write());
    } catch (error) {
      if ((await look(error)) === "done") return;
      if (attempt === ATTEMPTS) throw error;
    }
  }
}
