/*
 * The guest engine, which VMs and containers share. A `GuestModel` describes one type of guest and lists its steps.
 * Steps are pure: each turns a situation into actions, which `converge.ts` shows in the preview and runs in the update.
 * Other folders use the engine through this file alone. It knows none of them but `shared/`, `storage/` and `inside/`.
 */
export type { Card, ReportedInterface } from "./addresses";
export { noteCreating } from "./create/notes";
export { checkPresent } from "./checks/files";
export { possibleNodes, reportAtStart, startsAnew, willRun } from "./checks/place";
export { type Source, findSource, runningSourceWarning } from "./create/source";
export { announceReturn, describeVolume, erasureOf, formerDrive, unusedSlots, withSize } from "./drives";
export * from "./fields";
export { hotplug, hotplugFeatures, restartPaths } from "./goal";
export type { Guest } from "./guest";
export { isListedUnderHa, switchByHaState } from "./ha";
export { runAfterStart } from "./hooks";
export { guestPath, guestsOn, listGuests, pathOfConfig, snapshotConfigs, snapshotsOf } from "./listing";
export { guestLookups } from "./lookups";
export type * from "./model";
export { type Disk, type Mobility, type Tie } from "./moves/mobility";
export { eraseAfterDestroy, eraseAfterMove } from "./orphaned-volumes";
export { guestAsOwner } from "./owner";
export { currentOf, pendingKeys } from "./pending";
export { pollRunning } from "./poll-running";
export { powerOn, shutDown } from "./power";
export { type PlannedGuest, type Prospect, isCopy, objectionTo, plannedGuests } from "./prospect";
export { REVISION } from "./provision-fields";
export { donorPrefix } from "./reboot-group";
export { guestResource } from "./resource";
export { rebuildCauses, sourcesIn } from "./sources";
export { authorizedKeys, keysIn } from "./ssh-keys";
export { type DoomedVolume, type GuestState, stateIn } from "./state";
export type * from "./step";
export * from "./steps";
export { tagOverlay } from "./tags";
export { type Use, describeUses, giveUp } from "./volume-users";
