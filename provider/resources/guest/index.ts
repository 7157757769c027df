/*
 * The guest engine, which VMs and containers share. A `GuestModel` describes one type of guest and lists its steps.
 * Steps are pure: each turns a situation into actions, which `converge.ts` shows in the preview and runs in the update.
 * Other folders use the engine through this file alone, and the engine knows none of them but `shared/` and `storage/`.
 */
export type { Card, ReportedInterface } from "./addresses";
export { noteCreating } from "./create/notes";
export { type Source, findSource } from "./create/source";
export { announceReturn, formerDrive, unusedSlots } from "./drives";
export * from "./fields";
export { hotplug, hotplugFeatures, restartPaths } from "./goal";
export type { Guest } from "./guest";
export { isListedUnderHa } from "./ha";
export { guestPath, pathOfConfig, snapshotConfigs, snapshotsOf } from "./listing";
export { guestLookups } from "./lookups";
export type * from "./model";
export { type Disk, type Mobility, type Tie } from "./moves/mobility";
export { eraseAfterMove } from "./orphaned-volumes";
export { guestAsOwner } from "./owner";
export { currentOf, pendingKeys } from "./pending";
export { guestResource } from "./resource";
export { authorizedKeys, keysIn } from "./ssh-keys";
export { type GuestState, stateIn } from "./state";
export type * from "./step";
export * from "./steps";
