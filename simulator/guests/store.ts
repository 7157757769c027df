import { badParams, type Caller, type Cluster, defineState, failure, type LockOptions, rereadRawFile } from "../core";
import { copyState } from "../core/state-copy";
import { type Config, configPath, digestOf, emptyFile, type Guest, type GuestType, isSet, labelOf } from "./guest";
import { awaitFirstReport, lastReport } from "./reports";

/** Where a request looks for a guest. */
export interface GuestAddress {
  type: GuestType;
  node: string;
  vmid: number;
}

const store = defineState(() => ({ guests: new Map<number, Guest>(), lastPid: 5000 }));

export const allGuests = (cluster: Cluster): Guest[] =>
  [...store(cluster).guests.values()].sort((a, b) => a.vmid - b.vmid);

/** The guest with this id, of either type and on any node. */
export function findGuest(cluster: Cluster, vmid: number): Guest | undefined {
  const guest = store(cluster).guests.get(vmid);
  if (guest) lastReport(cluster, guest);
  return guest;
}

export function guestAt(cluster: Cluster, { type, node, vmid }: GuestAddress): Guest | undefined {
  const guest = findGuest(cluster, vmid);
  return guest?.type === type && guest.node === node ? guest : undefined;
}

/** As in PVE, a guest on another node or of the other type "does not exist". */
export function loadGuest(cluster: Cluster, address: GuestAddress): Guest {
  const guest = guestAt(cluster, address);
  if (guest) return guest;
  throw failure(`Configuration file '${configPath(address.type, address.node, address.vmid)}' does not exist`);
}

export function checkIdFree(cluster: Cluster, vmid: number): void {
  const holder = findGuest(cluster, vmid);
  if (holder) throw failure(`${labelOf(holder.type)} ${vmid} already exists on node '${holder.node}'`);
}

export function addGuest(cluster: Cluster, { type, node, vmid }: GuestAddress, config: Config): Guest {
  checkIdFree(cluster, vmid);
  const guest: Guest = { type, node, vmid, ...emptyFile(config) };
  store(cluster).guests.set(vmid, guest);
  awaitFirstReport(cluster, vmid);
  return guest;
}

/** Takes an id with `lock: create`. With `overwrite`, a guest that is already at the address is locked instead. */
export function claimGuest(cluster: Cluster, address: GuestAddress, overwrite = false): Promise<Guest> {
  const claim = (): Guest => {
    const existing = overwrite ? guestAt(cluster, address) : undefined;
    if (!existing) return addGuest(cluster, address, { lock: "create" });
    checkLock(existing);
    existing.config.lock = "create";
    return existing;
  };
  return lockGuest(cluster, address, claim, { timeoutMs: 5000 });
}

/** Removes the config file and nothing else. */
export function removeGuest(cluster: Cluster, guest: Guest): void {
  if (findGuest(cluster, guest.vmid) === guest) store(cluster).guests.delete(guest.vmid);
}

export function setRunning(cluster: Cluster, guest: Guest, running: boolean): void {
  lastReport(cluster, guest);
  guest.process = running ? { pid: ++store(cluster).lastPid, startedAt: cluster.clock.now() } : undefined;
}

export const flockPath = ({ type, vmid }: GuestAddress): string =>
  type === "qemu" ? `/var/lock/qemu-server/lock-${vmid}.conf` : `/run/lock/lxc/pve-config-${vmid}.lock`;

/** Works under the flock of a guest's config, which need not exist. */
export function lockGuest<T>(
  cluster: Cluster,
  address: GuestAddress,
  work: () => T | Promise<T>,
  options: LockOptions = {},
): Promise<T> {
  return cluster.locks.flock(address.node, flockPath(address), options, async () => {
    try {
      return await work();
    } finally {
      const guest = findGuest(cluster, address.vmid);
      if (guest) rereadRawFile([guest.config, guest.pending], ["description", "cipassword"]);
    }
  });
}

/** Takes the flock, then loads the guest. */
export function withGuest<T>(
  cluster: Cluster,
  { type, node, vmid }: GuestAddress,
  work: (guest: Guest) => T | Promise<T>,
): Promise<T> {
  const address = { type, node, vmid };
  return lockGuest(cluster, address, () => {
    const guest = loadGuest(cluster, address);
    return cluster.quorate ? work(guest) : withoutQuorum(cluster, guest, work);
  });
}

/** Without quorum the cluster file system is read-only. */
export function checkWritable(cluster: Cluster, { type, node, vmid }: GuestAddress): void {
  if (cluster.quorate) return;
  const file = `/etc/pve/${configPath(type, node, vmid)}.tmp.${store(cluster).lastPid}`;
  throw failure(`unable to open file '${file}' - Permission denied`);
}

/** What the work does to volumes stays done, but its config cannot be saved. */
async function withoutQuorum<T>(cluster: Cluster, guest: Guest, work: (guest: Guest) => T | Promise<T>): Promise<T> {
  const { config, pending, pendingDelete, snapshots, rawLines, snapshotRawLines } = guest;
  const saved = copyState({ config, pending, pendingDelete, snapshots, rawLines, snapshotRawLines });
  try {
    return await work(guest);
  } finally {
    if (!cluster.quorate && digestOf(guest) !== digestOf(saved)) checkWritable(cluster, Object.assign(guest, saved));
  }
}

export function checkLock({ type, config }: Guest): void {
  if (config.lock) throw failure(`${labelOf(type)} is locked (${config.lock})`);
}

/** Sets the `lock` option for the length of some work that does not hold the flock. */
export async function whileLocked<T>(
  cluster: Cluster,
  address: GuestAddress,
  lock: string,
  work: (guest: Guest) => Promise<T>,
): Promise<T> {
  const guest = await withGuest(cluster, address, (found) => {
    checkLock(found);
    found.config.lock = lock;
    return found;
  });
  try {
    return await work(guest);
  } finally {
    delete guest.config.lock;
  }
}

export function checkProtection({ config }: Guest, refusal: string): void {
  if (isSet(config.protection)) throw failure(`${refusal} - protection mode enabled`);
}

/** Refuses parameters such as `skiplock` to everyone but root. */
export function checkRootParams(caller: Caller, params: Readonly<Record<string, unknown>>, ...names: string[]): void {
  const used = names.find((name) => params[name]);
  if (used && !caller.isRoot) throw badParams({ [used]: "Only root may use this option." });
}
