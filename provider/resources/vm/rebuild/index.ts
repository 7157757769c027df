/*
 * Rebuilding a VM in place. A stopped helper VM, the donor, gets the new disks from PVE's own clone or import and hands
 * them over while the VM still runs. One write then swaps disks and options. The old disks stay until the new system
 * has come up, and the donor's notes hold the way back, so that any machine can undo what a killed run left.
 */
export { JOURNAL, readJournal } from "./journal";
export { discardDonors } from "./donor";
export { reviewRebuild } from "./review";
export { acceptRebuild, finishRebuild, prepareRebuild, swapDisks, undoInterrupted } from "./steps";
