import { type Config, formatPath, isCidr } from "../../fields";
import type { Context, Inspection, Review } from "../../lifecycle";
import { type Goal, awaitsSomething, currentOf, memoryOf, reportAtStart, startsAnew, willRun } from "../guest";
import { cloudInitPlace } from "./allocation";
import { arrivalNotice, cloudInitEdits, ipConfigOf } from "./cloud-init";
import { CLOUD_INIT_DRIVE, NO_DRIVE_STORAGE, cloudInitSlot } from "./cloud-init-drive";
import { drivesOf, isCdrom, isDriveKey } from "./drive-format";
import type { VmFields } from "./fields";
import { pathOfDrive } from "./migration";
import { bootOrderOf, hasAgent, hasDevice } from "./platform";
import { reviewDrives, reviewTemplateDisks, validateDrives } from "./review-drives";
import { reviewMemoryHotplug } from "./review-memory";
import { reviewNames } from "./review-names";
import { reviewNode } from "./review-node";
import { reviewThrottles } from "./review-throttles";
import { lacksCloudInitDrive } from "./writes";

type VmReview = Review<VmFields>;

export function validateVm(inspection: Inspection<VmFields>): void {
  const { inputs, isStated, refuse } = inspection;
  validateDrives(inspection);
  for (const kind of ["pciDevices", "usbDevices"] as const) {
    for (const slot of Object.keys(inputs[kind] ?? {})) {
      if (isStated([kind, slot, "host"]) && isStated([kind, slot, "mapping"]))
        refuse([kind, slot], "takes a host or a mapping, not both.");
    }
  }
  if (inputs.reboot === "never" && inputs.cloudInit?.onChange === "reboot") {
    refuse("cloudInit.onChange", 'is "reboot", but reboot is "never". Change one of the two.');
  }
}

export async function reviewVm(context: Context, review: VmReview, goal: Goal): Promise<void> {
  reviewDrives(review);
  reviewThrottles(review);
  reviewCloudInit(review, goal);
  reviewBootOrder(review);
  if (review.complete) reviewHardware(review, goal);
  if (review.complete) reviewAgent(review, goal);
  if (review.complete) reviewMemoryHotplug(review, goal);
  await reviewNames(context, review);
  await reviewNode(context, review, goal);
  await reviewTemplateDisks(context, review);

  const { plan, creating, inputs, markUnknown } = review;
  // PVE pins a Windows VM's machine type, and renames the volumes of a template or of a VM that moves.
  if (plan.changes.some(({ key }) => key === "ostype" || key === "machine") && /^w/.test(plan.target.ostype ?? ""))
    markUnknown("machine.type");
  if (!creating && (goal.migration || plan.changes.some(({ key }) => key === "template"))) {
    const slots = drivesOf(plan.target).filter(([, raw]) => !isCdrom(raw));
    const paths = slots.map(([key]) => pathOfDrive(key));
    const moving = goal.migration && inputs.migration?.storage ? ["volume", "storage", "format"] : ["volume"];
    for (const path of paths) for (const name of moving) markUnknown([...path, name]);
    if (moving.length > 1) markUnknown("cloudInit.drive");
    markUnknown("unusedDisks");
  }
}

/** What PVE accepts in a create, and then refuses in every later update or at start. */
function reviewHardware(review: VmReview, goal: Goal): void {
  const { plan, isUnknown, refuse } = review;
  const { target, changes } = plan;
  const touches = (...keys: string[]): boolean => changes.some(({ key }) => keys.includes(key));
  const number = (key: string, absent: number): number => Number(target[key] ?? absent);
  if (touches("memory", "balloon") && !isUnknown("memory") && number("balloon", 0) * 2 ** 20 > memoryOf(target)) {
    // Only the call that makes a VM from nothing takes it.
    const report = review.creating && !review.isStated("clone") && !review.isStated("restore") ? review.warn : refuse;
    report("memory.size", `is below memory.balloon (${target.balloon}M). Raise it, or declare a smaller balloon.`);
  }
  const cores = number("cores", 1) * number("sockets", 1);
  if (touches("vcpus", "cores", "sockets") && !isUnknown("cpu") && number("vcpus", 0) > cores) {
    reportAtStart(review, goal)(
      "cpu.vcpus",
      `is ${target.vcpus}, but the VM has only ${cores} cores. Lower it, or raise cpu.cores.`,
    );
  }
  for (const { key, added, after = "" } of changes) {
    if (!added || !/^(hostpci|usb)\d/.test(key) || isUnknown(added.path)) continue;
    if (!/^[^=]+(,|$)|(^|,)(host|mapping)=/.test(after)) refuse(added.path, "is new, and needs a host or a mapping.");
  }
  if (!isUnknown("machine") && !target.machine?.includes("q35")) {
    const express = Object.keys(target).filter(
      (key) => /^hostpci\d/.test(key) && /(^|,)pcie=(1|on|yes|true)/.test(target[key] ?? ""),
    );
    const remedy = 'needs a q35 machine. Declare machine: { type: "q35" }, or do without.';
    if (startsAnew(review, goal)) for (const key of express) refuse(["pciDevices", key, "pcie"], remedy);
    if (touches("machine") && target.machine?.includes("viommu=intel"))
      refuse("machine.viommu", `is "intel", which ${remedy}`);
  }
}

function reviewAgent(review: VmReview, goal: Goal): void {
  const { plan, inputs, before, isStated, isUnknown, refuse } = review;
  const runs = willRun(review, goal) || isStated("provision");
  if (!runs || isUnknown("agent") || !awaitsSomething({ waitFor: { ...inputs.waitFor, poweredOff: false } })) return;
  if (!hasAgent(plan.target))
    refuse("waitFor", "needs the guest agent, which this VM does not have. Declare agent: { enabled: true }.");
  else if (inputs.reboot === "never" && goal.ranBefore && !startsAnew(review, goal) && !hasAgent(currentOf(before)))
    refuse(
      "waitFor",
      'needs the guest agent, which the VM gets only at a restart, and reboot is "never". Allow the restart, or add waitFor after one.',
    );
}

function reviewBootOrder({ plan, inputs, before, creating, complete, isUnknown, refuse, markUnknown }: VmReview): void {
  if (inputs.bootOrder === undefined) {
    const isEditedByPve = plan.changes.some(({ key, added, after = "" }) =>
      added ? isCdrom(after) : !after && bootOrderOf(before).includes(key),
    );
    if (isEditedByPve || (creating && !inputs.clone) || plan.changes.some(({ key }) => key === CLOUD_INIT_DRIVE))
      markUnknown("bootOrder");
    return;
  }
  if (!complete || ["disks", "cdroms", "networks", "pciDevices", "usbDevices"].some(isUnknown)) return;
  const absent = bootOrderOf(plan.target).filter((slot) => !hasDevice(plan.target, slot));
  const isAffected = plan.changes.some(({ key }) => key === "boot" || absent.includes(key));
  if (isAffected && absent.length > 0)
    refuse("bootOrder", `names ${absent.join(", ")}, which the VM will not have. Take it out, or declare the device.`);
}

function reviewCloudInit(review: VmReview, goal: Goal): void {
  const { plan, inputs, before, creating, complete, isUnknown, refuse, warn, markUnknown } = review;
  const { target, changes } = plan;
  if (complete) reviewAddresses(review);
  warnOfSilenced(review);

  const needsDrive = lacksCloudInitDrive(changes, inputs, target, creating);
  if (complete && (needsDrive || changes.some(({ key, after }) => key === CLOUD_INIT_DRIVE && after !== undefined))) {
    const { slot, storage } = cloudInitPlace(target);
    if (!storage && !isUnknown("disks") && !isUnknown("cloudInit.drive"))
      refuse("cloudInit.drive.storage", NO_DRIVE_STORAGE);
    if (slot && target[slot] !== undefined)
      refuse(
        "cloudInit.drive.slot",
        `is ${slot}, which holds another drive. Use a free slot, or list that drive in remove.`,
      );
    if (needsDrive) markUnknown("cloudInit.drive");
  }
  const intruder = changes.find(({ key, added }) => added && isDriveKey(key) && key === cloudInitSlot(target));
  if (intruder?.added)
    refuse(
      intruder.added.path,
      'is the slot of the cloud-init drive. Use a free slot, or list "cloudInit.drive" in remove.',
    );

  const edited = cloudInitEdits(plan).map(formatPath);
  if (creating || edited.length === 0 || (before[CLOUD_INIT_DRIVE] === undefined && !needsDrive)) return;
  warn([], arrivalNotice(edited.join(", "), goal.restarts, inputs));
}

function reviewAddresses({ plan: { changes, target }, isUnknown, refuse, warn }: VmReview): void {
  for (const { key } of changes.filter((change) => /^ipconfig\d/.test(change.key) && change.after !== undefined)) {
    const slot = key.replace("ipconfig", "net");
    const path = ["cloudInit", "ipConfig", slot];
    if (isUnknown(path)) continue;
    const { ip = "", gw, ip6 = "", gw6 } = ipConfigOf(target, slot);
    for (const [name, gateway, address] of [
      ["gateway4", gw, ip],
      ["gateway6", gw6, ip6],
    ] as const) {
      const remedy = `Declare one, or list "${formatPath([...path, name])}" in remove if it is inherited.`;
      if (gateway && !isCidr(address)) refuse([...path, name], `needs a static address beside it. ${remedy}`);
    }
    if (target[slot] === undefined && !isUnknown("networks"))
      warn(path, `does nothing, as the VM has no ${slot}. Declare it in networks.`);
  }
}

function warnOfSilenced({ plan, creating, isStated, warn }: VmReview): void {
  if (!creating && cloudInitEdits(plan).length === 0) return;
  const hasSnippet = (part: string, config: Config): boolean =>
    isStated(["cloudInit", "snippets", part]) || new RegExp(`(^|,)${part}=`).test(config.cicustom ?? "");
  const silenced = { user: ["user", "password", "sshKeys"], network: ["ipConfig", "dnsServers", "searchDomains"] };
  for (const [part, names] of Object.entries(silenced)) {
    const lost = names.filter((name) => isStated(["cloudInit", name])).map((name) => `cloudInit.${name}`);
    if (lost.length === 0 || !hasSnippet(part, plan.target)) continue;
    const remedy =
      part === "user"
        ? "Put them in the snippet, or make it snippets.vendor, which adds to them."
        : "Put them in the snippet.";
    warn(
      ["cloudInit", "snippets", part],
      `takes the place of what PVE generates, and so silences ${lost.join(", ")}. ${remedy}`,
    );
  }
}
