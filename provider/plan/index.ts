export * from "./baseline";
export type { Cause, Change, Edit } from "./draft";
export * from "./plan";
