import { type Place, align } from "./align";
import { mayOverlap } from "./overlap";
import { type Rule, identityOf, isEnabled, matcherOf } from "./rule";

/** One of PVE's writes. It can add a rule only at the top, and moves one to before the rule that is at `before`. */
export type RuleEdit =
  | { kind: "add"; rule: Rule }
  | { kind: "move"; at: number; before: number }
  | { kind: "update"; at: number; rule: Rule }
  | { kind: "delete"; at: number };

export function applyEdit(list: readonly Rule[], edit: RuleEdit): Rule[] {
  if (edit.kind === "add") return [edit.rule, ...list];
  if (edit.kind === "update") return list.with(edit.at, edit.rule);
  const rest = list.toSpliced(edit.at, 1);
  if (edit.kind === "delete") return rest;
  return rest.toSpliced(edit.before > edit.at ? edit.before - 1 : edit.before, 0, ...list.slice(edit.at, edit.at + 1));
}

/**
 * The writes that turn one list into another. PVE enforces every state in between, and a run may stop at any of them,
 * so in each a packet meets either its old verdict or its new one. That holds if the new rules come into force from
 * the top down, and the old ones then leave from the bottom up: the first match is always the first of one whole list.
 */
export function planEdits(old: readonly Rule[], wanted: readonly Rule[]): RuleEdit[] {
  const aligned = align(old, wanted);
  const changing = aligned.filter(({ old, wanted }) => !old || !wanted || effectOf(old) !== effectOf(wanted));
  const places = aligned.flatMap((place): Place[] =>
    isOneStep(place, changing) ? [place] : [{ wanted: place.wanted }, { old: place.old }],
  );
  const script = new Script(places);

  // New rules above all old ones need no move if they are added last first.
  const firstOld = places.findIndex((place) => place.old);
  const top = firstOld < 0 ? places : places.slice(0, firstOld);
  for (const [index, place] of [...top.entries()].reverse()) {
    const { wanted: rule, twin } = place;
    if (!rule || twin) continue;
    const outranked = top
      .slice(0, index)
      .some(({ wanted: above = {} }) => mayOverlap(above, rule) && !sameVerdict(above, rule));
    script.add(place, outranked ? disabled(rule) : rule);
  }

  for (const [index, place] of places.entries()) {
    const { wanted: rule, twin } = place;
    // A rule that moves down hides its new place for as long as it stays, so it moves when it is time to leave.
    if (!rule || (twin && places.indexOf(twin) < index) || givesUpPackets(place)) continue;
    if (twin) script.move(twin, place);
    else if (!script.has(place)) script.add(place, disabled(rule));
    script.update(place, rule);
  }

  for (const place of places.toReversed()) {
    if (!place.old || !script.has(place)) continue;
    if (place.twin) script.move(place, place.twin);
    else if (place.wanted) script.update(place, place.wanted);
    else script.delete(place);
  }
  return script.edits;
}

const disabled = (rule: Rule): Rule => ({ ...rule, enable: "0" });
const verdictOf = (rule: Rule): string | undefined => rule["@group"] ?? rule.action;
const sameVerdict = (a: Rule, b: Rule): boolean => a.action !== undefined && a.action === b.action;
const effectOf = (rule: Rule): string => (isEnabled(rule) ? `${verdictOf(rule)} ${matcherOf(rule)}` : "");

/** Whether a rewrite takes an old rule out of force. That waits until all that is new has been accepted. */
const givesUpPackets = ({ old, wanted }: Place): boolean =>
  Boolean(old && wanted && isEnabled(old) && (!isEnabled(wanted) || matcherOf(old) !== matcherOf(wanted)));

/** Rewriting a rule adds one and drops one at once, which is safe only if no other change concerns the same packets. */
function isOneStep(place: Place, changing: readonly Place[]): boolean {
  const { old, wanted } = place;
  if (!old || !wanted || !isEnabled(old) || !isEnabled(wanted) || matcherOf(old) === matcherOf(wanted)) return true;
  const others = changing.filter((other) => other !== place).flatMap((other) => [other.old, other.wanted]);
  return !others.some((other) => other && (mayOverlap(other, old) || mayOverlap(other, wanted)));
}

/** Turns changes of places into edits by position. */
class Script {
  readonly edits: RuleEdit[] = [];
  private readonly held = new Map<Place, Rule>();

  constructor(private readonly places: readonly Place[]) {
    for (const place of places) if (place.old) this.held.set(place, place.old);
  }

  has(place: Place): boolean {
    return this.held.has(place);
  }

  add(place: Place, rule: Rule): void {
    const at = this.positionOf(place);
    this.edits.push({ kind: "add", rule });
    if (at > 0) this.edits.push({ kind: "move", at: 0, before: at + 1 });
    this.held.set(place, rule);
  }

  move(from: Place, to: Place): void {
    const [at, before] = [this.positionOf(from), this.positionOf(to)];
    if (before !== at && before !== at + 1) this.edits.push({ kind: "move", at, before });
    this.held.set(to, this.held.get(from) ?? {});
    this.held.delete(from);
  }

  update(place: Place, rule: Rule): void {
    if (identityOf(this.held.get(place) ?? {}) === identityOf(rule)) return;
    this.edits.push({ kind: "update", at: this.positionOf(place), rule });
    this.held.set(place, rule);
  }

  delete(place: Place): void {
    this.edits.push({ kind: "delete", at: this.positionOf(place) });
    this.held.delete(place);
  }

  private positionOf(place: Place): number {
    return this.places.slice(0, this.places.indexOf(place)).filter((above) => this.held.has(above)).length;
  }
}
