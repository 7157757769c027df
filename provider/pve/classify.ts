import { ApiError, NodeOfflineError, TaskError } from "./errors";
import { parseUpid } from "./upid";

const GUEST_FLOCK = /can't lock file '[^']*\/(?:lock|pve-config)-(\d+)\.(?:conf|lock)' - got timeout/;
const ANY_LOCK_TIMEOUT = /can't lock file '[^']*' - got timeout|got lock request timeout/;
const ID_HELD =
  /(VM|CT) \d+ already exists|config file already exists|atomic file '[^']*\/\d+\.conf' failed: File exists/;

/** All that PVE said about a failure, whether it refused the request or the task failed. Empty for other errors. */
export function reasonOf(error: unknown): string {
  if (error instanceof ApiError) return [error.reason, ...Object.values(error.errors)].join("\n");
  return error instanceof TaskError ? error.exitStatus : "";
}

export function isDigestMismatch(error: unknown): boolean {
  return /checksum mismatch \(file change|detected modified configuration/.test(reasonOf(error));
}

/** The node is offline, or its API does not answer. */
export function isNodeDown(error: unknown): boolean {
  return error instanceof NodeOfflineError || (error instanceof ApiError && error.status === 595);
}

/** The node that did the work had no quorum. Without it `/etc/pve` is read-only. */
export function lackedQuorum(error: unknown): boolean {
  return /no quorum|unable to open file '\/etc\/pve\/.*Permission denied/.test(reasonOf(error));
}

export function isForbidden(error: unknown): boolean {
  return (error instanceof ApiError && error.status === 403) || /Permission check failed/.test(reasonOf(error));
}

/** Some lock could not be had in time. The lock of a new VMID is not among them: see `isVmIdTaken`. */
export function isLockTimeout(error: unknown): boolean {
  return ANY_LOCK_TIMEOUT.test(reasonOf(error)) && !isVmIdTaken(error);
}

/** A lock timed out or quorum was lost, perhaps midway. It may pass, but look at what was done before trying again. */
export function isBusy(error: unknown): boolean {
  return isLockTimeout(error) || lackedQuorum(error);
}

/** The guest's config has a `lock` key, as it has during a backup or a clone. */
export function isGuestLocked(error: unknown): boolean {
  return /\b(VM|CT)( \d+)? is locked \(/.test(reasonOf(error));
}

/** The lock of the guest itself timed out, which PVE takes before it does anything. */
export function isGuestLockTimeout(error: unknown): boolean {
  return GUEST_FLOCK.test(reasonOf(error)) && !isVmIdTaken(error);
}

/** A create or a clone lost its id to another guest, which must be left alone. */
export function isVmIdTaken(error: unknown): boolean {
  const reason = reasonOf(error);
  const lockedId = GUEST_FLOCK.exec(reason)?.[1];
  return ID_HELD.test(reason) || (lockedId !== undefined && isNewId(error, lockedId));
}

function isNewId(error: unknown, vmid: string): boolean {
  if (error instanceof TaskError) {
    const { type = "", id } = parseUpid(error.upid) ?? {};
    return /^(qm|vz)clone$/.test(type) ? id !== vmid : /^(qm|vz)(create|restore)$/.test(type) && id === vmid;
  }
  if (!(error instanceof ApiError)) return false;
  const { path, params } = error.request;
  return String(/\/(qemu|lxc)$/.test(path) ? params?.vmid : params?.newid) === vmid;
}
