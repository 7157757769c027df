import {
  badParams,
  checkDigest,
  errorText,
  failure,
  flag,
  formats,
  formatted,
  int,
  needs,
  oneOf,
  required,
  route,
  type Task,
  text,
  type Validated,
} from "../core";
import { addUnused, digestOf, type Guest, isTemplate } from "../guests/guest";
import { isUnusedKey, type Job } from "../guests/kind";
import { vmidParam } from "../guests/resources";
import { checkLock, checkWritable, findGuest, loadGuest, withGuest } from "../guests/store";
import { discardVolumes } from "../guests/volumes";
import { splitVolumeId, storagesOf, volumesOf } from "../storage";
import { checkHoldsImages } from "./access";
import { bootOrder, printBootOrder } from "./boot";
import { copyDisk } from "./copy-disk";
import { isUsedElsewhere } from "./detach";
import { type Drive, DRIVE_KEYS, isCloudInit, isOptical, parseDrive, printDrive, UNUSED_KEYS } from "./drives";
import { makeBases } from "./template";
import { prepareUpdate } from "./update";
import { ACL, addressOf, editOf, forkLocked, loadVm, VM, type VmCall } from "./vm";

const slot = oneOf([...DRIVE_KEYS, ...UNUSED_KEYS]);
const moveParams = {
  disk: required(slot),
  storage: formatted(formats.storageId),
  format: oneOf("raw qcow2 vmdk"),
  delete: flag(),
  bwlimit: int(0),
  digest: text({ maxLength: 40 }),
  "target-vmid": vmidParam,
  "target-disk": slot,
  "target-digest": text({ maxLength: 40 }),
};

type MoveCall = VmCall<Validated<typeof moveParams>>;

function checkMove({ cluster, node, params }: MoveCall, guest: Guest, storage: string): Drive {
  const { disk, format } = params;
  checkLock(guest);
  checkDigest(params.digest, digestOf(guest));
  if (!guest.config[disk]) throw failure(`disk '${disk}' does not exist`);
  const drive = parseDrive(disk, guest.config[disk]);
  if (isOptical(drive)) throw failure("you can't move a cdrom");
  const source = volumesOf(cluster).parse(drive.file);
  if (source.storage.id === storage && (format ?? source.format) === source.format) {
    throw failure("you can't move to the same storage with same format");
  }
  checkHoldsImages(storagesOf(cluster).enabled(storage, node));
  if (params.delete && isUsedElsewhere(guest, disk, drive.file))
    throw failure("you can't move a disk with snapshots and delete the source");
  return drive;
}

async function moveToStorage(call: MoveCall, job: Job, storage: string): Promise<void> {
  const { cluster, node, params } = call;
  const { guest, task } = job;
  const { disk } = params;
  const drive = checkMove(call, guest, storage);
  const created: string[] = [];
  task.log(
    `copying volume '${drive.file}' from current storage '${splitVolumeId(drive.file)?.storageId}' to target storage '${storage}'`,
  );
  try {
    await task.spend("qmmove", 100);
    const copy = await copyDisk(editOf(job), disk, drive, {
      ...params,
      live: Boolean(guest.process) && !isUnusedKey(disk),
      created,
    });
    checkWritable(cluster, guest);
    guest.config[disk] = isUnusedKey(disk) ? copy.file : printDrive(disk, copy);
  } catch (error) {
    cluster.reportIfBug(error);
    await discardVolumes(cluster, node, created);
    throw failure(`storage migration failed: ${errorText(error)}`);
  }
  if (isTemplate(guest)) await makeBases(editOf(job), disk);
  if (params.delete || isCloudInit(drive)) {
    task.log(`removing source volume '${drive.file}' after successful copy`);
    await volumesOf(cluster)
      .free(node, drive.file)
      .catch((error: unknown) => task.log(errorText(error)));
  } else {
    task.log(`adding source volume '${drive.file}' as '${addUnused(guest.config, drive.file)}' to config`);
  }
}

function checkReassign(
  call: MoveCall,
  targetId: number,
  targetKey: string,
): { source: Guest; target: Guest; drive: Drive } {
  const { cluster, node, params } = call;
  const { disk, vmid } = params;
  const targetNode = findGuest(cluster, targetId)?.node;
  if (!targetNode) throw failure(`could not find target VM ${targetId}`);
  if (targetNode !== node) throw failure(`Both VMs need to be on the same node (${node} != ${targetNode})`);
  const [source, target] = [loadVm(call), loadGuest(cluster, { type: "qemu", node, vmid: targetId })];
  [source, target].forEach(checkLock);
  if (isTemplate(source) || isTemplate(target)) throw failure("Can't move disks from or to template VMs");
  checkDigest(params.digest, digestOf(source));
  checkDigest(params["target-digest"], digestOf(target));
  if (!source.config[disk]) throw failure(`Disk '${disk}' for VM '${vmid}' does not exist`);
  if (target.config[targetKey]) throw failure(`Target disk key '${targetKey}' is already in use for VM '${targetId}'`);
  const drive = parseDrive(disk, source.config[disk]);
  if (isOptical(drive)) throw failure("CD drive contents can't be moved to another VM");
  if (!splitVolumeId(drive.file)) throw failure(`Volume '${drive.file}' not managed by PVE`);
  if (isUsedElsewhere(source, disk, drive.file)) throw failure("Can't move disk used by a snapshot to another VM");
  if (!volumesOf(cluster).supports(drive.file, "rename"))
    throw failure("Storage does not support moving of this disk to another VM");
  if (source.process && !isUnusedKey(disk))
    throw failure("Cannot move disk to another VM while the source VM is running - detach first");
  return {
    source,
    target,
    drive: isUnusedKey(targetKey) ? { file: drive.file } : parseDrive(targetKey, source.config[disk]),
  };
}

async function reassign(call: MoveCall, task: Task, targetId: number, targetKey: string): Promise<void> {
  const { cluster, node, params } = call;
  const { source, target, drive } = checkReassign(call, targetId, targetKey);
  task.log(`reassign disk '${params.disk}' from VM '${source.vmid}' as '${targetKey}' to VM '${targetId}'`);
  await task.spend("qmmove", 100);
  const { volid } = await volumesOf(cluster).reassign(node, drive.file, targetId);
  const order = bootOrder(source.config.boot);
  if (order.includes(params.disk)) source.config.boot = printBootOrder(order.filter((key) => key !== params.disk));
  delete source.config[params.disk];
  const value = printDrive(targetKey, { ...drive, file: volid });
  if (isUnusedKey(targetKey)) target.config[targetKey] = value;
  else await prepareUpdate({ ...call, params: { vmid: targetId, [targetKey]: value } })(target);
}

export const moveDiskRoute = route(
  `POST ${VM}/move_disk`,
  { params: moveParams, allow: needs(ACL, "VM.Config.Disk") },
  (call) => {
    const { cluster, caller, params } = call;
    const { vmid, disk, storage, "target-vmid": targetId, "target-disk": targetKey = disk } = params;
    if (storage && !targetId) {
      caller.require(`/storage/${storage}`, "Datastore.AllocateSpace");
      checkMove(call, loadVm(call), storage);
      return forkLocked(call, "qmmove", (job) => moveToStorage(call, job, storage));
    }
    if (storage || !targetId) {
      const reason = storage
        ? "either set 'storage' or 'target-vmid', but not both"
        : "both 'storage' and 'target-vmid' missing, either needs to be set";
      throw badParams({ "target-vmid": reason, storage: reason });
    }
    caller.require(`/vms/${targetId}`, "VM.Config.Disk");
    if (vmid === targetId) throw badParams({ "target-vmid": "must be different than source VMID to reassign disk" });
    const { target } = checkReassign(call, targetId, targetKey);
    return call.task("qmmove", `${vmid}-${disk}>${targetId}-${targetKey}`, (task) =>
      withGuest(cluster, addressOf(call), () =>
        withGuest(cluster, target, () => reassign(call, task, targetId, targetKey)),
      ),
    );
  },
);
