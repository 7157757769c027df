/* The steps that every type of guest takes. A step reads its situation alone; only an action's `run` talks to PVE. */
export { waitForBackup } from "./backup";
export { bake } from "./bake";
export { configure } from "./configure";
export { eraseDisks } from "./erase-disks";
export { requireFirewall } from "./firewall";
export { eraseOrphans } from "./erase-orphans";
export { isMigrating, migrate } from "./migrate";
export { moveDisksHome } from "./move-disks";
export { joinPool } from "./pool";
export { afterStart, provision } from "./provision";
export { recordIntent } from "./record-intent";
export { newRevision, recordSource } from "./record-source";
export { restart } from "./restart";
export { start } from "./start";
export { stop, takeDown } from "./stop";
export { makeTemplate } from "./template";
export { awaitGuest, wait } from "./wait";
