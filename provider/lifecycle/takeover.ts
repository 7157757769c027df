import { isDeepStrictEqual } from "node:util";
import { type Fields, type Finding, type Path, type Values, decode, formatPath, isTree, valueAt } from "../fields";
import type { DiffResult, StateRequest } from "../plugin/protocol";
import { type WireObject, isSecret, unwrap } from "../plugin/values";
import { diff } from "./diff";
import { firstRead } from "./job";
import type { Context, ResourceKind } from "./kind";
import type { Ledger } from "./ledger";
import type { Planning } from "./program";

/*
 * An alias hands us a resource with the id, inputs and outputs that another provider stored. The engine keeps the id,
 * and only an update can swap the rest for ours. A replacement is never asked for: the other provider would delete.
 */

/** What the other provider stored. */
export type Former = Pick<StateRequest, "id" | "state" | "oldInputs">;

/** Shorter secrets are parts of too many ordinary values. */
const SHORTEST_PART = 4;

const BY_IMPORT = 'Move it by an import instead: see "pulumi-proxmox migrate --help".';

export const NO_REPLACEMENT =
  "Pulumi would replace this resource instead of taking it over, so it was left alone. " +
  "CLIs before 3.151 do that where either provider is an explicit one: upgrade yours. Otherwise, leave out replaceOnChanges for this run.";

/** The first ledger of such a resource, or undefined if its object is gone. */
export async function takeOver(
  context: Context,
  kind: ResourceKind,
  { id, state, oldInputs }: Former,
  inputs: Values<Fields> = {},
): Promise<Ledger | undefined> {
  if (kind.predecessor?.isId(id) === false)
    throw new Error(`The other provider knows it as "${id}", and an alias cannot change an id. ${BY_IMPORT}`);
  // What holds the id now may be of another kind, which a read takes for "gone" and an import refuses.
  if (!kind.predecessor) await kind.checkId(context, id);
  const ledger = await firstRead(context, kind, id);
  if (!ledger) return undefined;
  kind.predecessor?.recognise(ledger, { inputs: unwrap(oldInputs).values, outputs: unwrap(state).values });
  await kind.report?.(context, ledger, inputs);
  ledger.secret = pathsHolding(decode(kind.fields, ledger.live), [state, oldInputs].flatMap(secretTexts));
  return ledger;
}

/** Always a change, with whatever the program would alter beside the takeover itself. */
export async function diffTakeover(context: Context, planning: Planning, former: Former): Promise<DiffResult> {
  // The update reads again, and an error there does not end the whole preview.
  const ledger = await takeOver(context, planning.kind, former).catch(() => undefined);
  const details = ledger ? (await diff(context, planning, ledger, false)).details : {};
  const inPlace = Object.entries(details).map(([path, detail]) => [path, { ...detail, replace: false }] as const);
  return { changed: true, details: Object.fromEntries(inPlace) };
}

/** `ignoreChanges` makes the engine copy the other provider's inputs into ours, where they make no sense. */
export function withIgnoreAdvice(kind: ResourceKind, olds: WireObject, news: WireObject, refusal: Finding): Finding {
  const top = refusal.path.slice(0, 1);
  const [before, after] = [unwrap(olds).values, unwrap(news).values];
  const value = valueAt(after, top);
  const isCopied = top.length > 0 && value !== undefined && isDeepStrictEqual(value, valueAt(before, top));
  if (!isCopied || !kind.predecessor?.wrote(before)) return refusal;
  const advice = `This is the other provider's value: if ignoreChanges lists "${formatPath(top)}", take it off that list. What the program does not declare is left alone.`;
  return { ...refusal, message: `${refusal.message} ${advice}` };
}

/** A list counts as one value, as it is secret only as a whole. */
function leavesOf(value: unknown, path: Path = []): { path: Path; value: unknown }[] {
  if (!isTree(value)) return [{ path, value }];
  return Object.entries(value).flatMap(([key, item]) => leavesOf(item, [...path, key]));
}

function textsOf(value: unknown): string[] {
  if (typeof value === "object" && value !== null) return Object.values(value).flatMap(textsOf);
  return typeof value === "string" || typeof value === "number" ? [String(value).trim()].filter(Boolean) : [];
}

function secretTexts(wire: unknown): string[] {
  if (typeof wire !== "object" || wire === null) return [];
  return isSecret(wire) ? textsOf(unwrap({ wire }).values) : Object.values(wire).flatMap(secretTexts);
}

/** Our outputs report undeclared fields too. The other provider's paths are not ours, so its secrets are found by value. */
function pathsHolding(outputs: unknown, secrets: readonly string[]): string[] {
  const reveals = (text: string): boolean =>
    secrets.some((secret) => (secret.length < SHORTEST_PART ? text === secret : text.includes(secret)));
  return leavesOf(outputs)
    .filter(({ value }) => textsOf(value).some(reveals))
    .map(({ path }) => formatPath(path));
}
