import type { Profile } from "../../../simulator";

// Medians of the successful exchanges of tests/recordings that overlap no other, in milliseconds.
const REQUEST_MS = { read: 12, write: 39 };
/** A task's time counts from its request. */
export const TASK_MS = {
  linkedClone: 785,
  // Chosen, as the recorded disks were almost empty: 2 GB at 400 MB/s.
  fullClone: 5000,
  start: 2260,
  stop: 105,
  destroy: 277,
};

const work = (taskMs: number): number => taskMs - REQUEST_MS.write;

export const recordedPace: Profile = {
  roundTripMs: 1,
  readMs: REQUEST_MS.read,
  writeMs: REQUEST_MS.write,
  scale: 0,
  durations: {
    "link-disk": work(TASK_MS.linkedClone),
    "copy-disk": work(TASK_MS.fullClone),
    qmstart: work(TASK_MS.start),
    qmstop: work(TASK_MS.stop),
    qmdestroy: work(TASK_MS.destroy),
  },
};

/** For set-up, and for where only the provider's own work is of interest. */
export const instantPace: Profile = { roundTripMs: 0, readMs: 0, writeMs: 0, scale: 0, durations: {} };
