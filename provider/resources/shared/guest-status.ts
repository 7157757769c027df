/** The part of `status/current` that says whether a guest runs. */
export interface GuestStatus {
  status?: string;
  qmpstatus?: string;
}

/** To back up a stopped VM, PVE starts QEMU without booting it. The VM then reads as running, in the state `prelaunch`. */
export const isRunning = ({ status, qmpstatus }: GuestStatus): boolean =>
  status === "running" && qmpstatus !== "prelaunch";
