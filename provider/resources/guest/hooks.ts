import { randomUUID } from "node:crypto";
import { type Shell, failureOf, runCommand, withShell } from "../inside/shell";
import { findTarget } from "../inside/target";
import type { Guest } from "./guest";
import { setMark } from "./restart-mark";
import { withGuestShell } from "./shell";

/** A guest that is being deleted may have outlived the other guest in which its hook runs. */
async function runHook(guest: Guest, name: "beforeStop" | "afterStart", isLeaving = false): Promise<void> {
  const { run, vmId = guest.vmid, ...manner } = guest.inputs[name] ?? {};
  if (run === undefined) return;
  const work = async (shell: Shell): Promise<void> => {
    const outcome = await runCommand(shell, name, { ...manner, run }, randomUUID());
    if (outcome.exitCode !== 0) throw failureOf(name, shell.label, outcome);
  };
  if (vmId === guest.vmid) return withGuestShell(guest, work);
  const target = await findTarget(guest.context, vmId);
  if (target?.isRunning) return withShell(guest.context, target, work);
  const cause = `${name}.vmId is ${vmId}, which ${target ? "is not running" : "does not exist"}`;
  if (!isLeaving) throw new Error(`${cause}. Start that guest, or name another.`);
  guest.pve.warn(`${cause}, so the hook was not run.`);
}

/** Once for each stop, however often the stop itself has to be tried. */
export async function runBeforeStop(guest: Guest, { isLeaving = false } = {}): Promise<void> {
  if (!guest.isRunning || guest.isReadyToStop) return;
  await runHook(guest, "beforeStop", isLeaving).catch((error: Error) => {
    error.message += `\n${guest.label} was left running.`;
    throw error;
  });
  guest.isReadyToStop = true;
}

export async function runAfterStart(guest: Guest): Promise<void> {
  await runHook(guest, "afterStart");
  guest.settle("afterStart");
  await setMark(guest, false);
}
