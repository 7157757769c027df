import { isDeepStrictEqual } from "node:util";
import { doomedVolumes } from "../drives";
import { setMark } from "../restart-mark";
import type { Step } from "../step";

/** Notes what later steps owe for reasons that the plan no longer shows once it has been written. */
export const recordIntent: Step = (now) => [
  {
    async run(guest) {
      const { goal, inputs, oldInputs } = now;
      guest.remember({ toErase: doomedVolumes(now).map(({ volume, size, namedAs }) => ({ volume, size, namedAs })) });
      if (goal.restarts && goal.restartFor) guest.owe("restart");
      if (!isDeepStrictEqual(inputs.waitFor, oldInputs.waitFor)) guest.owe("wait");
      if (goal.restarts) await setMark(guest, true);
    },
  },
];
