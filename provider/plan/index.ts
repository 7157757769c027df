/* Baseline, declared and live in; changes out. It uses `fields/` alone, does no I/O, and knows no kind of resource. */
export * from "./baseline";
export type { Cause, Change, Edit } from "./draft";
export * from "./plan";
