import { checkCluster } from "./cluster";
import { RunningJob, strangeOwner } from "./job";
import type { Context } from "./kind";
import type { Ledger } from "./ledger";
import type { Planning } from "./program";
import { type Former, takeOver } from "./takeover";

/**
 * The one way to every kind's `delete`. It spares an object that the program still manages, under another name or as
 * the successor of the same resource, and one whose owner is no longer the one that it was made for.
 */
export async function remove(
  context: Context,
  planning: Planning,
  former: Former,
  stored: Ledger | undefined,
): Promise<void> {
  const { kind, program } = planning;
  await checkCluster(context, stored?.cluster);
  const ledger = stored ?? (await takeOver(context, kind, former));
  if (!ledger || (await strangeOwner(context, kind, ledger, program.values))) return;

  const job = new RunningJob(context, planning, ledger);
  const holders = context.run
    .holdersOf(kind, ledger.id)
    .filter((holder) => holder.urn === context.urn || (kind.isSameObject?.(ledger, holder.ledger) ?? true));
  if (holders.length === 0) return kind.delete(context, job);
  context.pve.status("kept, as the program still manages it");
  await kind.handOver?.(context, job, holders);
}
