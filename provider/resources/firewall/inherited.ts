import { type Rule, identityOf } from "./rule";

/** What it costs to explain a difference. A rule that is new between the two parts is drift in ours. */
const EDIT = 4;
const ADDED_TO_OURS = 2;
/** Of two equal rules of which one is gone, ours is taken to remain, so that nothing is added twice. */
const DELETED_FROM_OURS = 5;

/**
 * Parts a list into a RuleSet's own rules and the inherited ones below them. Rules have no ids and either part may have
 * been edited by hand, so the line is drawn where the fewest edits explain what has changed since the last look.
 */
export function partRules(
  live: readonly Rule[],
  last: { own: readonly Rule[]; inherited: readonly Rule[] },
): { own: Rule[]; inherited: Rule[] } {
  if (last.inherited.length === 0) return { own: [...live], inherited: [] };
  const heads = distances(live, last.own, ADDED_TO_OURS, DELETED_FROM_OURS);
  const tails = distances(live.toReversed(), last.inherited.toReversed(), EDIT, EDIT).reverse();
  const costs = heads.map((cost, count) => cost + (tails[count] ?? 0));
  const count = costs.indexOf(Math.min(...costs));
  return { own: live.slice(0, count), inherited: live.slice(count) };
}

/** The edit distance from `earlier` to each beginning of `live`, by its length. */
function distances(live: readonly Rule[], earlier: readonly Rule[], added: number, deleted: number): number[] {
  const identities = live.map(identityOf);
  let row = Array.from({ length: live.length + 1 }, (_, count) => count * added);
  for (const identity of earlier.map(identityOf)) {
    const next: number[] = [];
    for (const [count, cost] of row.entries()) {
      const kept = (row[count - 1] ?? Infinity) + (identities[count - 1] === identity ? 0 : EDIT);
      next.push(Math.min(cost + deleted, (next.at(-1) ?? Infinity) + added, kept));
    }
    row = next;
  }
  return row;
}

/** The list less one copy of each of the others, the lowest first. */
export function without(list: readonly Rule[], others: readonly Rule[]): Rule[] {
  const rest = [...list];
  for (const identity of others.map(identityOf)) {
    const index = rest.findLastIndex((rule) => identityOf(rule) === identity);
    if (index >= 0) rest.splice(index, 1);
  }
  return rest;
}
