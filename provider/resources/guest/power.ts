import { parseDuration } from "../../fields";
import { ApiError, type Params, UnknownOutcomeError } from "../../pve";
import { STARTED, guestFields } from "./fields";
import type { Guest } from "./guest";
import { awaitHaAtRest, followHa, isHaRequest, isRunningNow } from "./ha";

function shutdownSeconds({ inputs }: Guest): number {
  return Math.ceil(parseDuration(inputs.shutdownTimeout ?? guestFields.shutdownTimeout.options.absent ?? "") / 1000);
}

export const powerOn = (guest: Guest): Promise<void> => switchPower(guest, true, "start", {}, "starting");

export const shutDown = (guest: Guest): Promise<void> =>
  switchPower(guest, false, "shutdown", { timeout: shutdownSeconds(guest), forceStop: true }, "shutting down");

const OVERRULE = "overrule-shutdown";

export const pullPlug = (guest: Guest): Promise<void> =>
  switchPower(guest, false, "stop", { [OVERRULE]: true }, "stopping").catch((error: unknown) => {
    // PVE refuses it for a VM under HA, and does not know it before 8.2.
    if (!(error instanceof ApiError && OVERRULE in error.errors)) throw error;
    return switchPower(guest, false, "stop", {}, "stopping");
  });

/** It looks first, so it can be tried again. */
async function switchPower(guest: Guest, on: boolean, action: string, params: Params, verb: string): Promise<void> {
  const { pve } = guest;
  if (guest.isRunning !== on) await awaitHaAtRest(guest, on ? "start" : "stop");
  if (guest.isRunning === on) return;
  const label = `${verb} ${guest.label}`;
  const { upid } = await pve
    .task("POST", `${guest.path}/status/${action}`, params, { label })
    .catch(async (error: unknown) => {
      // Somebody else may have got there first, which PVE counts as a failure.
      const raced = !(error instanceof UnknownOutcomeError) && /(already|not) running/.test(String(error));
      if (raced && (await isRunningNow(guest)) === on) return { upid: undefined };
      throw error;
    });
  if (isHaRequest(upid)) {
    await followHa(guest, upid, { running: on }, label);
    await guest.reread("ours");
  }
  guest.note({ [STARTED]: on ? "1" : "0" });
}
