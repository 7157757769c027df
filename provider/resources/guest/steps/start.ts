import { isRunning } from "../fields";
import { pendingKeys } from "../pending";
import { powerOn } from "../power";
import type { Step } from "../step";

export const start: Step = ({ goal, live }) => {
  if (!goal.runsAfter) return [];
  return [
    {
      async run(guest) {
        if (!isRunning(live)) {
          guest.owe("wait");
          await powerOn(guest);
          if (pendingKeys(guest.live).length > 0) await guest.reread();
        }
        guest.settle("start");
      },
    },
  ];
};
