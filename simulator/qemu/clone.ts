import { randomUUID } from "node:crypto";
import { addGuestToPool } from "../access/membership";
import {
  allOf,
  either,
  errorText,
  failure,
  flag,
  formats,
  formatted,
  guestCloned,
  guestDestroyed,
  int,
  needs,
  oneOf,
  type Permission,
  forbidden,
  required,
  route,
  type Task,
  text,
  type Validated,
} from "../core";
import { type Config, configPath, type Guest, isSet, isTemplate } from "../guests/guest";
import { isUnusedKey } from "../guests/kind";
import { checkPoolExists } from "../guests/permissions";
import { vmidParam } from "../guests/resources";
import { findSnapshot, omitKeys, SNAPSHOT_KEYS } from "../guests/snapshots";
import { addGuest, checkLock, findGuest, guestAt, lockGuest, removeGuest } from "../guests/store";
import { discardVolumes } from "../guests/volumes";
import { storagesOf, volumesOf } from "../storage";
import { checkBridges, checkHoldsImages, checkMappingUse } from "./access";
import { copyDisk } from "./copy-disk";
import { numberedEntries, withMac } from "./devices";
import { type Drive, drivesOf, isCdrom, isCloudInit, isOptical, printDrive } from "./drives";
import { withNewUuid } from "./machine";
import { asStored } from "./sent-options";
import { ACL, addressOf, type Edit, locateVm, VM, type VmCall } from "./vm";

const cloneParams = {
  newid: required(vmidParam),
  name: formatted(formats.dnsName),
  description: text(),
  pool: formatted(formats.poolId),
  snapname: formatted(formats.configId, { maxLength: 40 }),
  storage: formatted(formats.storageId),
  format: oneOf("raw qcow2 vmdk"),
  full: flag(),
  target: formatted(formats.nodeName),
  bwlimit: int(0),
};

type CloneCall = VmCall<Validated<typeof cloneParams>>;

interface Plan {
  source: Guest;
  original: Config;
  /** Set only for another node. */
  target?: string;
  disks: { key: string; drive: Drive; full: boolean }[];
}

function checkDestination({ cluster, node, params }: CloneCall, target: string | undefined): void {
  checkPoolExists(cluster, params.pool);
  if (target) cluster.node(target);
  if (!params.storage) return;
  const storage = storagesOf(cluster).enabled(params.storage, node);
  checkHoldsImages(storage);
  if (target && !storagesOf(cluster).enabled(storage.id, target).shared)
    throw failure(`can't clone to non-shared storage '${storage.id}'`);
}

function checkSourceAccess(call: CloneCall, original: Config, target: string | undefined): void {
  const { cluster, caller, params } = call;
  let isShared = true;
  for (const [, drive] of drivesOf(original)) {
    if (drive.file === "cdrom") caller.require("/", "Sys.Console");
    if (drive.file === "cdrom" || drive.file === "none") continue;
    const { storage } = volumesOf(cluster).parse(drive.file);
    isShared &&= storage.shared;
    if (!isCdrom(drive)) caller.require(`/storage/${params.storage ?? storage.id}`, "Datastore.AllocateSpace");
  }
  for (const [key, value] of Object.entries(original)) checkMappingUse(call, key, value);
  checkBridges(call, original);
  if (target && !isShared) throw failure(`can't clone VM to node '${target}' (VM uses local storage)`);
}

/** Runs twice, as in PVE: within the request, and again in the task once it has the locks. */
function planClone(call: CloneCall): Plan {
  const { cluster, node, params } = call;
  const { newid, snapname } = params;
  const source = locateVm(call);
  const target = params.target === node || params.target === "localhost" ? undefined : params.target;
  checkDestination(call, target);
  checkLock(source);
  const original = snapname ? findSnapshot(source, snapname) : source.config;
  const isFull = Boolean(params.full ?? !isTemplate(source));
  const misplaced = (["storage", "format"] as const).find((name) => params[name] && !isFull);
  if (misplaced) throw failure(`parameter '${misplaced}' not allowed for linked clones`);
  checkSourceAccess(call, original, target);
  if (guestAt(cluster, { type: "qemu", node, vmid: newid }))
    throw failure(`unable to create VM ${newid}: config file already exists`);
  if (isFull && source.process && !snapname && original.tpmstate0)
    throw failure("cannot clone TPM state while VM is running");

  const disks = drivesOf(original)
    .filter(([, drive]) => !isOptical(drive))
    .map(([key, drive]) => ({ key, drive, full: isFull || isCloudInit(drive) || key === "tpmstate0" }));
  for (const { key, drive, full } of disks) {
    if (volumesOf(cluster).supports(drive.file, full ? "copy" : "clone", snapname)) continue;
    throw failure(
      `${full ? "Full" : "Linked"} clone feature is not supported for${snapname ? " a snapshot of" : ""} '${drive.file}' (${key})`,
    );
  }
  return { source, original, target, disks };
}

function configWithoutDisks({ cluster, params }: CloneCall, { original, disks }: Plan): Config {
  const isDropped = (key: string): boolean =>
    key === "template" || SNAPSHOT_KEYS.includes(key) || isUnusedKey(key) || disks.some((disk) => disk.key === key);
  const config = omitKeys(original, isDropped);
  for (const [key, value] of numberedEntries(config, "net")) config[key] = withMac(cluster, value, true);
  config.smbios1 = withNewUuid(config.smbios1);
  if (isSet(config.vmgenid)) config.vmgenid = randomUUID();
  config.name = params.name ?? `Copy-of-VM-${original.name ?? params.vmid}`;
  const description = asStored("description", params.description ?? "");
  return description ? { ...config, description } : config;
}

async function linkDisk(
  { cluster, node, guest, task }: Edit,
  key: string,
  drive: Drive,
  snapshot: string | undefined,
  created: string[],
): Promise<Drive> {
  task?.log(`create linked clone of drive ${key} (${drive.file})`);
  const { volid } = await volumesOf(cluster).linkedClone(node, drive.file, guest.vmid, snapshot);
  created.push(volid);
  await task?.spend("link-disk", 100);
  return { ...drive, file: volid, format: undefined };
}

async function runClone(call: CloneCall, task: Task): Promise<void> {
  const { cluster, node, params } = call;
  const { vmid, newid, snapname: snapshot } = params;
  const plan = planClone(call);
  task.log(`creating a clone of VM ${vmid} with ID ${newid}`);
  if (findGuest(cluster, newid))
    throw failure(`close (rename) atomic file '/etc/pve/${configPath("qemu", node, newid)}' failed: File exists`);
  const guest = addGuest(
    cluster,
    { type: "qemu", node, vmid: newid },
    { description: " qmclone temporary file", lock: "clone" },
  );
  const edit = { cluster, node, guest, task };
  const config = configWithoutDisks(call, plan);
  const created: string[] = [];
  try {
    await guestCloned.emit(cluster, { source: vmid, target: newid });
    await task.spend("qmclone", 100);
    const copying = { ...params, snapshot, live: Boolean(plan.source.process) && !snapshot, created };
    for (const { key, drive, full } of plan.disks) {
      config[key] = printDrive(
        key,
        full ? await copyDisk(edit, key, drive, copying) : await linkDisk(edit, key, drive, snapshot, created),
      );
      guest.config = { ...config, lock: "clone" };
    }
    guest.config = config;
    if (params.pool) await addGuestToPool(cluster, newid, params.pool);
    guest.node = plan.target ?? node;
  } catch (error) {
    cluster.reportIfBug(error);
    await discardVolumes(cluster, node, created);
    await guestDestroyed.emit(cluster, { vmid: newid, type: "qemu", purge: false });
    removeGuest(cluster, guest);
    throw failure(`clone failed: ${errorText(error)}`);
  }
}

const mayAllocateInPool: Permission = (call) => {
  if (!call.params.pool) throw forbidden();
  needs("/pool/{pool}", "VM.Allocate")(call);
};

export const cloneRoute = route(
  `POST ${VM}/clone`,
  {
    params: cloneParams,
    allow: allOf(needs(ACL, "VM.Clone"), either(needs("/vms/{newid}", "VM.Allocate"), mayAllocateInPool)),
  },
  (call) => {
    const { cluster, params } = call;
    const { source } = planClone(call);
    const address = addressOf(call);
    return call.task("qmclone", params.vmid, (task) => {
      const lockTarget = () =>
        lockGuest(cluster, { ...address, vmid: params.newid }, () => runClone(call, task), { timeoutMs: 1000 });
      return lockGuest(cluster, address, lockTarget, { timeoutMs: 1000, shared: !source.process });
    });
  },
);
