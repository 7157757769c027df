export type * from "./definition";
export type { IdFormat } from "./identity";
export * from "./kind";
export { type Ledger, UNFINISHED, emptyLedger, owe, settle } from "./ledger";
export { lookupsOf, namesOf, reported } from "./lookups";
export { type Parameters, parametersOf } from "./params";
export { PlainKind, resource } from "./plain";
export { modelSettings } from "./program";
export { type Catalogue, Provider } from "./provider";
