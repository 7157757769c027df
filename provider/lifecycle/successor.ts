import { RunningJob } from "./job";
import type { Context } from "./kind";
import type { Ledger } from "./ledger";
import type { Planning } from "./program";

/** It goes on after Ctrl-C, which would otherwise cost the old object. A second Ctrl-C ends the process. */
const DISCARD_MS = 10 * 60_000;

/**
 * The engine marks the old object for deletion as soon as a create reports anything at all, and a later run deletes it
 * whatever the program says by then. So a successor that did not get ready is removed, and never reaches state.
 * Gives what to tell the user, or undefined if the create replaces nothing that still exists.
 */
export async function discardSuccessor(
  failed: Context,
  planning: Planning,
  ledger: Ledger,
): Promise<string | undefined> {
  const { kind } = planning;
  const context = { ...failed, pve: failed.pve.withSignal(AbortSignal.timeout(DISCARD_MS)) };
  const job = new RunningJob(context, planning, ledger);
  const old = context.run.replacedBy(context.urn);
  const replaces = old
    ? !old.isDeleted && old.ledger.id !== ledger.id
    : await kind.mayReplace?.(context, job).catch(() => false);
  if (!replaces) return undefined;

  const { id } = ledger;
  const spared = old
    ? `${old.ledger.id} is unharmed, and stays in the stack's state.`
    : "It may have been a replacement, and what it would replace is unharmed.";
  try {
    context.pve.status(`removing the unfinished ${id}`);
    await (kind.discard ? kind.discard(context, job) : kind.delete(context, job));
    return `The unfinished ${id} was removed again. ${spared}`;
  } catch (error) {
    return `${spared} The unfinished ${id} is in no state, and could not be removed: ${(error as Error).message}\nDelete it in PVE.`;
  }
}
