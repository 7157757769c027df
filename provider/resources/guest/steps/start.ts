import { isRunning } from "../fields";
import { pendingKeys } from "../pending";
import { powerOn } from "../power";
import { isMarked, setMark } from "../restart-mark";
import type { Step } from "../step";

export const start: Step = ({ goal, live }) => [
  {
    async run(guest) {
      if (goal.runsAfter && !isRunning(live)) {
        guest.owe("wait");
        await powerOn(guest);
        if (pendingKeys(guest.live).length > 0 || isMarked(live)) await guest.reread();
      }
      guest.settle("start");
      await setMark(guest, false);
    },
  },
];
