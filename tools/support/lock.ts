import { mkdirSync, readlinkSync, rmSync, symlinkSync } from "node:fs";
import { dirname } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { signalProcess } from "./process";

/** Runs `work` while no other process does. The lock is a symbolic link to its holder's pid, made in one step. */
export async function withLock<T>(path: string, work: () => Promise<T>, onWait?: () => void): Promise<T> {
  mkdirSync(dirname(path), { recursive: true });
  for (let waited = false; !acquire(path); waited = true) {
    if (!waited) onWait?.();
    await sleep(100);
  }
  try {
    return await work();
  } finally {
    rmSync(path, { force: true });
  }
}

function acquire(path: string): boolean {
  try {
    symlinkSync(String(process.pid), path);
    return true;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "EEXIST") throw error;
  }
  // One waiter at a time may break a dead holder's lock, or a second would break the first one's new lock.
  if (isAbandoned(path) && acquire(`${path}.break`)) {
    if (isAbandoned(path)) rmSync(path, { force: true });
    rmSync(`${path}.break`);
  }
  return false;
}

function isAbandoned(path: string): boolean {
  try {
    return !signalProcess(Number(readlinkSync(path)), 0);
  } catch {
    return false;
  }
}
