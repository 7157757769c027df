import type { Context } from "./kind";
import type { Ledger } from "./ledger";
import type { Planning } from "./program";
import { type Verdict, review } from "./review";

export const LOOK_AGAIN = 'Nothing was changed. Run "pulumi up --refresh" to see it in the preview first.';

/** The preview saw state, not PVE. What only PVE's present condition calls for must be previewed first. */
export async function refuseSurprises(
  context: Context,
  planning: Planning,
  previewed: Ledger,
  actual: Verdict,
): Promise<void> {
  if (actual.disruptions.size === 0) return;
  const { verdict } = await review(context, planning, previewed, { creating: false });
  for (const [what, message] of actual.disruptions) {
    if (verdict.disruptions.has(what)) continue;
    actual.refusals.push({
      path: [],
      message: `It has changed in PVE since the last refresh, and now: ${message} ${LOOK_AGAIN}`,
    });
  }
}
