import { ApiError, badParams, type Cluster, errorText, failure, prefixErrors, splitList } from "../core";
import { splitVolumeId, storagesOf, type Volume, volumesOf } from "../storage";
import type { Guest } from "./guest";
import { allVolumes, type Job, kindOf, sectionsOf } from "./kind";
import type { Requester } from "./permissions";
import { lastReport } from "./reports";
import { checkLock, withGuest } from "./store";
import { copyMs, discardVolumes, ownsVolume, transferLine } from "./volumes";

/** Gives the storage on the target node for one on the source. */
export type StorageMap = (storageId: string) => string;

export interface Migration {
  target: string;
  storageMap?: StorageMap;
  bwlimit?: number;
}

export type MigrationLog = (line: string) => void;

/** What differs between the types. They run under the guest's flock, and what they throw aborts the migration. */
export interface MigrationSteps {
  /** Before anything changes. */
  prepare?: (log: MigrationLog) => void | Promise<void>;
  /** Why one of the volumes that must be copied cannot be. */
  objection?: (volid: string) => string | undefined;
  /** The volumes that a running VM mirrors itself, in order, once the others are copied. */
  mirrored?: () => string[];
  /** Once the volumes are copied, before the guest changes node. */
  transfer?: (log: MigrationLog) => Promise<void>;
  /** On the target node. */
  finish?: (log: MigrationLog) => void | Promise<void>;
}

/** A migration failed after the VM was to start on the target. The VM runs on where it was. */
export class LiveFailure extends ApiError {
  constructor(reason: string) {
    super(500, `online migrate failure - ${reason}`);
  }
}

export function checkMigrationTarget(cluster: Cluster, node: string, target: string): void {
  if (target === node) throw badParams({ target: "target is local node." });
  cluster.node(target);
}

/** Reads `1` (the same storages), `to` (one for all) or `from:to,…`, and checks the storages that it names. */
export function parseStorageMap(
  { cluster, caller }: Requester,
  list: string | undefined,
  target: string,
  content: "images" | "rootdir",
): StorageMap {
  const pairs = splitList(list === "1" ? "" : list).map((entry) => entry.split(":"));
  for (const id of pairs.map((pair) => pair.at(-1) ?? "")) {
    const storage = storagesOf(cluster).enabled(id, target);
    caller.require(`/storage/${id}`, "Datastore.AllocateSpace");
    if (!storage.holds(content))
      throw failure(`storage '${id}' does not support ${content === "images" ? "vm images" : "CT rootdirs"}`);
  }
  return (id) =>
    pairs.find(([from, to]) => to && from === id)?.[1] ?? pairs.find((pair) => pair.length === 1)?.[0] ?? id;
}

/** The volumes that other nodes cannot see. */
export function localVolumes(cluster: Cluster, guest: Guest): string[] {
  const volids = new Set(allVolumes(guest).map(({ volid }) => volid));
  return [...volids].filter((volid) => splitVolumeId(volid) && !volumesOf(cluster).parse(volid).storage.shared);
}

function commonObjection({ cluster, guest }: Job, volid: string): string | undefined {
  const volumes = volumesOf(cluster);
  const { owner, storage, format, baseName } = volumes.parse(volid);
  if (!ownsVolume(cluster, guest.vmid, volid)) return `owned by other VM (owner = VM ${owner})`;
  const carriesSnapshots =
    ["zfs", "btrfs"].includes(storage.layout) || (format === "qcow2" && !storage.options["snapshot-as-volume-chain"]);
  if (volumes.get(guest.node, volid).snapshots.size > 0 && !carriesSnapshots) return "non-migratable snapshot exists";
  if (volumes.hasLinkedClones(guest.node, volid)) return "referenced by linked clone(s)";
  return baseName && `can't migrate '${volid}' as it's a clone of '${baseName}'`;
}

function checkVolumes(job: Job, { target, storageMap }: Migration, steps: MigrationSteps, log: MigrationLog): void {
  const { cluster, guest } = job;
  const local = localVolumes(cluster, guest);
  for (const { volid } of allVolumes(guest)) {
    const id = splitVolumeId(volid)?.storageId;
    if (id) storagesOf(cluster).enabled((local.includes(volid) && storageMap?.(id)) || id, target);
  }
  let blocked = false;
  for (const volid of local) {
    const objection = steps.objection?.(volid) ?? commonObjection(job, volid);
    log(objection ? `can't migrate local disk '${volid}': ${objection}` : `found local disk '${volid}'`);
    blocked ||= Boolean(objection);
  }
  if (blocked) throw failure("Problem found while scanning volumes - can't migrate VM - check log");
}

function sendVolume({ cluster, guest }: Job, migration: Migration, volid: string, live: boolean): Promise<Volume> {
  const volumes = volumesOf(cluster);
  const { id } = volumes.parse(volid).storage;
  const to = { node: migration.target, storage: migration.storageMap?.(id) ?? id };
  if (live) return volumes.mirrorToNode(guest.node, volid, to);
  const { format, snapshots } = volumes.get(guest.node, volid);
  const withSnapshots = snapshots.size > 0 || (guest.type === "qemu" && /^(qcow2|vmdk)$/.test(format));
  return prefixErrors(`storage migration for '${volid}' to storage '${to.storage}' failed - `, () =>
    volumes.copyToNode(guest.node, volid, { ...to, withSnapshots }),
  );
}

async function moveGuest(job: Job, migration: Migration, steps: MigrationSteps, log: MigrationLog): Promise<void> {
  const { cluster, guest, task } = job;
  const [source, kind] = [guest.node, kindOf(guest.type)];
  const copies = new Map<string, string>();
  guest.config.lock = "migrate";
  try {
    await task.spend("migrate", 1000);
    const mirrored = steps.mirrored?.() ?? [];
    for (const volid of [...localVolumes(cluster, guest).filter((id) => !mirrored.includes(id)), ...mirrored]) {
      const { size, volid: copy } = await sendVolume(job, migration, volid, mirrored.includes(volid));
      copies.set(volid, copy);
      await task.progress("copy-disk", copyMs(size, migration.bwlimit), (fraction) => transferLine(size, fraction));
      log(`volume '${volid}' is '${copy}' on the target`);
    }
    await steps.transfer?.(log);
    if (!cluster.isMember(migration.target)) throw failure("Connection to the target node was lost");
  } catch (error) {
    await discardVolumes(cluster, migration.target, [...copies.values()]);
    throw error;
  } finally {
    delete guest.config.lock;
  }
  for (const section of sectionsOf(guest)) {
    for (const { key, volid } of kind.volumes(section)) {
      const copy = copies.get(volid);
      if (copy && copy !== volid) section[key] = kind.withVolume(key, section[key] ?? "", copy);
    }
  }
  lastReport(cluster, guest);
  guest.node = migration.target;
  await discardVolumes(cluster, source, [...copies.keys()]);
}

/** The body of a migration task. As in PVE, its exit status says little, and the reason is in the log. */
export function runMigration(job: Job, migration: Migration, steps: MigrationSteps = {}): Promise<void> {
  const { cluster, guest, task } = job;
  const startedAt = cluster.clock.now();
  const stamp = (ms: number): string => new Date(ms).toISOString().slice(0, 19).replace("T", " ");
  const log: MigrationLog = (line) => task.log(`${stamp(cluster.clock.now())} ${line}`);
  const duration = (): string => `(duration ${stamp(cluster.clock.now() - startedAt).slice(11)})`;
  const target = cluster.node(migration.target);
  const withProblems = (error: unknown): Error => {
    log(`ERROR: ${errorText(error)}\nERROR: migration finished with problems ${duration()}`);
    return failure("migration problems");
  };

  return withGuest(cluster, guest, async () => {
    try {
      checkLock(guest);
      if (!target.online) throw failure("Can't connect to destination address using public key");
      await steps.prepare?.(log);
      log(
        `starting migration of ${guest.type === "qemu" ? "VM" : "CT"} ${guest.vmid} to node '${target.name}' (${target.address})`,
      );
      checkVolumes(job, migration, steps, log);
      await moveGuest(job, migration, steps, log);
    } catch (error) {
      cluster.reportIfBug(error);
      if (error instanceof LiveFailure) throw withProblems(error);
      log(`ERROR: migration aborted ${duration()}: ${errorText(error)}`);
      throw failure("migration aborted");
    }
    try {
      await steps.finish?.(log);
    } catch (error) {
      throw withProblems(error);
    }
    log(`migration finished successfully ${duration()}`);
  });
}
