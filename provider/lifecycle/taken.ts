import type { Context } from "./kind";
import { nameIn } from "./run";

type Voice = Record<"refuse" | "warn", (path: [], message: string) => void>;

/**
 * What becomes of an object that is in the way of a create.
 *
 * - `stays`: nothing in this run can remove it first, so the create will fail.
 * - `replaced`: it is this very resource's. The engine hides `--replace` and a taint from a provider.
 * - `unknown`: it may go with another resource that is replaced, or the stack's state cannot be read.
 */
export type Fate = "stays" | "replaced" | "unknown";

export async function fateOf({ run, urn, stackState }: Context, id: string): Promise<Fate> {
  const stored = await stackState?.();
  if (!stored) return "unknown";
  if (stored.some((resource) => resource.urn === urn && resource.id === id)) return "replaced";
  // One that the run has not shown yet may be this resource under its former name, or be replaced later.
  const mayGoFirst = stored.some(
    (resource) => run.isMadeAnew(resource.urn) || (resource.id === id && !run.isChecked(resource.urn)),
  );
  return mayGoFirst || run.hasReplacement ? "unknown" : "stays";
}

/** The engine does not show a provider this option either. */
export const needsDeleteFirst = (what: string): string =>
  `The replacement keeps ${what}, so it needs the resource option deleteBeforeReplace: true.`;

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
