/** The part of `status/current` that says whether a guest runs. */
export interface GuestStatus {
  status?: string;
  qmpstatus?: string;
  lock?: string;
}

/**
 * To back up a stopped VM, PVE starts QEMU without booting it. The VM then reads as running, in the state `prelaunch`.
 * So does one that was started with `freeze`, but that has no lock.
 */
export const isRunning = ({ status, qmpstatus, lock }: GuestStatus): boolean =>
  status === "running" && !(qmpstatus === "prelaunch" && lock === "backup");
