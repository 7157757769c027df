import {
  type Cluster,
  errorText,
  failure,
  flag,
  formats,
  formatted,
  int,
  list,
  needs,
  oneOf,
  printSize,
  required,
  route,
} from "../core";
import type { Config, Guest } from "../guests/guest";
import { handOverToHa } from "../guests/ha-requests";
import { ask, managedService, mappingLookup, replicationTargets } from "../guests/hooks";
import { allVolumes, isUnusedKey, type Job } from "../guests/kind";
import {
  checkMigrationTarget,
  LiveFailure,
  localVolumes,
  type Migration,
  parseStorageMap,
  runMigration,
} from "../guests/migration";
import { checkLock, checkRootParams } from "../guests/store";
import { transferLine } from "../guests/volumes";
import { splitVolumeId, storagesOf, volumesOf } from "../storage";
import { memoryMib } from "./devices";
import { type Drive, drivesOf, isCdrom, isCloudInit, isOptical, printDrive } from "./drives";
import { checkDevices, type MappedDevice, mappedDevices } from "./start-checks";
import { ACL, editOf, loadVm, VM } from "./vm";

const migrateParams = {
  target: required(formatted(formats.nodeName)),
  online: flag(),
  force: flag(),
  "with-local-disks": flag(),
  "with-conntrack-state": flag({ only: 9 }),
  targetstorage: list(),
  bwlimit: int(0),
  migration_type: oneOf("secure insecure"),
  migration_network: formatted(formats.cidr),
};

/** The options that tie a VM to its host's hardware without a mapping. */
function localDevices({ config, process }: Guest): string[] {
  const isLocal = ([key, value]: [string, string]): boolean =>
    (process !== undefined && (key === "amd-sev" || key === "intel-tdx")) ||
    (/^((usb|hostpci|serial|parallel)\d+|ivshmem)$/.test(key) &&
      value !== "socket" &&
      !/mapping=|^(host=)?spice/i.test(value));
  return Object.entries(config)
    .filter(isLocal)
    .map(([key]) => key);
}

const unmappedOn = (cluster: Cluster, config: Config, node: string): string[] =>
  mappedDevices(config)
    .filter((device) => !ask(mappingLookup, cluster, device)?.nodes.includes(node))
    .map(({ key }) => key);

const storagesUsed = (guest: Guest): string[] => [
  ...new Set(allVolumes(guest).flatMap(({ volid }) => splitVolumeId(volid)?.storageId ?? [])),
];

function checkPortable({ cluster, guest }: Job, target: string, force: boolean): void {
  const { config, process } = guest;
  const local = localDevices(guest);
  if (local.length > 0 && (process || !force))
    throw failure(`can't migrate VM which uses local devices: ${local.join(", ")}`);
  const missing = unmappedOn(cluster, config, target);
  if (missing.length > 0) throw failure(`can't migrate to '${target}': missing mapped devices ${missing.join(", ")}`);
  const cold = mappedDevices(config).filter((device) => !ask(mappingLookup, cluster, device)?.liveMigration);
  if (process && cold.length > 0) {
    throw failure(
      `can't live migrate running VM which uses following mapped devices: ${cold.map(({ key, id }) => `${key}:${id}`).join(", ")}`,
    );
  }
  const [, major = cluster.pve === 9 ? 11 : 9, minor = 0] =
    /-(\d+)\.(\d+)/.exec(config.machine ?? "")?.map(Number) ?? [];
  if (process && config.vga?.includes("clipboard=vnc") && major * 100 + minor < 1001)
    throw failure(
      "VMs with 'clipboard' set to 'vnc' are not live migratable with QEMU/machine versions older than 10.1!",
    );
  const path = allVolumes(guest).find(({ volid, shared }) => !splitVolumeId(volid) && !shared)?.volid;
  if (path)
    throw failure(
      path === "cdrom" ? "can't migrate local cdrom drive" : `can't migrate local disk '${path}': local file/device`,
    );
}

/** A migration corrects the sizes of local drives, and a cloud-init drive has had none so far. */
function noteCloudInitSize({ cluster, guest }: Job): void {
  for (const [key, drive] of drivesOf(guest.config)) {
    const volume =
      isCloudInit(drive) &&
      localVolumes(cluster, guest).includes(drive.file) &&
      volumesOf(cluster).find(guest.node, drive.file);
    if (volume) guest.config[key] = printDrive(key, { ...drive, size: printSize(volume.size) });
  }
}

export function migrateVm(
  job: Job,
  migration: Migration & { withLocalDisks?: boolean; force?: boolean },
): Promise<void> {
  const { cluster, guest, task } = job;
  const { target } = migration;
  const isReplicated = ask(replicationTargets, cluster, guest.vmid)?.includes(target);
  const mirroredDrives = (): [string, Drive][] =>
    drivesOf(guest.process && !isReplicated ? guest.config : {})
      .filter(([key, drive]) => key !== "tpmstate0" && !isCdrom(drive))
      .filter(([, { file }]) => localVolumes(cluster, guest).includes(file))
      .sort(([a], [b]) => (a < b ? -1 : 1));
  return runMigration(job, migration, {
    mirrored: () => mirroredDrives().map(([, { file }]) => file),
    finish: () => {
      for (const [key, drive] of mirroredDrives()) {
        guest.config[key] = printDrive(key, { ...drive, format: volumesOf(cluster).parse(drive.file).format });
      }
    },
    prepare: () => {
      checkPortable(job, target, Boolean(migration.force));
      noteCloudInitSize(job);
    },
    objection: (volid) => {
      const [key, drive] = drivesOf(guest.config).find(([, { file }]) => file === volid) ?? [];
      if (volumesOf(cluster).parse(volid).content === "iso") return "local cdrom image";
      if (!guest.process || !drive || isCloudInit(drive)) return undefined;
      if (volumesOf(cluster).get(guest.node, volid).snapshots.size > 0 && !isReplicated) {
        return "online storage migration not possible if non-replicated snapshot exists";
      }
      return migration.withLocalDisks || key === "tpmstate0"
        ? undefined
        : "can't live migrate attached local disks without with-local-disks option";
    },
    transfer: async (log) => {
      if (!guest.process) return;
      log(`starting VM ${guest.vmid} on remote node '${target}'`);
      try {
        checkDevices({ ...editOf(job), node: target });
      } catch (error) {
        log(`[${target}] ${errorText(error)}`);
        throw new LiveFailure("remote command failed with exit code 255");
      }
      const bytes = memoryMib(guest.config.memory) * 1024 ** 2;
      await task.progress(
        "migrate-memory",
        2000,
        (fraction) => `migration active, ${transferLine(bytes, fraction).replace(/ \(.*/, "")} VM-state`,
      );
      log("migration status: completed");
    },
  });
}

function localDiskRows(cluster: Cluster, guest: Guest): object[] {
  return localVolumes(cluster, guest).map((volid) => {
    const use = allVolumes(guest).find((candidate) => candidate.volid === volid);
    const drive = drivesOf(guest.config).find(([, { file }]) => file === volid)?.[1];
    const snapshots = [...guest.snapshots].filter(([, config]) =>
      drivesOf(config).some(([, { file }]) => file === volid),
    );
    return {
      volid,
      drivename: drive && use?.key,
      size: use?.size,
      replicate: Number(drive?.replicate ?? 1),
      ...(snapshots.length > 0 && { referenced_in_snapshot: Object.fromEntries(snapshots.map(([name]) => [name, 1])) }),
      shared: 0,
      cdrom: Number(drive !== undefined && isCdrom(drive)),
      is_cloudinit: Number(drive !== undefined && isCdrom(drive) && !isOptical(drive)),
      is_attached: Number(drive !== undefined),
      is_unused: Number(isUnusedKey(use?.key ?? "")),
      is_tpmstate: Number(use?.key === "tpmstate0"),
      is_vmstate: Number(use?.key === "vmstate"),
    };
  });
}

function preconditions(cluster: Cluster, guest: Guest): object {
  const others = cluster.nodes.map(({ name }) => name).filter((name) => name !== guest.node);
  const obstacles = others.map((node) => {
    const storages = storagesUsed(guest).filter((id) => !storagesOf(cluster).find(id)?.isEnabledOn(node));
    const devices = unmappedOn(cluster, guest.config, node);
    return [
      node,
      {
        ...(storages.length > 0 && { unavailable_storages: storages }),
        ...(devices.length > 0 && { "unavailable-resources": devices }),
      },
    ] as const;
  });
  const mapped = mappedDevices(guest.config);
  // Mapped devices count as local too, though they need not block the migration.
  const isTied = (device: MappedDevice): boolean =>
    device.type !== "pci" || (guest.process !== undefined && !ask(mappingLookup, cluster, device)?.liveMigration);
  return {
    running: Number(Boolean(guest.process)),
    allowed_nodes: obstacles.filter(([, found]) => Object.keys(found).length === 0).map(([node]) => node),
    // PVE lists every other node here, with nothing in those that are allowed.
    not_allowed_nodes: Object.fromEntries(obstacles),
    local_disks: localDiskRows(cluster, guest),
    local_resources: [...localDevices(guest), ...mapped.filter(isTied).map(({ key }) => key)],
    "mapped-resources": mapped.map(({ key }) => key),
    "mapped-resource-info": Object.fromEntries(mapped.map(({ key, id }) => [key, { name: id }])),
    ...(cluster.pve >= 9 && { "has-dbus-vmstate": 1 }),
    ...(cluster.pve >= 9 &&
      managedService(cluster, guest) && { "dependent-ha-resources": managedService(cluster, guest)?.movesWith }),
  };
}

const allow = needs(ACL, "VM.Migrate");

export const migrateRoutes = [
  route(`GET ${VM}/migrate`, { params: { target: formatted(formats.nodeName) }, allow, daemon: true }, (call) => {
    call.cluster.requireQuorum();
    const guest = loadVm(call);
    checkLock(guest);
    return preconditions(call.cluster, guest);
  }),

  route(`POST ${VM}/migrate`, { params: migrateParams, allow }, (call) => {
    const { cluster, caller, node, params } = call;
    const { target, targetstorage, bwlimit } = params;
    checkMigrationTarget(cluster, node, target);
    checkRootParams(caller, params, "force", "migration_type", "migration_network");
    const guest = loadVm(call);
    checkLock(guest);
    if (guest.process && !params.online) throw failure("can't migrate running VM without --online");
    if (guest.process && !params.force && ask(replicationTargets, cluster, guest.vmid)?.includes(target) === false) {
      throw failure(
        `Cannot live-migrate replicated VM to node '${target}' - not a replication target. Use 'force' to override.`,
      );
    }
    const storageMap = parseStorageMap(call, targetstorage, target, "images");
    if (!targetstorage || targetstorage === "1")
      for (const id of storagesUsed(guest)) storagesOf(cluster).enabled(id, target);

    const migration = {
      target,
      storageMap,
      bwlimit,
      withLocalDisks: Boolean(params["with-local-disks"]),
      force: Boolean(params.force),
    };
    return (
      handOverToHa(call, guest, { action: "migrate", target }) ??
      call.task("qmigrate", guest.vmid, (task) => migrateVm({ cluster, guest, task }, migration))
    );
  }),
];
