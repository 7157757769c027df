import type { Step } from "./engine";
import { dependenciesOf, isForeign, isOurs, label, OUR_URNS } from "./state";

export interface Scope {
  /** For `--target`. The engine leaves every other resource as state has it. */
  targets: string[];
  /** The other providers' resources, each with what the real run would do to it. */
  leftAlone: { resource: string; op: string }[];
  /** The URNs of those that the program no longer has. */
  deleted: Set<string>;
  /** Ours that cannot be rehearsed, as they need an output that only the real run can make. */
  notRehearsed: { resource: string; needs: string }[];
}

/** Divides the steps of a full preview. */
export function scopeOf(steps: readonly Step[]): Scope {
  const foreign = new Map<string, string>();
  const components = new Set<string>();
  const ours = new Set<string>();
  /** By URN, the new resource of another provider that it waits for. */
  const waiting = new Map<string, string>();
  for (const { op, urn, type, old, new: next } of steps) {
    const resource = next ?? old;
    if (!resource || op === "refresh") continue;
    const awaited =
      next &&
      dependenciesOf(next)
        .map((other) => waiting.get(other))
        .find(Boolean);
    if (isForeign(resource)) {
      foreign.set(urn, op.includes("replace") ? "replace" : op);
      if (op === "create" || op === "import") waiting.set(urn, urn);
    } else if (awaited) waiting.set(urn, awaited);
    else if (isOurs(type) || type === "pulumi:providers:proxmox") ours.add(urn);
    else if (!resource.custom) components.add(urn);
  }

  const blocked = [...waiting].filter(([urn]) => steps.some((step) => step.urn === urn && isOurs(step.type)));
  return {
    // Patterns also take in what the program makes inside an `apply`, which no preview shows.
    targets: [...components, ...(blocked.length > 0 ? ours : OUR_URNS)],
    leftAlone: [...foreign].map(([urn, op]) => ({ resource: label(urn), op })),
    deleted: new Set([...foreign].flatMap(([urn, op]) => (op === "delete" ? [urn] : []))),
    notRehearsed: blocked.map(([urn, needed]) => ({ resource: label(urn), needs: label(needed) })),
  };
}
