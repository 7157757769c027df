import { randomUUID } from "node:crypto";
import { addGuestToPool } from "../access/membership";
import {
  anyUser,
  badParams,
  flag,
  forbidden,
  formats,
  formatted,
  int,
  prefixErrors,
  required,
  route,
  text,
} from "../core";
import { startGuest } from "../guests/control";
import { normaliseTags } from "../guests/datacenter";
import type { Config } from "../guests/guest";
import { haAdded, managedService } from "../guests/hooks";
import type { Job } from "../guests/kind";
import { checkGuestPrivilege, checkPoolExists, checkTagPermissions, type Requester } from "../guests/permissions";
import { vmidParam } from "../guests/resources";
import { claimGuest, lockGuest, removeGuest } from "../guests/store";
import { discardVolumes } from "../guests/volumes";
import { checkVolumeAccess } from "../storage";
import { checkBridges, checkDeviceAccess, checkOptionPrivileges, checkStorageAccess } from "./access";
import { defaultBootOrder, printBootOrder } from "./boot";
import { createDisks } from "./create-disks";
import { isDriveKey } from "./drives";
import { checkCombination, pinMachine, qemuVersion, withNewUuid } from "./machine";
import { vmOptions } from "./options";
import { restoreVm } from "./restore";
import { asStored, sentOptions } from "./sent-options";
import { addressOf, type Edit, editOf, tidyConfig, type VmCall } from "./vm";

const createParams = {
  ...vmOptions,
  vmid: required(vmidParam),
  pool: formatted(formats.poolId),
  storage: formatted(formats.storageId),
  start: flag(),
  "ha-managed": flag({ only: 9 }),
  "import-working-storage": formatted(formats.storageId),
  bwlimit: int(0),
  archive: text({ maxLength: 255 }),
  force: flag({ requires: "archive" }),
  unique: flag({ requires: "archive" }),
  "live-restore": flag(),
};

type CreateCall = VmCall<{
  pool?: string;
  storage?: string;
  start?: number;
  "ha-managed"?: number;
  archive?: string;
  force?: number;
}>;

function checkMayCreate({ cluster, caller, params }: CreateCall): void {
  const { vmid, pool, storage } = params;
  checkPoolExists(cluster, pool);
  if (storage) caller.require(`/storage/${storage}`, "Datastore.AllocateSpace");
  if (params["ha-managed"]) caller.require("/", "Sys.Console");
  if (params.start && cluster.pve >= 9) checkGuestPrivilege(caller, params, "VM.PowerMgmt");
  const allowed =
    caller.has(`/vms/${vmid}`, "VM.Allocate") ||
    (pool && caller.has(`/pool/${pool}`, "VM.Allocate")) ||
    (params.force && caller.has(`/vms/${vmid}`, "VM.Backup"));
  if (!allowed) throw forbidden();
}

function checkMaySet(call: CreateCall, sent: Config): void {
  const { params } = call;
  const drive = Object.keys(sent).find(isDriveKey);
  if (params.archive && drive) throw badParams({ [drive]: "option conflicts with option 'archive'" });
  if (params.archive) checkVolumeAccess(call, params.archive, { vmid: params.vmid, content: "backup" });
  checkStorageAccess(call, params.vmid, sent);
  checkOptionPrivileges(call, params, Object.keys(sent));
  for (const [key, value] of Object.entries(sent)) checkDeviceAccess(call, params, key, value);
  checkBridges(call, sent);
}

function completeConfig(edit: Edit & Requester, given: Config): Config {
  const { cluster, guest } = edit;
  const config: Config = { ...given, meta: `creation-qemu=${qemuVersion(cluster)},ctime=${cluster.epoch()}` };
  config.boot ||= printBootOrder(defaultBootOrder(config));
  config.smbios1 ||= withNewUuid();
  if (config.arch !== "aarch64") config.vmgenid ??= randomUUID();
  const machine = pinMachine(edit, config);
  if (machine) config.machine = machine;
  if (config.tags !== undefined) {
    checkTagPermissions(edit, guest.vmid, undefined, config.tags);
    config.tags = normaliseTags(cluster, config.tags);
  }
  const stored: Config = {};
  for (const [key, value] of Object.entries(config)) {
    checkCombination(key, value);
    const kept = asStored(key, value);
    if (kept !== undefined) stored[key] = kept;
  }
  return stored;
}

async function createVm(call: CreateCall, job: Job, sent: Config): Promise<void> {
  const { cluster, guest, task } = job;
  const edit = { ...editOf(job), caller: call.caller };
  await task.spend("qmcreate", 200);
  if (sent.template) guest.config.template = sent.template;
  const { drives, created } = await createDisks(edit, sent);
  try {
    guest.config = completeConfig(edit, { ...sent, ...drives });
    tidyConfig(guest);
  } catch (error) {
    await discardVolumes(cluster, guest.node, created);
    throw error;
  }
}

export const createRoute = route("POST /nodes/{node}/qemu", { params: createParams, allow: anyUser }, async (call) => {
  const { cluster, caller, params } = call;
  const { vmid, pool, archive } = params;
  checkMayCreate(call);
  const sent = sentOptions(call, params);
  checkMaySet(call, sent);
  const refusal = `unable to ${archive ? "restore" : "create"} VM ${vmid} -`;
  const guest = await prefixErrors(`${refusal} `, () => claimGuest(cluster, addressOf(call), Boolean(params.force)));

  return call.task(archive ? "qmrestore" : "qmcreate", vmid, async (task) => {
    const job = { cluster, guest, task };
    const build = async (): Promise<void> => {
      if (archive) await restoreVm(call, job, { ...params, archive, overrides: sent, refusal });
      else await prefixErrors(`${refusal} `, () => createVm(call, job, sent));
      if (pool) await addGuestToPool(cluster, vmid, pool);
    };
    try {
      await lockGuest(cluster, guest, build, { timeoutMs: 1000 });
    } catch (error) {
      // A failed restore leaves whatever config there is, even an empty one.
      if (archive) delete guest.config.lock;
      else removeGuest(cluster, guest);
      throw error;
    }
    if (params["ha-managed"]) await haAdded.emit(cluster, { guest, state: params.start ? "started" : "stopped" });
    if (!params.start) return;
    task.log("Execute autostart");
    const service = managedService(cluster, guest);
    if (service) service.requestStart();
    else startGuest(cluster, guest, caller.id);
  });
});
