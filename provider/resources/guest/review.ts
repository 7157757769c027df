import { isDeepStrictEqual } from "node:util";
import { flag } from "../../fields";
import type { Context, Review } from "../../lifecycle";
import { INTERFACES } from "./addresses";
import { checkFilteredCards } from "./checks/firewall";
import { checkInside } from "./checks/inside";
import { checkFiles } from "./checks/files";
import { checkLinkedClones, whyCannotStay } from "./checks/linked-clones";
import { checkReferences } from "./checks/references";
import { checkDisks } from "./checks/storages";
import { checkTemplating } from "./checks/template";
import { checkLentVolumes, checkVolumesToAttach } from "./checks/volumes";
import { preview } from "./converge";
import { checkClonePlace } from "./create/clone-place";
import { situationOf } from "./facts";
import { type GuestFields, NODE, STARTED, awaitsSomething, isTemplate } from "./fields";
import { forecastDisks } from "./forecast-disks";
import { goalOf } from "./goal";
import type { GuestModel } from "./model";
import { pendingKeys } from "./pending";
import { rebuildCauses } from "./sources";
import { stateIn } from "./state";
import type { Goal, Situation, Subject } from "./step";
import { storedTags } from "./tags";
import { checkBorrowedVolumes } from "./volume-users";

type GuestReview = Review<GuestFields>;

const ADDRESSES = ["ipv4Address", "ipv6Address", "interfaces"];

/** Looks at a create or an update before it happens: what PVE would refuse, what the steps do, and what the outputs become. */
export async function reviewGuest(context: Context, model: GuestModel, asked: GuestReview): Promise<void> {
  const { plan, ledger, before: live, inputs, oldInputs, creating, unknown, isUnknown, refuse } = asked;
  const { baseline, added } = ledger;
  const subject: Subject = {
    model,
    inputs,
    oldInputs,
    live,
    baseline,
    added,
    plan,
    state: stateIn(ledger),
    unknown,
    isUnknown,
  };
  // A new guest is made where it belongs.
  const now: Situation = creating
    ? { ...subject, goal: goalOf(model, subject), facts: {} }
    : await situationOf(context, model, subject);
  const { goal, facts } = now;
  // One that cannot get to its declared node yet is checked where it stays.
  const stay = goal.migration ? undefined : facts.move?.from;
  const review = stay ? { ...asked, plan: { ...plan, target: { ...plan.target, [NODE]: stay } } } : asked;
  if (inputs.started && isTemplate(plan.target))
    refuse("started", "cannot be true for a template. Clone it, and start the clone.");
  if (!creating && live.lock === "suspended" && plan.changes.some(({ key }) => key !== STARTED))
    refuse([], `The ${model.noun} is hibernated, and PVE changes nothing in that state. Resume it first.`);
  if (!context.hasNoCluster) await checkReferences(context, model, review, goal);
  await checkDisks(context, model, review, goal);
  if (creating && context.preview) await checkClonePlace(context, model, review);

  preview(model.steps, now, review);
  await predictOutputs(context, review, goal);
  await checkBorrowedVolumes(context, model, review);
  await checkVolumesToAttach(context, review, goal);
  await checkLentVolumes(context, model, review, goal);
  await checkTemplating(context, model, review);
  checkFilteredCards(model, review);
  await checkInside(context, model, review);
  await model.review(context, review, goal, subject);
  if (!context.preview) return;
  await forecastDisks(context, model, review, now);
  await checkFiles(context, model, review, goal);
  if (creating) return checkLinkedClones(context, model, review);
  const obstacle = rebuildCauses(subject).length === 0 && whyCannotStay(context.run, model, live);
  if (obstacle) refuse([], obstacle);
}

async function predictOutputs(context: Context, review: GuestReview, goal: Goal): Promise<void> {
  const { plan, inputs, creating, predict } = review;
  if (creating) {
    predict(STARTED, flag.encode(inputs.started ?? !isTemplate(plan.target)));
    predict("@pending", "[]");
    predict("@unused", "[]");
  } else {
    predict(STARTED, flag.encode(goal.runsAfter));
    markUnknownOutputs(review, goal);
  }
  const tags = plan.changes.find(({ key }) => key === "tags")?.after;
  if (context.preview && tags) predict("tags", await storedTags(context.pve, tags));
}

function markUnknownOutputs({ plan, inputs, oldInputs, ledger, before, markUnknown }: GuestReview, goal: Goal): void {
  const waits =
    awaitsSomething(inputs) &&
    (goal.restarts || ledger.owed.length > 0 || !isDeepStrictEqual(inputs.waitFor, oldInputs.waitFor));
  const isReaddressed =
    before[INTERFACES] === undefined && plan.changes.some(({ key }) => /^(net|ipconfig)\d/.test(key));
  if (goal.ranBefore !== goal.runsAfter || waits || isReaddressed) ADDRESSES.forEach(markUnknown);
  const mayPend =
    goal.ranBefore &&
    (inputs.reboot === "never"
      ? (goal.restartFor ?? goal.pendingFor[0]) !== undefined
      : plan.changes.some(({ added, after }) => added ?? !after));
  if (mayPend || (pendingKeys(before).length > 0 && (plan.changes.length > 0 || goal.restarts)))
    markUnknown("pendingChanges");
}
