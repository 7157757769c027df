import { randomUUID } from "node:crypto";
import { addGuestToPool } from "../access/membership";
import {
  allOf,
  either,
  errorText,
  failure,
  forbidden,
  guestCloned,
  guestDestroyed,
  needs,
  type Permission,
  route,
  type Task,
} from "../core";
import { type Config, configPath, isSet } from "../guests/guest";
import { isUnusedKey } from "../guests/kind";
import { omitKeys, SNAPSHOT_KEYS } from "../guests/snapshots";
import { addGuest, findGuest, lockGuest, removeGuest } from "../guests/store";
import { discardVolumes } from "../guests/volumes";
import { volumesOf } from "../storage";
import { type CloneCall, cloneParams, type Plan, planClone } from "./clone-plan";
import { copyDisk } from "./copy-disk";
import { numberedEntries, withMac } from "./devices";
import { type Drive, printDrive } from "./drives";
import { withNewUuid } from "./machine";
import { asStored } from "./sent-options";
import { ACL, addressOf, type Edit, VM } from "./vm";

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
