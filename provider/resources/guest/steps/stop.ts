import { isRunning, isTemplate } from "../fields";
import type { Guest } from "../guest";
import { runBeforeStop } from "../hooks";
import { shutDown } from "../power";
import type { Step } from "../step";
import { isBaking } from "./bake";

export async function takeDown(guest: Guest, runsAfter: boolean): Promise<void> {
  await runBeforeStop(guest);
  if (runsAfter) guest.owe("start");
  if (runsAfter && guest.inputs.afterStart) guest.owe("afterStart");
  await shutDown(guest);
  guest.settle("restart");
  // The stop has applied what was pending.
  await guest.reread();
}

/** Shuts the guest down before the work: for good, or because the work cannot be done while it runs. */
export const stop: Step = ({ model: { noun }, goal, live, plan, inputs, isUnknown }) => {
  if (!isRunning(live) || isBaking({ plan, live, inputs })) return [];
  const run = (guest: Guest): Promise<void> => takeDown(guest, goal.runsAfter);
  if (!goal.runsAfter) {
    const path = [isTemplate(plan.target) ? "template" : "started"];
    return [{ harm: "stop", notice: { path, message: `shuts the ${noun} down.` }, run }];
  }
  const mayStop = ["started", "template"].filter(isUnknown).map((name) => ({
    notice: { path: [name], message: `is not known yet, and may shut the ${noun} down.` },
    unknownOutputs: ["started"],
  }));
  if (!goal.stopFor) return mayStop;
  const { path, message } = goal.stopFor;
  if (inputs.reboot === "never") {
    const remedy = "Allow the restart, or declare started: false.";
    return [{ refusal: { path, message: `${message}, and reboot is "never". ${remedy}` } }];
  }
  const notice = { path, message: `${message}: the ${noun} is shut down for it, and started again.` };
  return [...mayStop, { harm: "restart", notice, run }];
};
