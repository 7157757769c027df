import { ApiError, isForbidden, lackedQuorum, parseUpid, type Pve, PveError, type TaskResult, url } from "../../pve";
import { storageOf } from "../shared/volumes";
import type { Guest } from "./guest";

/*
 * When a lock is busy, some of PVE's tasks leave volumes that no guest names. Only what the log of our own task
 * proves to be such a volume is erased here: its name cannot have gone to anybody else, as it is still taken.
 */

const BUSY = /got timeout|got lock request timeout|no quorum/;

async function erase(pve: Pve, node: string, volumes: readonly string[]): Promise<void> {
  for (const volume of volumes) {
    const path = url`/nodes/${node}/storage/${storageOf(volume) ?? ""}/content/${volume}`;
    try {
      await pve.task("DELETE", path, {}, { label: `erasing ${volume}, which PVE left behind` });
    } catch (error) {
      if (!(error instanceof PveError)) throw error;
      pve.warn(`PVE left ${volume} behind. Erase it on ${node} with "pvesm free ${volume}".\n${error.message}`);
    }
  }
}

/** A VM's create that cannot join its pool removes the config, and forgets the disks. */
export async function eraseAfterCreate(pve: Pve, node: string, upid: string): Promise<void> {
  await erase(pve, node, await madeBy(pve, upid));
}

/** A VM's update that loses quorum has allocated its disks, and cannot write them into the config. */
export async function eraseAfterLostQuorum(guest: Guest): Promise<void> {
  const upid = guest.state.unrecordedTask;
  if (upid === undefined) return;
  // By a later run, the log may have been rotated away.
  const made = await madeBy(guest.pve, upid).catch((error: unknown) =>
    error instanceof ApiError && error.status === 500 ? [] : Promise.reject(error as Error),
  );
  await eraseUnnamed(guest, parseUpid(upid)?.node ?? guest.node, made);
  guest.remember({ unrecordedTask: undefined });
}

/**
 * A container's write has no task, and so no log. What it allocated before it lost quorum shows only as a difference
 * in the storages' lists, which is proof enough only within the same operation.
 */
export async function allocateForContainer(
  guest: Guest,
  storages: readonly string[],
  write: () => Promise<unknown>,
): Promise<void> {
  const { pve, node, vmid } = guest;
  const listOn = (storage: string) =>
    pve.get<{ volid: string }[]>(url`/nodes/${node}/storage/${storage}/content`, { vmid }).catch((error: unknown) => {
      if (isForbidden(error)) return [];
      throw error;
    });
  const list = async () => (await Promise.all([...new Set(storages)].map(listOn))).flat().map(({ volid }) => volid);
  const before = await list();
  await write().catch(async (error: unknown) => {
    if (!lackedQuorum(error)) throw error;
    const after = await list().catch((outage: unknown) => {
      pve.warn(
        `PVE may have left a blank volume. Once there is quorum, "pct rescan --vmid ${vmid}" on ${node} lists it as unused.`,
      );
      throw outage;
    });
    await eraseUnnamed(
      guest,
      node,
      after.filter((volume) => !before.includes(volume)),
    );
    throw error;
  });
}

async function eraseUnnamed({ pve, path }: Guest, node: string, volumes: readonly string[]): Promise<void> {
  const config = volumes.length > 0 ? JSON.stringify(await pve.get(`${path}/pending`)) : "";
  await erase(
    pve,
    node,
    volumes.filter((volume) => !config.includes(volume)),
  );
}

async function madeBy(pve: Pve, upid: string): Promise<string[]> {
  const log = await pve.taskLog(upid);
  return log.flatMap((line) => /^\w+: successfully created disk '([^',]+)/.exec(line)?.[1] ?? []);
}

/** A VM's destroy only warns of a disk that it could not free. */
export function eraseAfterDestroy(pve: Pve, node: string, { warnings }: TaskResult): Promise<void> {
  const busy = warnings.filter((line) => BUSY.test(line));
  const kept = busy.flatMap((line) => /^Could not remove disk '([^']+)'/.exec(line)?.[1] ?? []);
  return erase(pve, node, kept);
}

/** A move that could not free its source ends "OK" all the same. */
export async function eraseAfterMove(pve: Pve, node: string, { upid }: TaskResult, source: string): Promise<void> {
  const log = upid === undefined ? [] : await pve.taskLog(upid);
  if (log.some((line) => BUSY.test(line))) await erase(pve, node, [source]);
}
