import { addGuestToPool } from "../access/membership";
import {
  allOf,
  type Call,
  either,
  errorText,
  failure,
  flag,
  formats,
  formatted,
  guestCloned,
  needs,
  required,
  route,
  type Task,
  text,
  type Validated,
} from "../core";
import { type Config, type Guest, isTemplate } from "../guests/guest";
import { checkBridgeUse, checkPoolExists } from "../guests/permissions";
import { vmidParam } from "../guests/resources";
import { checkLock, claimGuest, removeGuest, withGuest } from "../guests/store";
import { storagesOf, volumesOf } from "../storage";
import { addressOf } from "./config";
import { formatOn, isMountKey, type Mount, mountsOf, mountType, printMount, storageOf } from "./mounts";
import { completeNic, isNicKey, parseNic } from "./nics";
import { bandwidthLimit } from "./options";

const params = {
  newid: required(vmidParam),
  hostname: formatted(formats.dnsName),
  description: text(),
  pool: formatted(formats.poolId),
  snapname: formatted(formats.configId, { maxLength: 40 }),
  storage: formatted(formats.storageId),
  full: flag(),
  target: formatted(formats.nodeName),
  bwlimit: bandwidthLimit,
};

type CloneCall = Call<Validated<typeof params> & { vmid: number }>;

interface Cloning {
  source: Guest;
  clone: Guest;
  /** The source's config, or that of its snapshot. */
  config: Config;
  full: boolean;
  target?: string;
}

function checkMounts(call: CloneCall, { source, config, full, target }: Cloning): void {
  const { cluster, caller, params } = call;
  let shared = true;
  for (const [key, mount] of mountsOf(config).sort(([a], [b]) => (a < b ? -1 : 1))) {
    if (mountType(mount) !== "volume") throw failure(`unable to clone mountpoint '${key}' (type ${mountType(mount)})`);
    const storage = storagesOf(cluster).get(params.storage ?? storageOf(mount));
    shared &&= storage.shared;
    caller.require(`/storage/${storage.id}`, "Datastore.AllocateSpace");
    if (full && source.process && !params.snapname) {
      throw failure("Full clone of a running container is only possible from a snapshot");
    }
    // A linked clone on a directory would be qcow2, which a container cannot mount.
    if (!full && (storage.layout === "dir" || !volumesOf(cluster).supports(mount.volume, "clone", params.snapname))) {
      throw failure(`Linked clone feature for '${mount.volume}' is not available`);
    }
  }
  if (target && !shared) throw failure(`can't clone CT to node '${target}' (CT uses local storage)`);
}

function inheritedConfig(call: CloneCall, config: Config): Config {
  const { hostname, description } = call.params;
  const kept = Object.entries(config)
    .filter(([key]) => !isMountKey(key) && !/^(unused\d+|parent|snaptime|snapstate|template)$/.test(key))
    .map(([key, value]): [string, string] => {
      if (!isNicKey(key)) return [key, value];
      checkBridgeUse(call, parseNic(value));
      return [key, completeNic(call.cluster, value, { newMac: true })];
    });
  return {
    ...Object.fromEntries(kept),
    ...(hostname && { hostname }),
    ...(description && { description: `${description.replace(/\n+$/, "")}\n` }),
    lock: "create",
  };
}

async function cloneVolume(call: CloneCall, { clone, full }: Cloning, [key, mount]: [string, Mount], task: Task) {
  const { cluster, node, params } = call;
  const volumes = volumesOf(cluster);
  task.log(`create ${full ? "full clone of mountpoint" : "linked clone of mount point"} ${key} (${mount.volume})`);
  if (!full) return volumes.linkedClone(node, mount.volume, clone.vmid, params.snapname);
  const source = volumes.parse(mount.volume);
  if (params.snapname && source.format === "subvol" && source.storage.layout === "btrfs") {
    throw failure("cannot mount subvol snapshots for storage type 'btrfs'");
  }
  const storage = params.storage ?? storageOf(mount);
  const format = formatOn(cluster, storage, volumes.get(node, mount.volume).size);
  return volumes.copy(node, mount.volume, { storage, format, owner: clone.vmid, snapshot: params.snapname });
}

async function run(call: CloneCall, cloning: Cloning, task: Task): Promise<void> {
  const { cluster, node, params } = call;
  const { source, clone, config, full, target } = cloning;
  task.log(`creating a clone of container ${source.vmid} with ID ${clone.vmid}`);
  try {
    for (const [key, mount] of mountsOf(config)) {
      const { volid } = await cloneVolume(call, cloning, [key, mount], task);
      clone.config[key] = printMount(key, { ...mount, volume: volid });
      await task.spend(full ? "vzclone" : "vzclone-linked", full ? 2000 : 300);
    }
    if (params.pool) await addGuestToPool(cluster, clone.vmid, params.pool);
  } catch (error) {
    cluster.reportIfBug(error);
    for (const [, { volume }] of mountsOf(clone.config)) await volumesOf(cluster).free(node, volume);
    removeGuest(cluster, clone);
    throw failure(`clone failed: ${errorText(error)}`);
  } finally {
    delete source.config.lock;
  }
  await guestCloned.emit(cluster, { source: source.vmid, target: clone.vmid });
  delete clone.config.lock;
  clone.node = target ?? node;
}

function checkDestination({ cluster, node, params: { storage, pool } }: CloneCall, target?: string): void {
  checkPoolExists(cluster, pool);
  if (target) cluster.node(target);
  if (!storage) return;
  storagesOf(cluster).enabled(storage, node);
  if (target && !storagesOf(cluster).enabled(storage, target).shared) {
    throw failure(`can't clone to non-shared storage '${storage}'`);
  }
}

const allow = allOf(
  needs("/vms/{vmid}", "VM.Clone"),
  either(needs("/vms/{newid}", "VM.Allocate"), needs("/pool/{pool}", "VM.Allocate")),
);

export const cloneRoute = route("POST /nodes/{node}/lxc/{vmid}/clone", { params, allow }, async (call) => {
  const { cluster, node } = call;
  const { newid, snapname, storage } = call.params;
  const target = call.params.target === node ? undefined : call.params.target;
  checkDestination(call, target);

  // Even a template is locked, so only one clone of a container runs at a time.
  const source = await withGuest(cluster, addressOf(call), (guest) => {
    checkLock(guest);
    guest.config.lock = "disk";
    return guest;
  });
  let clone: Guest | undefined;
  try {
    clone = await claimGuest(cluster, { type: "lxc", node, vmid: newid });
    const full = call.params.full === undefined ? !isTemplate(source) : call.params.full === 1;
    if (storage && !full) throw failure("parameter 'storage' not allowed for linked clones");
    const config = snapname ? source.snapshots.get(snapname) : source.config;
    if (!config) throw failure(`snapshot '${snapname}' does not exist`);
    const cloning = { source, clone, config, full, target };
    checkMounts(call, cloning);
    clone.config = inheritedConfig(call, config);
    clone.rawLines = [...((snapname ? source.snapshotRawLines.get(snapname) : source.rawLines) ?? [])];
    return call.task("vzclone", source.vmid, (task) => run(call, cloning, task));
  } catch (error) {
    delete source.config.lock;
    if (clone) removeGuest(cluster, clone);
    throw error;
  }
});
