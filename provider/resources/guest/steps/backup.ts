import { awaitBackup } from "../backup";
import type { Step } from "../step";

/** PVE changes nothing in a guest while it is backed up. */
export const waitForBackup: Step = ({ model, live, plan, goal }) => {
  if (live.lock !== "backup" || (plan.changes.length === 0 && !goal.migration && !goal.restarts)) return [];
  return [
    {
      notice: { path: [], message: `The ${model.noun} is being backed up, and the update waits for that to end.` },
      async run(guest) {
        await awaitBackup(guest);
        await guest.reread();
      },
    },
  ];
};
