import { flag } from "../../fields";
import type { Context, Inspection, Review } from "../../lifecycle";
import type { Change } from "../../plan";
import { type Goal, findSource, isTemplate } from "../guest";
import { askNodes, onlineNodes } from "../shared/nodes";
import { storageOf } from "../shared/volumes";
import { storagesOfCluster } from "../shared/storages";
import { plannedStorages } from "../shared/planned";
import { onlyStorage } from "./create";
import type { ContainerFields } from "./fields";
import { idMapProblem } from "./id-maps";
import { LXC_FIELDS, sshForLxcLines } from "./lxc-lines";
import { markMovedUnknown } from "./migration";
import { mountsIn } from "./mount-format";
import { isNicKey, nicFormat, nicParameter } from "./networks";
import { ROOT_ONLY, reviewMounts } from "./review-mounts";

type ContainerReview = Review<ContainerFields>;

export function validate({ inputs, isStated, refuse, warn }: Inspection<ContainerFields>): void {
  const copied = ["clone", "restore"].find(isStated);
  if (copied && isStated("osTemplate")) refuse("osTemplate", `cannot stand beside ${copied}. Keep one of the two.`);
  for (const name of ["password", "sshKeys"].filter((name) => copied && isStated(name))) {
    warn(
      name,
      `is not used: PVE sets it only when it unpacks an osTemplate, and a ${copied} keeps that of its source.`,
    );
  }
  for (const [slot, mount] of Object.entries(inputs.mountPoints ?? {})) {
    const others = (["volume", "storage", "size"] as const).filter((name) => mount[name] !== undefined);
    if (mount.hostPath !== undefined && others.length > 0) {
      refuse(
        ["mountPoints", slot],
        `mounts a hostPath, so it takes no ${others.join(" or ")}. Keep one of the two kinds.`,
      );
    } else if (mount.volume !== undefined && mount.storage !== undefined && mount.storage !== storageOf(mount.volume)) {
      refuse(
        ["mountPoints", slot],
        `names a volume that is not on ${mount.storage}. To move it there, leave volume out.`,
      );
    }
  }
  const problem = inputs.idMaps && idMapProblem(inputs.idMaps);
  if (problem) refuse("idMaps", problem);
}

export async function review(context: Context, subject: ContainerReview, goal: Goal): Promise<void> {
  const { plan, before, creating, warn, refuse } = subject;
  const changed = (key: string): Change | undefined => plan.changes.find((change) => change.key === key);
  if (creating) await reviewSource(context, subject);
  reviewMounts(context, subject);
  reviewCards(subject);
  if (goal.migration) markMovedUnknown(subject);
  if (changed("template") && isTemplate(plan.target) && !(creating && subject.isStated("clone.storage")))
    await reviewTemplateStorage(context, subject);

  if (
    changed("features") &&
    !flag.decode(plan.target.unprivileged ?? "0") &&
    subject.complete &&
    context.pve.principal !== "root@pam"
  ) {
    refuse("features", `of a privileged container ${ROOT_ONLY}`);
  }
  for (const key of Object.keys(LXC_FIELDS).filter(changed)) {
    try {
      sshForLxcLines(context, LXC_FIELDS[key]);
    } catch (error) {
      refuse([], (error as Error).message);
    }
  }
  if (!creating && goal.ranBefore && goal.runsAfter && !goal.restarts && changed("hostname")) {
    warn("name", `changes in PVE at once. Inside, the container stays "${before.hostname}" until it restarts.`);
  }
}

function reviewCards({ plan: { changes, target }, isUnknown, refuse, markUnknown }: ContainerReview): void {
  const nameOf = (key: string) => nicFormat.parse(nicParameter(key, target[key] ?? "")).name;
  for (const { key, after } of changes) {
    if (!isNicKey(key) || after === undefined) continue;
    const { name, ip6, link_down: down = "0", "host-managed": hostManaged = "0" } = nicFormat.parse(after);
    if (!name) markUnknown(["networks", key, "name"]);
    if (ip6 === "auto" && flag.decode(hostManaged) && !flag.decode(down))
      refuse(["networks", key, "ipv6"], 'cannot be "auto" on a hostManaged card. Use "dhcp" or an address.');
    const named = Object.keys(target).filter((slot) => isNicKey(slot) && !isUnknown(["networks", slot, "name"]));
    const twin = named.find((slot) => named.includes(key) && slot !== key && nameOf(slot) === nameOf(key));
    if (twin)
      refuse(
        ["networks", key, "name"],
        `is "${nameOf(key)}", like that of ${twin}, and the container could not start. Declare another.`,
      );
  }
}

async function reviewTemplateStorage({ pve }: Context, { plan: { target }, refuse }: ContainerReview): Promise<void> {
  const storages = await storagesOfCluster(pve);
  for (const [key, { storage = "" }] of mountsIn(target)) {
    if (storages.get(storage)?.type === "lvm")
      refuse(
        "template",
        `is not possible while ${key} is on ${storage}, as thick LVM holds no templates. Declare another storage for it.`,
      );
  }
}

async function reviewSource(context: Context, subject: ContainerReview): Promise<void> {
  const { inputs, isStated, isUnknown, plan, before, refuse, markUnknown } = subject;
  if (isStated("clone")) {
    if (subject.complete && plan.changes.some(({ key }) => key === "unprivileged")) {
      refuse(
        "unprivileged",
        "differs from the source, and a clone cannot change it. Leave it out, or restore a backup of the source.",
      );
    }
    for (const [key] of mountsIn(before).filter(([, { hostPath }]) => hostPath)) {
      refuse(
        "clone",
        `cannot copy a container that mounts a host path (${key}). Take that off the source, and declare it here.`,
      );
    }
    return inputs.clone?.linked ? undefined : warnOfRunningSource(context, subject);
  }
  if (!isStated("osTemplate") && !isStated("restore")) {
    refuse(
      "osTemplate",
      'is required for a new container, unless it has clone or restore. Give a volume id such as "local:vztmpl/debian.tar.zst".',
    );
  }
  if (isStated("rootfs.volume") && !isUnknown("rootfs"))
    refuse("rootfs.volume", "is chosen by PVE. Give rootfs.storage instead.");

  const choosesStorage = !isStated("rootfs.storage") && !isStated("restore.storage");
  if (choosesStorage) markUnknown("rootfs.storage");
  const nodes = await candidateNodes(context, subject);
  // What this preview would add to the storages is not there yet.
  if (!context.preview || plannedStorages(context).length > 0) return;
  const choices = choosesStorage ? [...(await askNodes(context.pve, onlyStorage, nodes)).values()] : [];
  if (choices.every((choice) => "problem" in choice) && choices[0]) refuse("rootfs.storage", choices[0].problem);
}

async function candidateNodes({ pve }: Context, { inputs, isUnknown }: ContainerReview): Promise<string[]> {
  if (isUnknown("node")) return [];
  const online = (await onlineNodes(pve)).map(({ node }) => node);
  return online.filter((node) => (inputs.node ? node === inputs.node : (inputs.allowedNodes?.includes(node) ?? true)));
}

/** Only a warning, as the same update may stop the source first. */
async function warnOfRunningSource(
  { pve, preview }: Context,
  { inputs: { clone }, complete, warn }: ContainerReview,
): Promise<void> {
  if (!preview || !complete || !clone || clone.snapshot !== undefined) return;
  const source = await findSource(pve, { api: "lxc", noun: "container" }, clone);
  if ("running" in source && source.running)
    warn(
      "clone",
      `will fail while container ${source.vmid} runs. Stop it first, or name one of its snapshots in clone.snapshot.`,
    );
}
