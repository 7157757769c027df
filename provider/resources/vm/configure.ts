import type { Config } from "../../fields";
import type { Context, Job } from "../../lifecycle";
import type { Change, Plan } from "../../plan";
import type { Params } from "../../pve";
import {
  type CreateParams,
  type Guest,
  type Step,
  currentOf,
  eraseAfterMove,
  isProtected,
  isRunning,
  pendingKeys,
} from "../guest";
import { storagesOf } from "../shared/volumes";
import { isCloudInitKey } from "./cloud-init";
import { cloudInitDrive } from "./cloud-init-drive";
import { fileOf, isCloudInitDrive } from "./drive-format";
import type { VmFields } from "./fields";
import { writesOf } from "./writes";

export const STARTING_VALUES: Config = {
  cpu: "x86-64-v2-AES",
  scsihw: "virtio-scsi-single",
  ostype: "l26",
  memory: "2048",
};

/**
 * These wait for the write that follows the create. There PVE hashes the password, a login limited to a pool may set
 * tags, the boot order and the UUID that PVE chooses have become the baseline, and protection cannot hinder a change.
 */
const AFTER_CREATE = new Set(["name", "template", "cipassword", "tags", "boot", "smbios1", "protection"]);

export function createParams(_: Context, job: Job<VmFields>): CreateParams {
  const { restore } = job.inputs;
  if (restore) {
    const params = { archive: restore.archive, storage: restore.storage, unique: restore.unique || undefined };
    return { params, storages: restore.storage ? [restore.storage] : storagesOf([restore.archive ?? ""]) };
  }
  const { changes, target } = job.plan();
  const { set, unset, allocatesOn } = writesOf(
    changes.filter(({ key }) => !AFTER_CREATE.has(key)),
    job.inputs,
    job.ledger,
    target,
    false,
  );
  const starting = Object.entries(STARTING_VALUES).filter(([key]) => !unset.includes(key));
  return { params: { ...Object.fromEntries(starting), ...set }, storages: allocatesOn };
}

export async function writeOptions(
  guest: Guest<VmFields>,
  changes: readonly Change[],
  { target }: Plan,
): Promise<void> {
  const { pve, inputs, ledger } = guest;
  const { detach, set, unset, allocatesOn, resize, move } = writesOf(changes, inputs, ledger, target, guest.isRunning);
  if (guest.isRunning && changes.some(({ key }) => isCloudInitKey(key) || /^(name|net\d+)$/.test(key)))
    guest.owe("cloud-init");

  const lifts = isProtected(guest.live) && !isProtected(target);
  if (lifts && detach.length + unset.length > 0) await guest.write({ protection: false });
  await guest.write({}, detach);
  await guest.write(set, unset, { allocatesOn });

  // A disk that is itself still pending can be grown only after the restart.
  const isAttached = ({ key }: { key: string }): boolean =>
    fileOf(currentOf(guest.live)[key] ?? "") === fileOf(guest.live[key] ?? "");
  // Pending options name the old volume, and would bring it back into the slot after the move has deleted it.
  const isSettled = ({ key }: { key: string }): boolean => !pendingKeys(guest.live).includes(key);
  const run = (method: "PUT" | "POST", action: string, params: Params, label: string, storages: string[]) =>
    pve.throttled({ node: guest.node, storages }, () =>
      // A resize that is stopped midway leaves the old size in the config, and PVE then sees nothing to do.
      pve.task(method, `${guest.path}/${action}`, params, { label, stopOnAbort: action !== "resize" }),
    );
  for (const { key, size } of resize.filter(isAttached)) {
    await run("PUT", "resize", { disk: key, size }, `growing ${key} to ${size}`, storagesOf([guest.live[key] ?? ""]));
  }
  for (const { key, from, storage, format } of move.filter(isSettled)) {
    // PVE deletes the source only once the copy is complete and attached.
    const params = { disk: key, storage, format, delete: true };
    const result = await run("POST", "move_disk", params, `moving ${key} to ${storage}`, [from, storage]);
    await eraseAfterMove(pve, guest.node, result, fileOf(currentOf(guest.live)[key] ?? ""));
  }
  if (resize.length + move.length > 0) await guest.reread();
}

/** The cloud-init drive of a running VM keeps its old data until it is written anew, which a start does too. */
export const regenerateCloudInit: Step<VmFields> = ({ goal, state, live }) => {
  if (!state.owed.includes("cloud-init")) return [];
  const isStale = isRunning(live) && isCloudInitDrive(cloudInitDrive(live).file ?? "");
  const startFollows = goal.restarts && state.owed.includes("restart");
  return [
    {
      async run(guest) {
        if (isStale && !startFollows) await guest.pve.put(`${guest.path}/cloudinit`, {}, { repeatable: true });
        guest.settle("cloud-init");
      },
    },
  ];
};
