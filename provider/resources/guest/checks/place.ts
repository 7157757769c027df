import type { Pve } from "../../../pve";
import type { Review } from "../../../lifecycle";
import { type NodeEntry, onlineNodes } from "../../shared/nodes";
import { type GuestFields, NODE, isTemplate } from "../fields";
import type { Goal } from "../step";

type Subject = Pick<Review<GuestFields>, "inputs" | "plan" | "creating" | "isUnknown">;

/** The online nodes on which the guest may end up. A check refuses only what works on none of them. */
export async function possibleNodes(
  pve: Pve,
  { inputs, plan, creating, isUnknown }: Subject,
  goal: Goal,
): Promise<NodeEntry[]> {
  const isOpen = isUnknown("node") || ((creating || goal.migration !== undefined) && inputs.node === undefined);
  const wanted = isOpen ? inputs.allowedNodes : [plan.target[NODE] ?? inputs.node];
  return (await onlineNodes(pve)).filter(({ node }) => wanted?.includes(node) ?? true);
}

export const willRun = ({ inputs, plan, creating, isUnknown }: Subject, goal: Goal): boolean =>
  creating ? !isUnknown("started") && (inputs.started ?? !isTemplate(plan.target)) : goal.runsAfter;

/** Whether this run starts the guest, on its node or on another. Much of what PVE cannot run is refused only then. */
export const startsAnew = (subject: Subject, goal: Goal): boolean =>
  willRun(subject, goal) && (subject.creating || !goal.ranBefore || goal.restarts || goal.migration !== undefined);

/** For what PVE stores and then cannot run: a refusal if this run needs the guest to run with it, and else a warning. */
export function reportAtStart(
  review: Subject & Pick<Review<GuestFields>, "refuse" | "warn">,
  goal: Goal,
): Review<GuestFields>["refuse"] {
  if (startsAnew(review, goal) || (willRun(review, goal) && review.inputs.reboot !== "never")) return review.refuse;
  return (path, message) => review.warn(path, `${message} Until then the guest cannot start.`);
}
