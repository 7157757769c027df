import { flag, formatPath, isOption, isWithinAny } from "../../fields";
import type { Context, Review } from "../../lifecycle";
import { chartCourse, isTemplate, takesRestart } from "./course";
import { detachments } from "./drives";
import { type GuestFields, NODE, STARTED, guestFields } from "./fields";
import { recall } from "./memo";
import { reviewTemplating } from "./obstacles";
import { checkReferences } from "./references";
import { storedTags } from "./tags";
import type { Course, GuestType } from "./type";
import { awaitsSomething } from "./wait";

type GuestReview = Review<GuestFields>;

const ADDRESSES = ["ipv4Address", "ipv6Address", "interfaces"];

export async function reviewGuest(context: Context, type: GuestType, review: GuestReview): Promise<void> {
  const { plan, ledger, inputs, oldInputs, creating } = review;
  const course = chartCourse(type, plan, ledger, inputs, oldInputs);
  if (inputs.started && isTemplate(plan.target))
    review.refuse("started", "cannot be true for a template. Clone it, and start the clone.");
  await checkReferences(context, type, review, course);
  if (creating) {
    review.predict(STARTED, flag.encode(inputs.started ?? !isTemplate(plan.target)));
    review.predict("@pending", "[]");
    review.predict("@unused", "[]");
  } else {
    announcePower(type, review, course);
    announceRestart(type, review, course);
    unsettleOutputs(review, course);
  }
  const tags = plan.changes.find(({ key }) => key === "tags")?.after;
  if (context.preview && tags) review.predict("tags", await storedTags(context.pve, tags));
  announceDetachments(type, review);
  await reviewTemplating(context, type, review);
  await type.review(context, review, creating ? { ...course, migration: undefined } : course);
}

function announcePower(
  type: GuestType,
  { before, plan, inputs, isUnknown, disrupt, warn, refuse, predict, markUnknown }: GuestReview,
  course: Course,
): void {
  if (before.lock === "suspended" && plan.changes.some(({ key }) => key !== STARTED)) {
    refuse([], `The ${type.noun} is hibernated, and PVE changes nothing in that state. Resume it first.`);
  }
  predict(STARTED, flag.encode(course.runsAfter));
  if (course.running && !course.runsAfter) {
    disrupt("stop", isTemplate(plan.target) ? "template" : "started", `shuts the ${type.noun} down.`);
  }
  if (isUnknown("node"))
    warn("node", `is not known yet. If it turns out not to be ${before[NODE]}, the ${type.noun} migrates.`);
  if (!course.migration) return;
  const { to } = course.migration;
  const how = course.running && course.runsAfter && !course.stopFor ? " while it runs" : "";
  disrupt(
    "migration",
    inputs.node ? "node" : "allowedNodes",
    `migrates the ${type.noun} from ${before[NODE]} to ${to ?? "an allowed node"}${how}.`,
  );
  if (inputs.node === undefined) markUnknown("node");
}

function announceRestart(
  type: GuestType,
  review: GuestReview,
  { running, runsAfter, restarts, restartFor, stopFor }: Course,
): void {
  const { before, inputs, plan, disrupt, warn, refuse } = review;
  if (!running || !runsAfter) return;
  const fields = [...new Set(restartFor.map(formatPath))].join(", ");
  if (inputs.reboot === "never") {
    if (stopFor)
      refuse(stopFor.path, `${stopFor.message}, and reboot is "never". Allow the restart, or declare started: false.`);
    if (fields) warn([], `Left pending until the next restart, as reboot is "never": ${fields}.`);
    return;
  }
  const edited = plan.changes.flatMap(({ edits }) => edits.map(({ spot }) => spot.path));
  const pending = guestFields.pendingChanges.type
    .decode(before["@pending"] ?? "[]")
    .filter((path) => !isWithinAny(path.split("."), edited));
  const leftPending = `what an earlier run left pending${pending.length > 0 ? ` (${pending.join(", ")})` : ""}`;
  if (stopFor)
    disrupt("restart", stopFor.path, `${stopFor.message}: the ${type.noun} is shut down for it, and started again.`);
  else if (restarts) disrupt("restart", [], `The ${type.noun} will restart for ${fields || leftPending}.`);

  const open = review.unknown.filter((spot) => isOption(spot) && takesRestart(spot, before));
  const roots = [...new Set(open.map(({ path }) => formatPath(path.slice(0, 2))))];
  if (!restarts && roots.length > 0)
    warn([], `The ${type.noun} may restart, depending on what ${roots.join(", ")} turns out to be.`);

  if (restarts && (stopFor ?? fields) && pending.length > 0)
    warn([], `The restart also applies what is already pending: ${pending.join(", ")}.`);
}

function unsettleOutputs({ plan, inputs, oldInputs, ledger, before, markUnknown }: GuestReview, course: Course): void {
  const touches = (keys: RegExp): boolean => plan.changes.some(({ key }) => keys.test(key));
  const waits =
    awaitsSomething(inputs) &&
    (course.restarts || ledger.owed.length > 0 || JSON.stringify(inputs.waitFor) !== JSON.stringify(oldInputs.waitFor));
  const readdressed = course.running && before["@interfaces"] === undefined && touches(/^(net|ipconfig)\d/);
  if (course.running !== course.runsAfter || waits || readdressed) ADDRESSES.forEach(markUnknown);
  const mayPend =
    course.running &&
    (inputs.reboot === "never"
      ? course.restartFor.length > 0
      : plan.changes.some(({ added, after }) => added ?? !after));
  if (mayPend || (before["@current"] !== undefined && (plan.changes.length > 0 || course.restarts)))
    markUnknown("pendingChanges");
}

function announceDetachments(type: GuestType, review: GuestReview): void {
  const { plan, before, inputs, ledger, creating, disrupt, warn, refuse, markUnknown } = review;
  for (const { path, volume, fate } of detachments(type, plan, before, inputs)) {
    markUnknown("unusedDisks");
    if (creating) continue;
    if (flag.decode(plan.target.protection ?? "0"))
      refuse(path, `cannot be detached while the ${type.noun} is protected. Declare protection: false.`);
    if (fate === "erased")
      disrupt(`erase ${volume}`, path, `is ERASED with all its data (${volume}), as onDiskRemoval is "destroy".`);
    if (fate === "kept")
      warn(
        path,
        `is detached; ${volume} is kept, and listed in unusedDisks. Only onDiskRemoval: "destroy" erases a removed disk.`,
      );
    if (fate === "foreign") warn(path, `is detached; ${volume} is not this ${type.noun}'s own, and stays where it is.`);
  }
  if (inputs.onDiskRemoval !== "destroy") return;
  for (const volume of recall(ledger, "erase").filter((doomed) => !type.volumes(plan.target).includes(doomed))) {
    markUnknown("unusedDisks");
    disrupt(`erase ${volume}`, "onDiskRemoval", `ERASES ${volume}, which an earlier run removed, once it is detached.`);
  }
}
