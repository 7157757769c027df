/*
 * The one driver of every resource: check, diff, preview, refresh, import and partial failure. It knows fields, plans
 * and the client, and no kind of resource: a kind reaches it as a `ResourceKind`.
 */
export type * from "./definition";
export { IF_RENAMED, describeFinding } from "./findings";
export type { IdFormat } from "./identity";
export * from "./kind";
export { type Ledger, UNFINISHED, emptyLedger, owe, settle } from "./ledger";
export { listed, listFields } from "./list";
export { lookupsOf, namesOf, reported } from "./lookups";
export { type Parameters, parametersOf } from "./params";
export { PlainKind, resource } from "./plain";
export { modelSettings } from "./program";
export { type Holder, Run, type Stored, nameIn } from "./run";
export { fateOf, needsDeleteFirst, reportTaken } from "./taken";
export { type Catalogue, Provider } from "./provider";
export { ofOtherProviders } from "./planned";
