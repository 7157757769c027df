import { mayOverlap } from "./overlap";
import { type Rule, identityOf, matcherOf } from "./rule";

/** A place in the list. Together the places hold the old rules in their order, and the new rules in theirs. */
export interface Place {
  old?: Rule;
  wanted?: Rule;
  /** For a rule that only moves: its other place. */
  twin?: Place;
}

/** Lines up two lists so that as many rules as possible stay where they are, and changed ones face what they were. */
export function align(old: readonly Rule[], wanted: readonly Rule[]): Place[] {
  const identity = remembered(identityOf);
  const matcher = remembered(matcherOf);
  const apart: Place[] = [...old.map((rule) => ({ old: rule })), ...wanted.map((rule) => ({ wanted: rule }))];
  const places = pairUp(apart, (a, b) => identity(a) === identity(b));

  for (const target of places) {
    const { old: present, wanted: rule } = target;
    if (present || !rule) continue;
    const source = places.find(({ old, wanted, twin }) => old && !wanted && !twin && identity(old) === identity(rule));
    if (source) [source.twin, target.twin] = [target, source];
  }
  const likenesses = [(a: Rule, b: Rule): boolean => matcher(a) === matcher(b), mayOverlap, (): boolean => true];
  return likenesses.reduce(pairUp, places);
}

function remembered(compute: (rule: Rule) => string): (rule: Rule) => string {
  const known = new Map<Rule, string>();
  return (rule) => {
    const value = known.get(rule) ?? compute(rule);
    known.set(rule, value);
    return value;
  };
}

/** Pairs what it can in each gap between the pairs that are there already. */
function pairUp(places: readonly Place[], alike: (old: Rule, wanted: Rule) => boolean): Place[] {
  const result: Place[] = [];
  let gap: Place[] = [];
  for (const place of places) {
    if (place.old && place.wanted) {
      result.push(...pairGap(gap, alike), place);
      gap = [];
    } else gap.push(place);
  }
  return [...result, ...pairGap(gap, alike)];
}

/** A longest common subsequence. Where it is free to choose, new rules come before old ones. */
function pairGap(gap: readonly Place[], alike: (old: Rule, wanted: Rule) => boolean): Place[] {
  const olds = gap.filter(({ old }) => old);
  const news = gap.filter(({ wanted }) => wanted);
  const fits = (a?: Place, b?: Place): boolean =>
    Boolean(a?.old && b?.wanted && !a.twin && !b.twin && alike(a.old, b.wanted));

  const width = news.length + 1;
  const table = new Uint32Array((olds.length + 1) * width);
  const pairsFrom = (i: number, j: number): number => table[i * width + j] ?? 0;
  for (let i = olds.length - 1; i >= 0; i--) {
    for (let j = news.length - 1; j >= 0; j--) {
      const paired = fits(olds[i], news[j]) ? pairsFrom(i + 1, j + 1) + 1 : 0;
      table[i * width + j] = Math.max(paired, pairsFrom(i + 1, j), pairsFrom(i, j + 1));
    }
  }

  const result: Place[] = [];
  for (let i = 0, j = 0; i < olds.length || j < news.length;) {
    if (fits(olds[i], news[j])) result.push({ ...olds[i++], ...news[j++] });
    else if (j < news.length && pairsFrom(i, j + 1) === pairsFrom(i, j)) result.push(news[j++] as Place);
    else result.push(olds[i++] as Place);
  }
  return result;
}
