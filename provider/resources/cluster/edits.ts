import type { Parameters } from "../../lifecycle";
import type { Param } from "../../pve";

/** The parameters with more changes. Undefined changes nothing; an empty text or list unsets the key. */
export function withChanges({ set, unset }: Parameters, more: Readonly<Record<string, Param | undefined>>): Parameters {
  const stated = Object.entries(more).filter((entry): entry is [string, Param] => entry[1] !== undefined);
  const emptied = stated.filter(([, value]) => String(value) === "").map(([key]) => key);
  const kept = [...Object.entries(set), ...stated].filter(([key]) => !emptied.includes(key));
  const merged = { set: Object.fromEntries(kept), unset: [...unset, ...emptied] };
  return { ...merged, params: { ...merged.set, delete: merged.unset.join(",") || undefined } };
}
