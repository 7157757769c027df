import { type Config, isOption, isVirtual } from "../fields";
import type { Change } from "../plan";
import type { Param } from "../pve";

/** Changes as PVE's routes take them. Identifiers and virtual keys are left out. */
export interface Parameters {
  readonly set: Readonly<Record<string, Param>>;
  readonly unset: readonly string[];
  /** `set`, with `unset` as PVE's `delete` parameter. */
  readonly params: Readonly<Record<string, Param | undefined>>;
}

export function parametersOf(changes: readonly Change[], startingValues: Config = {}): Parameters {
  const set: Record<string, Param> = Object.fromEntries(
    Object.entries(startingValues).filter(([key]) => !isVirtual(key)),
  );
  const unset: string[] = [];
  for (const { key, after, edits } of changes) {
    const spot = edits[0]?.spot;
    const leaf = spot && isOption(spot) && spot.part === undefined ? spot.node : undefined;
    if (isVirtual(key) || leaf?.role === "identifier") continue;
    if (after !== undefined) set[key] = leaf?.type.repeated ? (JSON.parse(after) as string[]) : after;
    else if (key in startingValues) delete set[key];
    else if (leaf?.options.unsetWith !== undefined) set[key] = leaf.options.unsetWith;
    else unset.push(key);
  }
  return { set, unset, params: { ...set, delete: unset.join(",") || undefined } };
}
