import { formatPath, isOption, isWithinAny, parsePath } from "../../../fields";
import { guestFields, isRunning } from "../fields";
import { takesRestart } from "../goal";
import type { Action, Situation, Step } from "../step";
import { takeDown } from "./stop";

const say = (message: string): Action => ({ notice: { path: [], message } });

/** Takes a running guest down if, once the options are written, it still lacks some of ours. `start` brings it back. */
export const restart: Step = (now) => {
  const { model, goal, live, inputs, state } = now;
  if (!isRunning(live) || !goal.runsAfter || goal.rebuildFor) return [];
  const causes = [...goal.pendingFor, ...(goal.restartFor ? [goal.restartFor] : [])];
  const fields = [...new Set(causes.map(formatPath))].join(", ");
  if (inputs.reboot === "never")
    return fields ? [say(`Left pending until the next restart, as reboot is "never": ${fields}.`)] : [];

  const waiting = alreadyPending(now).join(", ");
  const others =
    waiting && (goal.stopFor ?? fields) ? [say(`The restart also applies what is already pending: ${waiting}.`)] : [];
  if (goal.stopFor) return others;

  // PVE has the last word on what it can plug into a running guest, so the restart waits for it.
  const isNeeded = state.pending.length > 0 || state.owed.includes("restart");
  const cause = fields || `what an earlier run left pending${waiting && ` (${waiting})`}`;
  const action: Action = {
    harm: "restart",
    notice: { path: [], message: `The ${model.noun} will restart for ${cause}.` },
    run: isNeeded ? (guest) => takeDown(guest, true) : undefined,
  };
  if (goal.restarts) return [action, ...others];
  return [...mayRestart(now), ...(isNeeded ? [unforeseen(now)] : [])];
};

function unforeseen({ state }: Situation): Action {
  return {
    run() {
      throw new Error(
        `PVE applies ${state.pending.join(", ")} only at a restart, which the preview did not announce. ` +
          'Run "pulumi up" again to restart it, or set reboot: "never" to leave it pending.',
      );
    },
  };
}

/** The fields that are pending, and that this plan does not write. */
function alreadyPending({ plan, live }: Situation): string[] {
  const edited = plan.changes.flatMap(({ edits }) => edits.map(({ spot }) => spot.path));
  const pending = guestFields.pendingChanges.type.decode(live["@pending"] ?? "[]");
  return pending.filter((path) => !isWithinAny(parsePath(path), edited));
}

function mayRestart({ model, live, unknown }: Situation): Action[] {
  const open = unknown.filter((spot) => (isOption(spot) ? takesRestart(spot, live) : steersOptions(spot)));
  const roots = [...new Set(open.map(({ path }) => formatPath(path.slice(0, 2))))];
  return roots.length > 0
    ? [say(`The ${model.noun} may restart, depending on what ${roots.join(", ")} turns out to be.`)]
    : [];
}

/** Whether a setting, or a map that has no entry yet, can bring changes of its own. */
const steersOptions = ({ node, path }: Situation["unknown"][number]): boolean =>
  node.kind === "map" || /^(remove|undeclared|cloudInit\.onChange)$/.test(formatPath(path));
