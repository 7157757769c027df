import { type Fields, type Tree, flag, setting, validate } from "../fields";
import { Refusal } from "./findings";
import type { Context, Listed, ResourceKind } from "./kind";

const builtIn = setting(flag, "Include what PVE has by itself, such as its roles.");

/** What a listing of the kind may be narrowed by. None if the kind cannot be listed. */
export const listFields = (kind: ResourceKind): Fields | undefined =>
  kind.list && kind.importId ? (kind.listFilters ?? { builtIn }) : undefined;

/** A kind's objects, in the order that people count in. `pulumi do` and `discover` both list with this. */
export async function listed(context: Context, kind: ResourceKind, filters: Tree = {}): Promise<Listed[]> {
  const items = (await kind.list?.(context, filters)) ?? [];
  return items.toSorted((a, b) => a.id.localeCompare(b.id, "en", { numeric: true }));
}

export async function listMatching(context: Context, kind: ResourceKind, query: Tree): Promise<Listed[]> {
  const fields = listFields(kind);
  if (!fields) throw new Error(`PVE keeps no list of ${kind.token}.`);
  const problems = validate(fields, query);
  if (problems.length > 0) throw new Refusal(problems);
  return (await listed(context, kind, query)).filter((item) => query.builtIn === true || !item.builtIn);
}
