import { type Config, pveSizeInBytes } from "../../fields";
import type { Context, Job } from "../../lifecycle";
import type { Change, Plan } from "../../plan";
import { type CreateParams, type Guest, type Step, currentOf, isProtected, isRunning, pendingKeys } from "../guest";
import { storagesOf } from "../shared/volumes";
import { isCloudInitKey } from "./cloud-init";
import { cloudInitDrive } from "./cloud-init-drive";
import { driveString, fileOf, isCloudInitDrive } from "./drive-format";
import type { VmFields } from "./fields";
import { moveDisk } from "./move-disk";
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
  const { inputs, ledger } = guest;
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
  for (const { key, size } of resize.filter(isAttached)) await grow(guest, key, size);
  for (const { key, storage, format } of move.filter(isSettled)) {
    await moveDisk(guest, { slot: key, volume: fileOf(guest.live[key] ?? "") }, { storage, format });
  }
}

async function grow(guest: Guest<VmFields>, key: string, size: string): Promise<void> {
  const { pve, node, path } = guest;
  // A resize that is stopped midway leaves the old size in the config, so it is never stopped.
  await pve.throttled({ node, storages: storagesOf([guest.live[key] ?? ""]) }, () =>
    pve.task("PUT", `${path}/resize`, { disk: key, size }, { label: `growing ${key} to ${size}` }),
  );
  await guest.reread();
  // A pending line keeps the old size, as does the config after a resize that lost quorum. PVE then sees nothing to do.
  const parts = driveString.parse(guest.live[key] ?? "");
  if (pveSizeInBytes(parts.size ?? "0") < pveSizeInBytes(size))
    await guest.write({ [key]: driveString.print({ ...parts, size }) });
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
