import { failure, flag, formats, formatted, int, oneOf, required, text, type Validated } from "../core";
import { type Config, type Guest, isTemplate } from "../guests/guest";
import { checkPoolExists } from "../guests/permissions";
import { vmidParam } from "../guests/resources";
import { findSnapshot } from "../guests/snapshots";
import { checkLock, guestAt } from "../guests/store";
import { storagesOf, volumesOf } from "../storage";
import { checkBridges, checkHoldsImages, checkMappingUse } from "./access";
import { type Drive, drivesOf, isCdrom, isCloudInit, isOptical } from "./drives";
import { locateVm, type VmCall } from "./vm";

export const cloneParams = {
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

export type CloneCall = VmCall<Validated<typeof cloneParams>>;

export interface Plan {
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
export function planClone(call: CloneCall): Plan {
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
