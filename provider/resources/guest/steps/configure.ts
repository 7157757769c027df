import type { Change, Plan } from "../../../plan";
import { type GuestFields, NODE, POOL, STARTED, VMID } from "../fields";
import type { Guest } from "../guest";
import type { Step } from "../step";

/** These have steps of their own. */
const NOT_OPTIONS = new Set([VMID, NODE, POOL, STARTED, "template"]);

/** Writes the options that differ, and a new guest's real name. `write` makes as many of the changes as it can. */
export const configure =
  <F extends GuestFields>(write: (guest: Guest<F>, changes: readonly Change[], plan: Plan) => Promise<void>): Step<F> =>
  ({ model: { nameKey }, plan, live, state: { name, temporaryName } }) => {
    const changes = plan.changes.filter(({ key }) => !NOT_OPTIONS.has(key));
    const isUnnamed =
      temporaryName !== undefined && live[nameKey] === temporaryName && !changes.some(({ key }) => key === nameKey);
    if (isUnnamed) changes.push({ key: nameKey, before: temporaryName, after: name, edits: [] });
    return changes.length > 0 ? [{ writes: changes, run: (guest) => write(guest, changes, plan) }] : [];
  };
