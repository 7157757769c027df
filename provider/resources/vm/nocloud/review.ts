import { type Path, isWithin, parsePath } from "../../../fields";
import type { Context, Difference, Inspection, Ledger, Review } from "../../../lifecycle";
import type { Plan } from "../../../plan";
import { type Goal, NODE, VMID, bakes, isTemplate, possibleNodes } from "../../guest";
import { localVolumes } from "../../shared/storages";
import { NEW_INSTANCE, arrivalNotice, cloudInitEdits } from "../cloud-init";
import { CLOUD_INIT_DRIVE, NO_DRIVE_STORAGE } from "../cloud-init-drive";
import { bootStorage } from "../drive-format";
import type { VmFields, VmInputs } from "../fields";
import { plannedStorages } from "../../shared/planned";
import { IMAGE_LOST, attachedImage, losesDataInBake, storageForDrive } from "./attach";
import { dataFields, dataProblem } from "./data";
import { changedData, inlineDataOf } from "./fields";
import { imageStorageOn } from "./files";
import { imageFor } from "./from-config";
import { parseImageName } from "./image-name";
import { recallImage } from "./memory";
import { isRaw } from "./raw";

type VmReview = Review<VmFields>;

const firstField = (inputs: VmInputs): Path => ["cloudInit", Object.keys(inlineDataOf(inputs) ?? {})[0] ?? "userData"];

/** The image has been ejected, replaced or deleted by hand. */
export function imageDifferences({ inputs }: Inspection<VmFields>, { live }: Readonly<Ledger>): Difference[] {
  if (losesDataInBake(inputs) && isTemplate(live)) return [];
  const isInPlace = parseImageName(attachedImage(live))?.vmid === live[VMID] && !live[IMAGE_LOST];
  return inlineDataOf(inputs) && !isInPlace ? [{ path: firstField(inputs) }] : [];
}

/** A running VM takes another medium at once, and a new drive only at a start. */
export function restartForImage({ target }: Plan, inputs: VmInputs, oldInputs: VmInputs): Path | undefined {
  if (inlineDataOf(inputs) && target[CLOUD_INIT_DRIVE] === undefined) return firstField(inputs);
  const [changed] = changedData(inputs, oldInputs);
  return changed && inputs.cloudInit?.onChange === "reboot" ? parsePath(changed) : undefined;
}

export async function reviewImage(context: Context, review: VmReview, goal: Goal): Promise<void> {
  const { inputs, isStated, isUnknown, plan, creating, refuse, warn, markUnknown } = review;
  if (goal.migration) await reviewMigration(context, review);
  if (!dataFields.some((name) => isStated(["cloudInit", name]))) return reviewWithoutData(context, review);
  if (inputs.remove?.some((path) => isWithin(["cloudInit", "drive"], parsePath(path)))) {
    refuse("remove", "takes away the drive that inline cloud-init data needs. Keep one of the two.");
  }
  if (plan.target[CLOUD_INIT_DRIVE] === undefined) markUnknown("cloudInit.drive");
  if (losesDataInBake(inputs) && isTemplate(review.before)) return;
  if (isTemplate(plan.target) && !bakes(inputs) && !isUnknown("provision"))
    warn(firstField(inputs), "is not inherited by the template's clones. Declare it on each of them.");

  let isValid = true;
  for (const name of dataFields) {
    const text = inputs.cloudInit?.[name];
    const problem =
      text === undefined
        ? undefined
        : await dataProblem(name, text, name === "userData" && isRaw(inputs.cloudInit ?? {}));
    if (problem) refuse(["cloudInit", name], problem);
    isValid &&= !problem;
  }
  if (!isUnknown("cloudInit.imageStorage") && plannedStorages(context).length === 0)
    await checkImageStorage(context, review, goal);
  const unknown = dataFields.find((name) => isUnknown(["cloudInit", name]));
  if (unknown && !creating) warn(["cloudInit", unknown], `is not known yet. If it changes, ${NEW_INSTANCE}`);
  if (isValid && !unknown) await announceImage(context, review, goal);
}

async function checkImageStorage({ pve }: Context, review: VmReview, goal: Goal): Promise<void> {
  const [node, declared] = [review.plan.target[NODE], review.inputs.cloudInit?.imageStorage];
  const nodes = node ? [node] : declared ? (await possibleNodes(pve, review, goal)).map((entry) => entry.node) : [];
  // A node that does not exist is reported elsewhere.
  const storages = await Promise.all(nodes.map((name) => imageStorageOn(pve, name, declared).catch(() => undefined)));
  const problems = storages.map((storage) => (storage && "problem" in storage ? storage.problem : undefined));
  if (problems[0] && problems.every(Boolean)) review.refuse("cloudInit.imageStorage", problems[0]);
}

/** A local image is ejected and made again on the other node, which takes its data. */
async function reviewMigration(
  { pve }: Context,
  { before, ledger, inputs, isStated, refuse }: VmReview,
): Promise<void> {
  const [image, node] = [attachedImage(before), before[NODE] ?? ""];
  if (!image || recallImage(ledger).current || dataFields.some((name) => isStated(["cloudInit", name]))) return;
  if ((await localVolumes(pve, node, [image])).length === 0) return;
  refuse(
    inputs.node ? "node" : "allowedNodes",
    `cannot take the VM off ${node}: it holds a cloud-init image that only that node has. ` +
      "Declare that data in cloudInit, so that the image can be made again.",
  );
}

async function announceImage({ pve }: Context, review: VmReview, goal: Goal): Promise<void> {
  const { inputs, oldInputs, plan, ledger, creating, isUnknown, warn } = review;
  const { cipassword, ...withoutPassword } = plan.target;
  const image = await imageFor(pve, isUnknown("cloudInit.password") ? withoutPassword : plan.target, inputs, ledger);
  const { current } = recallImage(ledger);
  if (image.sha256 === current?.sha256) return;
  for (const warning of image.warnings) warn([], warning);

  // Changes to the other fields are announced with them.
  if (creating || cloudInitEdits(plan).length > 0 || review.unknown.length > 0) return;
  const cause = changedData(inputs, oldInputs).join(", ") || "the changed cloud-init settings";
  if (current?.sha256 === undefined && changedData(inputs, oldInputs).length === 0) return;
  warn([], arrivalNotice(cause, goal.restarts, inputs));
}

/** Whether the program gives cloud-init settings that no drive could carry once the image is gone. */
async function isLeftWithoutDrive({ pve }: Context, { plan, isStated, isUnknown }: VmReview): Promise<boolean> {
  const node = plan.target[NODE];
  if (!node || !isStated("cloudInit") || isStated("cloudInit.drive.storage") || isUnknown("disks")) return false;
  if (plan.target[CLOUD_INIT_DRIVE] === undefined || bootStorage(plan.target) !== undefined) return false;
  return (await storageForDrive(pve, node, plan.target)) === undefined;
}

async function reviewWithoutData(context: Context, review: VmReview): Promise<void> {
  const { before, plan, ledger, creating, isStated, refuse, warn, markUnknown } = review;
  if (isStated("cloudInit.imageStorage"))
    warn("cloudInit.imageStorage", "does nothing without userData or another data field.");
  if (!attachedImage(before)) return;
  if ((creating || recallImage(ledger).current) && (await isLeftWithoutDrive(context, review)))
    return refuse("cloudInit.drive.storage", NO_DRIVE_STORAGE);
  if (creating) {
    markUnknown("cloudInit.drive");
    warn(
      [],
      "The source's inline cloud-init data is not inherited: this VM gets PVE's own drive. Declare cloudInit.userData here if it needs that data.",
    );
  } else if (recallImage(ledger).current) {
    markUnknown("cloudInit.drive");
    warn([], `PVE's own cloud-init drive takes the place of the inline data. At the next boot, ${NEW_INSTANCE}`);
  } else if (cloudInitEdits(plan).length > 0) {
    warn(
      "cloudInit",
      "does not reach the guest, which reads an image of inline data that this program does not declare. Declare that data too.",
    );
  }
}
