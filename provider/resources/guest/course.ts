import { type Config, type Path, type Spot, flag, isDevice, isVirtual } from "../../fields";
import type { Ledger } from "../../lifecycle";
import type { Change, Plan } from "../../plan";
import { type GuestInputs, NODE, STARTED } from "./fields";
import { RESTART, START, recall } from "./memo";
import { currentOf, pendingKeys } from "./pending";
import type { Course, GuestType } from "./type";

export const isTemplate = (config: Config): boolean => flag.decode(config.template ?? "0");

export function hotplugFeatures({ hotplug = "1" }: Config): string[] {
  return hotplug === "1" ? ["network", "disk", "usb"] : hotplug.split(/[,;\s]+/).filter((feature) => feature !== "0");
}

/** By the field's own declaration. */
export const takesRestart = ({ traits }: Spot, live: Config): boolean =>
  traits.hotplug
    ? !hotplugFeatures(currentOf(live)).includes(traits.hotplug)
    : (traits.effect ?? "restart") === "restart";

function restartPaths(type: GuestType, change: Change, ledger: Readonly<Ledger>): Path[] {
  const { live } = ledger;
  // A device that comes or goes speaks for its fields.
  const edits = change.edits.some(({ spot }) => isDevice(spot))
    ? change.edits.filter(({ spot }) => isDevice(spot))
    : change.edits;
  if (change.after === currentOf(live)[change.key] && !isVirtual(change.key)) return [];
  // PVE applies a key as a whole, so one that is pending already stays so.
  const isStuck = [...pendingKeys(live), ...recall(ledger, "refused")].includes(change.key);
  return edits
    .filter((edit) => isStuck || (type.restartsFor?.(edit, change, live) ?? takesRestart(edit.spot, live)))
    .map(({ spot }) => spot.path);
}

export function chartCourse(
  type: GuestType,
  plan: Plan,
  ledger: Readonly<Ledger>,
  inputs: GuestInputs,
  oldInputs: GuestInputs,
): Course {
  const { live, owed, memo } = ledger;
  const { target } = plan;
  const running = live[STARTED] === "1";
  const runsAfter =
    !isTemplate(target) && (target[STARTED] === "1" || (owed.includes(START) && inputs.started !== false));

  const to = target[NODE] !== live[NODE] ? target[NODE] : inputs.node === undefined ? memo.node : undefined;
  const strayed = inputs.node === undefined && inputs.allowedNodes?.includes(live[NODE] ?? "") === false;
  const migration = to !== undefined && to !== live[NODE] ? { to } : strayed ? {} : undefined;
  if (!running || !runsAfter) return { running, runsAfter, migration, restartFor: [], restarts: false };

  const stopFor = type.stopsFor?.(plan, live, migration !== undefined);
  const wanted = type.wantsRestart?.(plan, inputs, oldInputs, ledger);
  const restartFor = [
    ...plan.changes.flatMap((change) => restartPaths(type, change, ledger)),
    ...(wanted ? [wanted] : []),
  ];
  const stillPending = recall(ledger, "pending").some((key) => !plan.changes.some((change) => change.key === key));
  const restarts =
    inputs.reboot !== "never" &&
    (stopFor !== undefined || restartFor.length > 0 || stillPending || owed.includes(RESTART));
  return { running, runsAfter, migration, restartFor, stopFor, restarts };
}
