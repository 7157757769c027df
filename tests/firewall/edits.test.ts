import fc from "fast-check";
import { applyEdit, planEdits } from "../../provider/resources/firewall/edits";
import { partRules } from "../../provider/resources/firewall/inherited";

const PORTS = { "22": [22], "80": [80], "443": [443], "22,80": [22, 80], "80:443": [80, 443] };
const SOURCES = { "192.0.2.1": ["a"], "192.0.2.2": ["b"], "192.0.2.0/24": ["a", "b"] };
/** What the group "base" does: it admits SSH, drops HTTP and lets the rest go on. */
const GROUP = { 22: "ACCEPT", 80: "DROP" };

const optional = (...values) => fc.constantFrom(undefined, ...values);
const filter = fc.record({
  type: fc.constantFrom("in", "in", "in", "out"),
  action: fc.constantFrom("ACCEPT", "DROP"),
  dport: optional(...Object.keys(PORTS)),
  source: optional(undefined, ...Object.keys(SOURCES)),
  comment: optional(undefined, undefined, "note"),
  enable: fc.constantFrom("1", "1", "1", "1", "0"),
});
const rule = fc
  .oneof({ weight: 9, arbitrary: filter }, { weight: 1, arbitrary: fc.constant({ "@group": "base", enable: "1" }) })
  .map((fields) => JSON.parse(JSON.stringify(fields)));

/** Two lists from one small stock, so that they share rules, repeat them and reorder them. */
const twoLists = fc.array(rule, { minLength: 1, maxLength: 9 }).chain((stock) => {
  const list = fc.array(fc.constantFrom(...stock), { maxLength: 8 }).map((rules) => rules.map((one) => ({ ...one })));
  return fc.tuple(list, list);
});

const PACKETS = ["in", "out"].flatMap((type) =>
  [22, 80, 443, 8006].flatMap((port) => ["a", "b", "c"].map((from) => ({ type, port, from }))),
);

function verdict(rules, { type, port, from }) {
  for (const one of rules.filter(({ enable }) => enable === "1")) {
    if (one["@group"] && GROUP[port]) return GROUP[port];
    const fits = (PORTS[one.dport]?.includes(port) ?? true) && (SOURCES[one.source]?.includes(from) ?? true);
    if (one.type === type && fits) return one.action;
  }
  return "the policy";
}

const statesOf = (old, edits) => edits.reduce((states, edit) => [...states, applyEdit(states.at(-1), edit)], [old]);
const copies = (rules, one) => rules.filter((other) => JSON.stringify(other) === JSON.stringify(one)).length;
const check = (property) => fc.assert(property, { numRuns: 600, seed: 40 });

function commonLength(a, b) {
  let row = Array(b.length + 1).fill(0);
  for (const x of a) {
    row = b.reduce((next, y, j) => [...next, Math.max(next[j], row[j + 1], row[j] + copies([x], y))], [0]);
  }
  return row.at(-1);
}

test("in every state on the way, each packet meets its old verdict or its new one, and no unchanged rule is missing", () => {
  check(
    fc.property(twoLists, ([old, wanted]) => {
      const states = statesOf(old, planEdits(old, wanted));
      expect(states.at(-1)).toEqual(wanted);
      const strayed = PACKETS.filter((packet) =>
        states.some((state) => ![verdict(old, packet), verdict(wanted, packet)].includes(verdict(state, packet))),
      );
      const dropped = old.filter((one) =>
        states.some((state) => copies(state, one) < Math.min(copies(old, one), copies(wanted, one))),
      );
      expect({ strayed, dropped }).toEqual({ strayed: [], dropped: [] });
    }),
  );
});

test("a new rule is never in force on the wrong side of a rule that stays", () => {
  const distinct = fc.uniqueArray(filter, { maxLength: 10, selector: (one) => JSON.stringify(one) });
  const lists = distinct.chain((stock) => fc.tuple(fc.subarray(stock), fc.subarray(stock)));
  check(
    fc.property(lists, ([old, wanted]) => {
      for (const state of statesOf(old, planEdits(old, wanted))) {
        const positions = state
          .filter((one) => one.enable === "1" && wanted.includes(one))
          .map((one) => wanted.indexOf(one));
        expect(positions).toEqual(positions.toSorted((a, b) => a - b));
      }
    }),
  );
});

test("only rules that are new are added, only those that are unwanted are deleted, and a reordering takes the fewest moves", () => {
  check(
    fc.property(twoLists, ([old, wanted]) => {
      const count = (kind) => planEdits(old, wanted).filter((edit) => edit.kind === kind).length;
      const shared = old.filter((one, index) => copies(old.slice(0, index), one) < copies(wanted, one)).length;
      expect(count("add")).toBeLessThanOrEqual(wanted.length - shared);
      expect(count("delete")).toBeLessThanOrEqual(old.length - shared);
    }),
  );
  const shuffled = twoLists.chain(([old]) =>
    fc.tuple(fc.constant(old), fc.shuffledSubarray(old, { minLength: old.length })),
  );
  check(
    fc.property(shuffled, ([old, wanted]) => {
      const moves = Array(old.length - commonLength(old, wanted)).fill("move");
      expect(planEdits(old, wanted).map(({ kind }) => kind)).toEqual(moves);
    }),
  );
});

const allow = (dport, more = {}) => ({ type: "in", action: "ACCEPT", proto: "tcp", dport, enable: "1", ...more });
const dropAll = { type: "in", action: "DROP", enable: "1" };
const [ssh, web, api] = [allow("22"), allow("80"), allow("8006")];

test.each([
  ["a new list of admissions", [], [ssh, web, api], "add add add"],
  ["a final DROP, which comes into force last", [], [ssh, dropAll], "add add update"],
  ["a rule on top", [ssh], [web, ssh], "add"],
  ["a rule at the end", [ssh, api], [ssh, api, web], "add move update"],
  ["new comments", [ssh, dropAll], [allow("22", { comment: "a" }), { ...dropAll, comment: "b" }], "update update"],
  ["two unrelated changes", [ssh, web], [allow("22", { source: "192.0.2.1" }), allow("8080")], "update update"],
  ["another spelling", [allow("80,443", { log: "nolog" })], [allow("443,80")], ""],
])("the edits for %s", (_, old, wanted, kinds) => {
  expect(
    planEdits(old, wanted)
      .map(({ kind }) => kind)
      .join(" "),
  ).toBe(kinds);
});

describe("own rules are told from inherited ones", () => {
  const last = { own: [ssh, web], inherited: [api, dropAll] };
  const edited = allow("9");

  test.each([
    ["as they were", [ssh, web], [api, dropAll]],
    ["when our last one was edited", [ssh, edited], [api, dropAll]],
    ["when our last one was deleted", [ssh], [api, dropAll]],
    ["when one was added on top", [edited, ssh, web], [api, dropAll]],
    ["when the first inherited one was edited", [ssh, web], [edited, dropAll]],
    ["when the first inherited one was deleted", [ssh, web], [dropAll]],
    ["when one was added among the inherited", [ssh, web], [api, edited, dropAll]],
  ])("%s", (_, own, inherited) => {
    expect(partRules([...own, ...inherited], last)).toEqual({ own, inherited });
  });
});
