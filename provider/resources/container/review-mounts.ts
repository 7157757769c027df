import { flag } from "../../fields";
import type { Context, Review } from "../../lifecycle";
import type { Change } from "../../plan";
import { VMID, announceReturn, formerDrive, isProtected, stateIn } from "../guest";
import { formatOf, ownerOf } from "../shared/volumes";

import type { ContainerFields } from "./fields";
import { isMountKey, mountsIn, parseMount, pathOfMount } from "./mount-format";

type ContainerReview = Review<ContainerFields>;

export const ROOT_ONLY =
  "can be written only by root@pam with a password; no token is enough. " +
  "Give this resource a provider with that login, or set it by hand and leave it out of the program.";

export function reviewMounts(context: Context, subject: ContainerReview): void {
  const { plan, refuse, markUnknown } = subject;
  for (const change of plan.changes.filter(({ key, after }) => isMountKey(key) && after !== undefined)) {
    reviewMount(context, subject, change);
  }
  if (plan.changes.some(({ key }) => key === "template")) {
    for (const [key, { hostPath }] of mountsIn(plan.target)) {
      if (hostPath)
        refuse("template", `is not possible while ${key} mounts a host path. Declare that on the clones instead.`);
      else markUnknown([...pathOfMount(key), "volume"]);
    }
  }
  for (const [key, { quota }] of flag.decode(plan.target.unprivileged ?? "0") ? mountsIn(plan.target) : []) {
    if (quota && flag.decode(quota) && plan.changes.some((change) => change.key === key)) {
      refuse([...pathOfMount(key), "quota"], "would keep an unprivileged container from starting. Leave it out.");
    }
  }
}

function reviewMount({ pve }: Context, subject: ContainerReview, change: Change): void {
  const { before, plan, creating, complete, ledger, isUnknown, refuse, warn, markUnknown } = subject;
  const { key, edits } = change;
  const path = pathOfMount(key);
  const [old, wanted] = [parseMount(change.before), parseMount(change.after)];
  const isOwn = wanted.volume !== undefined && ownerOf(wanted.volume) === (plan.target[VMID] ?? before[VMID]);
  const edited = (part: string): boolean => edits.some(({ spot }) => spot.part === part);

  if (wanted.hostPath && pve.principal !== "root@pam") refuse([...path, "hostPath"], ROOT_ONLY);
  const rewrites =
    edits.some(({ spot }) => spot.part !== "size" && spot.part !== "storage") || old.volume === undefined;
  if (!creating && rewrites && isProtected(plan.target) && isProtected(before)) {
    refuse(path, "cannot be changed while the container is protected. Declare protection: false for this update.");
  }
  if (key === "rootfs") {
    if (!creating && edited("volume"))
      refuse([...path, "volume"], "cannot be exchanged. Leave it out; rootfs.storage moves the volume.");
  } else if (wanted.volume === undefined && wanted.hostPath === undefined) {
    const returns = formerDrive(change, ledger, wanted.size !== undefined);
    if (complete && !returns && !(wanted.storage && wanted.size) && !isUnknown(path)) {
      refuse(path, "needs storage and size for a new volume, or else a volume or a hostPath.");
    }
    const lost = stateIn(ledger).detached[key];
    if (returns) {
      markUnknown("unusedDisks");
      announceReturn(subject, path, parseMount(returns).volume ?? "");
    } else if (lost !== undefined && parseMount(lost).volume) {
      subject.disrupt(
        `blank ${key}`,
        path,
        `has lost its volume ${parseMount(lost).volume}, and gets a new one without that data.`,
      );
    }
    if (!creating) markUnknown([...path, "volume"]);
  } else if (edited("volume")) {
    markUnknown("unusedDisks");
    markUnknown([...path, "size"]);
    if (!isOwn && formatOf(wanted.volume ?? "") === "subvol" && flag.decode(plan.target.unprivileged ?? "0"))
      warn(
        path,
        `mounts ${wanted.volume}, whose top folder belongs to the node's root until someone changes that. ` +
          `For an unprivileged container to write there, run once on the node: chown 100000:100000 "$(pvesm path ${wanted.volume})"`,
      );
    if (isOwn)
      warn(path, `mounts ${wanted.volume}, which this container's id owns, so it is erased with the container.`);
  } else if (wanted.volume !== undefined && !isOwn && (edited("size") || edited("storage"))) {
    refuse(path, `mounts ${wanted.volume}, which is not this container's own. Resize it where it is declared.`);
  }
  if (edited("storage")) markUnknown([...path, "volume"]);
}
