import { nameIn } from "../../provider/lifecycle";
import { remove } from "../../provider/lifecycle/delete";
import { discardSuccessor } from "../../provider/lifecycle/successor";
import { fakePve } from "../guest-engine/support";
import { contextOf, fakeKind, ledgerOf, planningOf, replay } from "./support";

describe("the delete of a, which has the object 1,", () => {
  const handsOver = {
    async handOver(_context, _job, holders) {
      this.calls.push(`hand over to ${holders.map(({ urn }) => nameIn(urn))}`);
    },
  };

  test.each([
    ["deletes what nobody else has", {}, { b: "check, diff 2" }, ["delete 1"]],
    ["deletes to make way for its successor", {}, { a: "check, diff 1, new" }, ["delete 1"]],
    ["spares what another resource has", {}, { b: "check, diff 1" }, []],
    ["spares what another resource has just made", {}, { b: "new, saved 1" }, []],
    ["spares its own successor", { isSameObject: () => false }, { a: "new, saved 1" }, []],
    [
      "deletes when another resource only has the same id",
      { isSameObject: () => false },
      { b: "check, diff 1" },
      ["delete 1"],
    ],
    [
      "lets the kind take back its own part",
      handsOver,
      { b: "check, diff 1", c: "new, saved 1" },
      ["hand over to b,c"],
    ],
    ["spares what belongs to a stranger", { owner: async () => ({ stranger: "another" }) }, {}, []],
    ["deletes what belongs to its owner", { owner: async () => ({ evidence: "same" }) }, {}, ["delete 1"]],
  ])("%s", async (_, hooks, others, calls) => {
    const [kind, context] = [fakeKind(hooks), contextOf()];
    for (const [name, theirs] of Object.entries(others)) replay(context.run, name, kind, theirs);
    await remove(context, planningOf(kind), { id: "1", state: {}, oldInputs: {} }, ledgerOf("1"));
    expect(kind.calls).toEqual(calls);
  });

  test("does nothing on another cluster", async () => {
    const kind = fakeKind();
    const context = contextOf({ pve: fakePve({ "/nodes/localhost/certificates/info": [] }) });
    const ledger = ledgerOf("1", { cluster: { endpoint: "https://other:8006", authority: "AA" } });
    await expect(remove(context, planningOf(kind), { id: "1", state: {}, oldInputs: {} }, ledger)).rejects.toThrow(
      "another one",
    );
    expect(kind.calls).toEqual([]);
  });

  test.each([
    [{}, ["delete 1"]],
    [undefined, []],
  ])("reads first if another provider wrote its state: %j", async (config, calls) => {
    const kind = fakeKind({ checkId() {}, read: async () => config });
    await remove(contextOf(), planningOf(kind), { id: "1", state: {}, oldInputs: {} }, undefined);
    expect(kind.calls).toEqual(calls);
  });
});

describe("the unfinished object 2 of a failed create", () => {
  const REPLACES = "check, diff 1, new";
  const discards = {
    async discard() {
      this.calls.push("discard");
    },
  };
  const failing = { delete: () => Promise.reject(new Error("locked")) };

  test.each([
    ["stays if it replaces nothing", {}, "new", [], undefined],
    ["is removed if it replaces another", {}, REPLACES, ["delete 2"], /2 was removed again\. 1 is unharmed/],
    ["is removed in the kind's own way", discards, REPLACES, ["discard"], /removed again/],
    ["stays if the old one has gone first", {}, `${REPLACES}, delete 1`, [], undefined],
    ["stays if it has the old one's id", {}, "check, diff 2, new", [], undefined],
    [
      "is removed if it may replace another",
      { mayReplace: async () => true },
      "new",
      ["delete 2"],
      /would replace is unharmed/,
    ],
    ["stays if the kind sees nothing that it replaces", { mayReplace: async () => false }, "new", [], undefined],
    ["stays if the kind cannot look", { mayReplace: () => Promise.reject(new Error()) }, "new", [], undefined],
    [
      "is kept out of state though it cannot be removed",
      failing,
      REPLACES,
      [],
      /1 is unharmed.*2 is in no state.*locked\nDelete it/,
    ],
  ])("%s", async (_, hooks, before, calls, message) => {
    const [kind, context] = [fakeKind(hooks), contextOf()];
    replay(context.run, "a", kind, before);
    const said = await discardSuccessor(context, planningOf(kind), ledgerOf("2"));
    expect([kind.calls, said]).toEqual([calls, message && expect.stringMatching(message)]);
  });

  test("is removed under a signal of its own, which Ctrl-C has not aborted", async () => {
    let seen;
    const kind = fakeKind({ delete: async ({ pve }) => void (seen = pve.signal) });
    const context = contextOf({ pve: fakePve({}, { withSignal: (signal) => fakePve({}, { signal }) }) });
    await discardSuccessor(replay(context.run, "a", kind, REPLACES) && context, planningOf(kind), ledgerOf("2"));
    await new Promise((resolve) => setTimeout(resolve, 20));
    expect(seen.aborted).toBe(false);
  });
});
