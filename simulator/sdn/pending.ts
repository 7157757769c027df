import type { Section, Sections } from "../core";
import type { Sdn, StagedKind } from "./store";

type PendingSection = Section & { state?: "new" | "changed" | "deleted" };

const ALWAYS_SHOWN = ["type", "vnet"];

function compare(idName: string, running: Section | undefined, staged: Section | undefined): PendingSection {
  const shown: PendingSection = { ...running };
  if (!staged) return Object.assign(shown, { state: "deleted" as const, pending: {} });
  const pending: Section = {};
  for (const key of new Set([...Object.keys(running ?? {}), ...Object.keys(staged)])) {
    if (key === idName || ALWAYS_SHOWN.includes(key)) shown[key] = staged[key];
    else if (String(staged[key]) !== String(running?.[key])) pending[key] = staged[key] ?? "deleted";
  }
  if (running && Object.keys(pending).length === 0) return shown;
  return Object.assign(shown, { pending, state: running ? ("changed" as const) : ("new" as const) });
}

/** The applied objects, each with its `state` and `pending` values where the staged one differs. */
export function pendingView({ running, staged }: Sdn, kind: StagedKind, idName = ""): Sections {
  const ids = new Set([...running[kind].keys(), ...staged[kind].keys()]);
  return new Map([...ids].map((id) => [id, compare(idName, running[kind].get(id), staged[kind].get(id))]));
}

/** As in PVE, fabrics are overlooked. */
export function hasPendingChanges(sdn: Sdn): boolean {
  const kinds = ["zones", "vnets", "subnets", "controllers"] as const;
  return kinds.some((kind) => [...pendingView(sdn, kind).values()].some(({ state }) => state));
}
