import { type Cluster, failure } from "../core";
import { splitVolumeId, volumesOf } from "../storage";
import { addUnused, type Config, type Guest, isTemplate } from "./guest";
import { isUnusedKey, type Job, kindOf, type VolumeUse } from "./kind";
import { checkLock, whileLocked, withGuest } from "./store";
import { discardVolumes, ownsVolume } from "./volumes";

/** Options that describe one snapshot, and are never copied to a clone or a backup. */
export const SNAPSHOT_KEYS = ["parent", "snaptime", "snapstate", "vmstate", "runningmachine", "runningcpu"];

export const omitKeys = (config: Config, unwanted: (key: string) => boolean): Config =>
  Object.fromEntries(Object.entries(config).filter(([key]) => !unwanted(key)));

export function findSnapshot(guest: Guest, name: string): Config {
  const snapshot = guest.snapshots.get(name);
  if (!snapshot) throw failure(`snapshot '${name}' does not exist`);
  return snapshot;
}

/** The disks in one section that snapshots cover. */
export const disksOf = (guest: Guest, config: Config): VolumeUse[] =>
  kindOf(guest.type)
    .volumes(config)
    .filter(({ key, isCdrom }) => !isCdrom && key !== "vmstate" && !isUnusedKey(key));

export const canSnapshot = (cluster: Cluster, guest: Guest): boolean =>
  disksOf(guest, guest.config).every(
    ({ volid }) => splitVolumeId(volid) && volumesOf(cluster).supports(volid, "snapshot"),
  );

export async function takeSnapshot(
  job: Job,
  name: string,
  options: { description?: string; withState?: boolean },
): Promise<void> {
  const { cluster, guest, task } = job;
  await whileLocked(cluster, guest, "snapshot", async () => {
    if (isTemplate(guest)) throw failure("you can't take a snapshot if it's a template");
    if (guest.snapshots.has(name)) throw failure(`snapshot name '${name}' already used`);
    if (!canSnapshot(cluster, guest)) throw failure("snapshot feature is not available");
    await task.spend("snapshot", 300);

    const state = options.withState && guest.process ? await kindOf(guest.type).saveState?.(job, name) : {};
    for (const { key, volid } of disksOf(guest, guest.config)) {
      if (guest.type === "qemu") task.log(`snapshotting 'drive-${key}' (${volid})`);
      volumesOf(cluster).snapshot(guest.node, volid, name);
    }
    const copied = omitKeys(guest.config, (key) => key === "lock" || key === "description" || isUnusedKey(key));
    guest.snapshots.set(name, { ...copied, ...state, snaptime: String(cluster.epoch()) });
    guest.snapshotRawLines.set(name, [...guest.rawLines]);
    describeSnapshot(guest, name, options.description ?? "");
    guest.config.parent = name;
  });
}

export function describeSnapshot(guest: Guest, name: string, description: string): void {
  const snapshot = findSnapshot(guest, name);
  const stored = guest.type === "qemu" ? description.trimEnd() : description.replace(/([^\n])\n*$/, "$1\n");
  if (stored) snapshot.description = stored;
  else delete snapshot.description;
}

export async function deleteSnapshot({ cluster, guest, task }: Job, name: string): Promise<void> {
  await whileLocked(cluster, guest, "snapshot-delete", async () => {
    const snapshot = findSnapshot(guest, name);
    await task.spend("snapshot-delete", 300);
    if (snapshot.vmstate) await discardVolumes(cluster, guest.node, [snapshot.vmstate]);
    guest.snapshots.delete(name);
    guest.snapshotRawLines.delete(name);
    for (const { volid } of disksOf(guest, snapshot)) {
      if (splitVolumeId(volid)) volumesOf(cluster).find(guest.node, volid)?.snapshots.delete(name);
    }
    for (const section of [guest.config, ...guest.snapshots.values()]) {
      if (section.parent !== name) continue;
      if (snapshot.parent) section.parent = snapshot.parent;
      else delete section.parent;
    }
  });
}

function checkRollback({ cluster, guest }: Job, name: string): void {
  if (isTemplate(guest)) throw failure("you can't rollback if vm is a template");
  for (const { volid } of disksOf(guest, findSnapshot(guest, name))) {
    const latest = [...volumesOf(cluster).get(guest.node, volid).snapshots.keys()].at(-1);
    if (volumesOf(cluster).parse(volid).storage.layout === "zfs" && latest !== name) {
      throw failure(`can't rollback, '${name}' is not most recent snapshot on '${volid}'`);
    }
  }
  checkLock(guest);
}

/** Stops the guest and puts back a snapshot's disks and options. Disks added since become unused. */
export async function rollBack(job: Job, name: string): Promise<void> {
  const { cluster, guest, task } = job;
  const kind = kindOf(guest.type);
  await withGuest(cluster, guest, () => checkRollback(job, name));
  if (guest.process) await kind.stop(job, 0);

  await whileLocked(cluster, guest, "rollback", async () => {
    await task.spend("rollback", 300);
    const snapshot = findSnapshot(guest, name);
    const disks = disksOf(guest, snapshot).map(({ volid }) => volid);
    for (const volid of disks) volumesOf(cluster).rollback(guest.node, volid, name);

    const left = disksOf(guest, guest.config).map(({ volid }) => volid);
    const kept = omitKeys(guest.config, (key) => key !== "description" && !isUnusedKey(key));
    guest.config = {
      ...omitKeys(kept, (key) => disks.includes(kept[key] ?? "")),
      ...omitKeys(snapshot, (key) => key === "description" || SNAPSHOT_KEYS.includes(key)),
      parent: name,
    };
    guest.rawLines = [...(guest.snapshotRawLines.get(name) ?? [])];
    for (const volid of left) {
      if (!disks.includes(volid) && ownsVolume(cluster, guest.vmid, volid)) addUnused(guest.config, volid);
    }
  });
  await withGuest(cluster, guest, () => kind.afterRollback?.(job));
}
