import { badParams, failure, splitList, type Task, type Values } from "../core";
import { type Config, type Guest, tidyPending } from "../guests/guest";
import { checkAddedToReplicated } from "../guests/replicable";
import { checkLock, checkRootParams } from "../guests/store";
import { checkBridges, checkOptionPrivileges, checkStorageAccess } from "./access";
import { applyPending } from "./apply-pending";
import { memoryMib } from "./devices";
import { drivesOf, isCdrom, isCloudInit, isDriveKey, newDiskRequest, parseDrive } from "./drives";
import { hotplugPending } from "./hotplug";
import { isKnownOption } from "./options";
import { checkHookScript, sentOptions } from "./sent-options";
import { Staging } from "./stage";
import { checkVmDigest, loadVm, type VmCall } from "./vm";

export type UpdateCall = VmCall<
  Values & { delete?: string; revert?: string; digest?: string; force?: number; skiplock?: number }
>;

const HIBERNATION_KEYS = ["lock", "runningmachine", "runningcpu"];

function checkKeyLists(sent: Config, removals: readonly string[], reverts: readonly string[]): void {
  for (const key of reverts) {
    if (!isKnownOption(key)) throw badParams({ revert: `unknown option '${key}'` });
    if (key in sent) throw badParams({ delete: `you can't use '-${key}' and -revert ${key}' at the same time` });
  }
  for (const key of removals) {
    if (key in sent) throw badParams({ delete: `you can't use '-${key}' and -delete ${key}' at the same time` });
    if (reverts.includes(key))
      throw badParams({ revert: `you can't use '-delete ${key}' and -revert ${key}' at the same time` });
    if (!isKnownOption(key)) throw badParams({ delete: `unknown option '${key}'` });
  }
}

function checkBalloon({ config, pending }: Guest, sent: Config): void {
  if (sent.memory === undefined && sent.balloon === undefined) return;
  const merged = { ...config, ...pending, ...sent };
  if (Number(merged.balloon ?? 0) > memoryMib(merged.memory)) {
    throw failure("balloon value too large (must be smaller than assigned memory)");
  }
}

/**
 * PVE takes the keys in a random order. This one is the least kind: plain options are staged before a drive can fail,
 * and new disks are numbered against the order of their slots.
 */
function inStagingOrder(values: Config): [key: string, value: string][] {
  const rank = ([key, value]: [string, string]): number =>
    !isDriveKey(key) ? 0 : newDiskRequest(parseDrive(key, value)) ? 1 : 2;
  return Object.entries(values).sort((a, b) => rank(a) - rank(b) || b[0].localeCompare(a[0]));
}

/** Makes the checks that PVE makes before it locks, and returns the update itself, to be run under the VM's flock. */
export function prepareUpdate(call: UpdateCall): (guest: Guest, task?: Task) => Promise<void> {
  const { cluster, caller, node, params } = call;
  checkRootParams(caller, params, "skiplock");
  const sent = sentOptions(call, params);
  const reverts = splitList(params.revert);
  const deletes = splitList(params.delete).map((key) => (key === "cdrom" ? "ide2" : key));
  if (Object.keys(sent).length + reverts.length + deletes.length === 0) throw failure("no options specified");
  checkKeyLists(sent, deletes, reverts);
  checkAddedToReplicated(
    cluster,
    params.vmid,
    drivesOf(sent).flatMap(([, drive]) =>
      isCdrom(drive) || isCloudInit(drive) ? [] : { ...drive, volid: drive.file },
    ),
    "cannot add non-managed/pass-through volume to a replicated VM",
  );
  if (sent.hookscript) checkHookScript(cluster, node, sent.hookscript);
  checkOptionPrivileges(call, { vmid: params.vmid }, [...deletes, ...Object.keys(sent)]);
  checkStorageAccess(call, params.vmid, sent);
  checkBridges(call, sent);

  const dropsHibernation = (guest: Guest): boolean => deletes.includes("vmstate") && guest.config.lock === "suspended";
  const checkState = (guest: Guest): void => {
    checkVmDigest(guest, params.digest);
    if (!params.skiplock && !dropsHibernation(guest)) checkLock(guest);
    checkBalloon(guest, sent);
  };
  checkState(loadVm(call));

  return async (guest, task) => {
    checkState(guest);
    const shown = Object.entries(params).filter(
      ([key]) => !["node", "vmid", "digest", "background_delay"].includes(key),
    );
    const summary = shown.sort().map(([key, value]) => `-${key} ${key === "cipassword" ? "<hidden>" : String(value)}`);
    task?.log(`update VM ${guest.vmid}: ${summary.join(" ")}`);
    await task?.spend("qmconfig", 100);

    const writes = { ...sent };
    const removals = [...deletes, ...(dropsHibernation(guest) ? HIBERNATION_KEYS : [])];
    for (const key of reverts) {
      if (guest.config[key] !== undefined) writes[key] = guest.config[key];
      else if (key in guest.pending) removals.push(key);
    }
    const edit = { cluster, caller, node, guest, task };
    const staging = new Staging(edit, writes, removals);
    for (const key of removals) await staging.remove(key, Boolean(params.force));
    for (const [key, value] of inStagingOrder(writes)) await staging.write(key, value);
    tidyPending(guest);

    const errors = guest.process ? await hotplugPending(edit, staging.changed) : await applyPending(edit);
    if (Object.keys(errors).length > 0) throw badParams(errors);
  };
}
