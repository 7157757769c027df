import { type Cluster, errorText, failure, printSize, splitList } from "../core";
import { normaliseTags } from "../guests/datacenter";
import { addUnused, type Guest, tidyPending } from "../guests/guest";
import { checkProtection } from "../guests/store";
import { isUnusedKey } from "../guests/kind";
import { storagesOf, volumesOf } from "../storage";
import {
  allocated,
  isMountKey,
  mountsOf,
  mountType,
  newVolumeIn,
  parseMount,
  printMount,
  storageOf,
  volumeUses,
} from "./mounts";
import { checkBridges, completeNic, isNicKey } from "./nics";

export interface Request {
  set: Readonly<Record<string, string>>;
  remove?: readonly string[];
  revert?: readonly string[];
}

const LIVE =
  /^(description|onboot|startup|protection|hostname|hookscript|cores|tags|lock|memory|swap|cpulimit|cpuunits)$/;

/** Queues the changes and applies those that can be applied now. Returns what went wrong, by key. */
export async function changeConfig(cluster: Cluster, guest: Guest, request: Request): Promise<Record<string, string>> {
  const { set, remove = [], revert = [] } = request;
  for (const key of revert) {
    delete guest.pending[key];
    guest.pendingDelete.delete(key);
  }
  for (const key of remove) queueRemoval(guest, key);
  for (const key of Object.keys(set).sort()) {
    guest.pending[key] = checkedValue(cluster, guest, key, set[key] ?? "");
    guest.pendingDelete.delete(key);
  }
  tidyPending(guest);
  const touched = new Set([...remove, ...Object.keys(set)]);
  return applyPending(
    cluster,
    guest,
    (key) => touched.has(key) && (!guest.process || isHotPluggable(cluster, guest, key)),
  );
}

function isHotPluggable({ pve }: Cluster, { config, pendingDelete }: Guest, key: string): boolean {
  if (LIVE.test(key)) return true;
  if (pendingDelete.has(key)) return /^(unused\d+|net\d)$/.test(key);
  const pluggable = pve >= 9 ? /^(mp|dev)\d+$/ : /^mp\d+$/;
  return isNicKey(key) || (pluggable.test(key) && config[key] === undefined);
}

function queueRemoval(guest: Guest, key: string): void {
  if (guest.config[key] === undefined && guest.pending[key] === undefined) return;
  if (/^(memory|rootfs|ostype)$/.test(key)) throw failure(`unable to delete required option '${key}'`);
  if (key === "unprivileged") throw failure(`unable to delete read-only option: '${key}'`);
  if (isMountKey(key) || isUnusedKey(key)) checkProtection(guest, `can't remove CT ${guest.vmid} drive '${key}'`);
  // As in PVE, a value that is pending stays so, and is applied after the removal.
  guest.pendingDelete.set(key, { force: false });
}

function checkedValue(cluster: Cluster, guest: Guest, key: string, value: string): string {
  if (key === "unprivileged") throw failure(`unable to modify read-only option: '${key}'`);
  if (key === "nameserver" || key === "searchdomain") return splitList(value).join(" ");
  if (key === "tags") return normaliseTags(cluster, value) || " ";
  if (key === "description") return value && `${value.replace(/\n+$/, "")}\n`;
  if (key === "cpuunits") return String(Math.min(Math.max(Number(value), 1), 10_000));
  if (key === "hookscript" && !volumesOf(cluster).find(guest.node, value)) {
    throw failure(`script '${value}' does not exist`);
  }
  if (isMountKey(key)) {
    checkProtection(guest, `can't update CT ${guest.vmid} drive '${key}'`);
    const mount = parseMount(key, value);
    if (mountType(mount) === "volume" && !storagesOf(cluster).get(storageOf(mount)).holds("rootdir")) {
      throw failure(`storage '${storageOf(mount)}' does not allow content type 'rootdir' (Container)`);
    }
  }
  return value;
}

export async function applyPending(
  cluster: Cluster,
  guest: Guest,
  selected: (key: string) => boolean = () => true,
): Promise<Record<string, string>> {
  const errors: Record<string, string> = {};
  const keys = [...[...guest.pendingDelete.keys()].sort(), ...Object.keys(guest.pending).sort()];
  for (const key of keys.filter(selected)) {
    try {
      const value = guest.pendingDelete.has(key) ? undefined : guest.pending[key];
      await (value === undefined ? applyRemoval(cluster, guest, key) : applyValue(cluster, guest, key, value));
      if (!guest.pendingDelete.delete(key)) delete guest.pending[key];
    } catch (error) {
      cluster.reportIfBug(error);
      const prefix = guest.process ? `unable to hotplug ${key}:` : `unable to apply pending change ${key} :`;
      errors[key] = `${prefix} ${errorText(error)}\n`;
    }
  }
  const mounted = mountsOf(guest.config).map(([, { volume }]) => volume);
  for (const [key, volid] of Object.entries(guest.config)) {
    if (isUnusedKey(key) && mounted.includes(volid)) delete guest.config[key];
  }
  return errors;
}

async function applyRemoval(cluster: Cluster, guest: Guest, key: string): Promise<void> {
  const value = guest.config[key] ?? "";
  if (isMountKey(key)) detach(guest, key);
  if (isUnusedKey(key) && volumesOf(cluster).parse(value).owner === guest.vmid) {
    const inUse = volumeUses(guest.config).some((use) => use.volid === value && use.key !== key);
    if (!inUse) await volumesOf(cluster).free(guest.node, value);
  }
  delete guest.config[key];
}

async function applyValue(cluster: Cluster, guest: Guest, key: string, value: string): Promise<void> {
  if (isNicKey(key)) {
    if (guest.process) checkBridges(cluster, guest.node, { [key]: value });
    guest.config[key] = completeNic(cluster, value);
  } else if (/^mp\d+$/.test(key)) {
    let mount = parseMount(key, value);
    if (newVolumeIn(mount)) mount = await allocated(cluster, guest, mount);
    else if (mountType(mount) === "volume") {
      // A running container mounts it at once.
      const volume = volumesOf(cluster)[guest.process ? "get" : "find"](guest.node, mount.volume);
      if (volume) mount.size = printSize(volume.size);
    }
    detach(guest, key);
    guest.config[key] = printMount(key, mount);
  } else if (value === "") {
    delete guest.config[key];
  } else {
    guest.config[key] = value;
  }
}

/** Unlike a VM, a container lists a detached volume as unused whoever owns it. */
function detach({ config }: Guest, key: string): void {
  const mount = config[key] === undefined ? undefined : parseMount(key, config[key]);
  if (mount && mountType(mount) === "volume") addUnused(config, mount.volume);
}
