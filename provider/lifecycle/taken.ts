import type { Context } from "./kind";
import { nameIn } from "./run";

type Voice = Record<"refuse" | "warn", (path: [], message: string) => void>;

/**
 * What becomes of an object that is in the way of a create.
 *
 * - `stays`: nothing in this run can remove it first, so the create will fail.
 * - `replaced`: it is this very resource's. The engine hides `--replace` and a taint from a provider.
 * - `unknown`: it may go with a resource that is replaced or updated, or the stack's state does not tell.
 */
export type Fate = "stays" | "replaced" | "unknown";

/** Beside its outputs, each step that a preview has shown is planned under one of these, for all providers to see. */
export const STEPS = { create: "step:create", update: "step:update" } as const;

export async function fateOf({ run, urn = "", stackState, planned }: Context, id: string): Promise<Fate> {
  const stored = await stackState?.();
  if (!stored) return "unknown";
  if (stored.some((resource) => resource.urn === urn && resource.id === id)) return "replaced";
  const urnsIn = (step: string): Set<unknown> => new Set(planned(step).map((noted) => noted.urn));
  const [created, updated] = [urnsIn(STEPS.create), urnsIn(STEPS.update)];
  const mayGoFirst = stored.some(
    (resource) =>
      run.isMadeAnew(resource.urn) ||
      created.has(resource.urn) ||
      (updated.has(resource.urn) && run.mayEndWith(urn, resource.id)) ||
      // One that the run has not shown yet may be this resource under its former name, or be replaced later.
      (resource.id === id && !run.isChecked(resource.urn)),
  );
  return mayGoFirst || run.hasReplacement ? "unknown" : "stays";
}

/** The engine does not show a provider this option either. */
export const needsDeleteFirst = (what: string): string =>
  `The replacement keeps ${what}. Set the resource option deleteBeforeReplace: true, if you have not.`;

/** Tells in a preview that the object with this id is in the way. */
export async function reportTaken(
  context: Context,
  { refuse, warn }: Voice,
  id: string,
  message: string,
): Promise<void> {
  const fate = await fateOf(context, id);
  if (fate === "stays") refuse([], message);
  else warn([], fate === "replaced" ? needsDeleteFirst(`the id "${id}"`) : message);
}

const CLAIMS = Symbol("the URN of the new resource that declares each id");

/** Of two new resources with one id, the second would find it taken. */
export function refuseSecondClaim({ pve, urn = "" }: Context, { refuse }: Voice, token: string, id: string): void {
  const claims = pve.perCluster(CLAIMS, () => new Map<string, string>());
  const first = claims.get(`${token} ${id}`) ?? urn;
  claims.set(`${token} ${id}`, first);
  if (first !== urn)
    refuse([], `"${id}" is declared by the resource "${nameIn(first)}" too. Keep one of the two, or name them apart.`);
}
