import { isRunning } from "../fields";
import { pendingKeys } from "../pending";
import { powerOn } from "../power";
import { isMarked, setMark } from "../restart-mark";
import type { Step } from "../step";

export const start: Step = ({ goal, live, inputs, state }) => [
  {
    async run(guest) {
      if (goal.runsAfter && !isRunning(live)) {
        guest.owe("wait");
        if (inputs.afterStart && state.temporaryName === undefined) guest.owe("afterStart");
        await powerOn(guest);
        if (pendingKeys(guest.live).length > 0 || isMarked(live)) await guest.reread();
      }
      guest.settle("start");
      // A hook that is still to run keeps the mark.
      if (!goal.runsAfter || !guest.state.owed.includes("afterStart")) await setMark(guest, false);
    },
  },
];
