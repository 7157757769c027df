import { type Config, type Path, type Spot, type Traits, isDevice, isVirtual } from "../../fields";
import type { Change, Edit } from "../../plan";
import { NODE, STARTED, isRunning, isTemplate } from "./fields";
import type { GuestModel } from "./model";
import { currentOf, pendingKeys } from "./pending";
import { rebuildCauses } from "./sources";
import type { Goal, Subject } from "./step";

/** The effect of a field that a running guest takes at once if its `hotplug` option has the feature. */
export const hotplug = (feature: string): Traits["effect"] => ({ liveWith: feature });

export function hotplugFeatures({ hotplug = "1" }: Config): string[] {
  return hotplug === "1" ? ["network", "disk", "usb"] : hotplug.split(/[,;\s]+/).filter((feature) => feature !== "0");
}

/** By the field's own declaration. One that says nothing restarts the guest. */
export const takesRestart = ({ traits: { effect = "restart" } }: Spot, live: Config): boolean =>
  typeof effect === "object" ? !hotplugFeatures(currentOf(live)).includes(effect.liveWith) : effect === "restart";

/** The fields that PVE will leave pending. `rule` overrules a field's declared effect, unless it gives undefined. */
export function restartPaths(
  { plan, live, state }: Pick<Subject, "plan" | "live" | "state">,
  rule: (edit: Edit, change: Change, live: Config) => boolean | undefined,
): Path[] {
  return plan.changes.flatMap((change) => {
    if (change.after === currentOf(live)[change.key] && !isVirtual(change.key)) return [];
    // A device that comes or goes speaks for its fields.
    const devices = change.edits.filter(({ spot }) => isDevice(spot));
    // PVE applies a key as a whole, so one that is pending already stays so.
    const isStuck = [...pendingKeys(live), ...state.refused].includes(change.key);
    return (devices.length > 0 ? devices : change.edits)
      .filter((edit) => isStuck || (rule(edit, change, live) ?? takesRestart(edit.spot, live)))
      .map(({ spot }) => spot.path);
  });
}

/** The move that the program or `avoidNodes` asks for. It has a `to` only where the node is settled. */
export function migrationOf(
  { plan: { target }, live, state, inputs, isUnknown }: Subject,
  avoidNodes: readonly string[] = [],
): Goal["migration"] {
  const from = live[NODE] ?? "";
  const to = target[NODE] !== live[NODE] ? target[NODE] : inputs.node === undefined ? state.node : undefined;
  if (to !== undefined && to !== from) return { from, to };
  const isMisplaced =
    inputs.allowedNodes?.includes(from) === false || (avoidNodes.includes(from) && state.temporaryName === undefined);
  return inputs.node === undefined && !isUnknown("node") && isMisplaced ? { from } : undefined;
}

export function goalOf(
  model: Pick<GuestModel, "downtime">,
  subject: Subject,
  migration?: Goal["migration"],
  stopFor?: Goal["stopFor"],
): Goal {
  const { plan, live, state, inputs } = subject;
  const ranBefore = isRunning(live);
  const isOwedStart = state.owed.includes("start") && inputs.started !== false;
  const runsAfter = !isTemplate(plan.target) && (plan.target[STARTED] === "1" || isOwedStart);
  if (!ranBefore || !runsAfter) return { ranBefore, runsAfter, migration, pendingFor: [], restarts: false };

  const downtime = { ...model.downtime(subject, migration !== undefined), ...(stopFor && { stopFor }) };
  const stillPending = state.pending.some((key) => !plan.changes.some((change) => change.key === key));
  const [rebuildFor] = rebuildCauses(subject);
  const isCalledFor =
    rebuildFor !== undefined ||
    (downtime.stopFor ?? downtime.restartFor ?? downtime.pendingFor[0]) !== undefined ||
    stillPending ||
    state.owed.includes("restart");
  return {
    ranBefore,
    runsAfter,
    migration,
    ...downtime,
    rebuildFor,
    restarts: isCalledFor && inputs.reboot !== "never",
  };
}
