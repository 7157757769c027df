import { Run, nameIn } from "../../provider/lifecycle";
import { fakeKind, ledgerOf, replay, urnOf } from "./support";

const kind = fakeKind();
const a = urnOf("a");

test.each([
  ["a resource that the run has not met", "", { holds: [] }],
  ["a resource that stays", "check, diff 1", { checked: true, holds: ["1"], replaces: "1" }],
  ["a refreshed resource", "diff 1", { holds: [], replaces: "1" }],
  ["a create that is to come", "new", { checked: true, holds: [], awaited: true }],
  ["a create in a preview", "new, saved", { checked: true, holds: [] }],
  ["a create", "new, saved 1", { checked: true, holds: ["1"] }],
  ["a replacement that is to come", "check, diff 1, new", { checked: true, holds: [], replaces: "1", awaited: true }],
  [
    "a replacement that has deleted first",
    "check, diff 1, new, delete 1",
    { checked: true, holds: [], replaces: "1 (deleted)", awaited: true },
  ],
  ["a finished replacement", "check, diff 1, new, saved 2", { checked: true, holds: ["2"], replaces: "1" }],
  ["a successor with the same id", "check, diff 1, saved 2", { checked: true, holds: ["2"], replaces: "1" }],
  [
    "the delete that an earlier replacement left",
    "check, diff 2, delete 1",
    { checked: true, holds: ["2"], replaces: "2" },
  ],
  ["a resource that leaves", "delete 1", { holds: [] }],
])("what the order of calls says of %s", (_, calls, facts) => {
  const run = replay(new Run(), "a", kind, calls, { comment: "new" });
  const old = run.replacedBy(a);
  expect({
    checked: run.isChecked(a) || undefined,
    holds: ["", "1", "2"].filter((id) => run.holdersOf(kind, id).length > 0),
    replaces: old && `${old.ledger.id}${old.isDeleted ? " (deleted)" : ""}`,
    awaited: run.successorOf(a) && run.successorOf(a).comment === "new",
  }).toEqual(facts);
});

test("an object has every holder of its family, and none of another kind", () => {
  const [file, download] = ["File", "Download"].map((token) => fakeKind({ token, family: "file" }));
  const run = new Run();
  replay(run, "a", file, "check, diff 1", { comment: "a" });
  replay(run, "b", download, "new, saved 1");
  replay(run, "c", kind, "check, diff 1");
  expect(
    run.holdersOf(file, "1").map(({ urn, kind, inputs, ledger }) => [nameIn(urn), kind.token, inputs, ledger.id]),
  ).toEqual([
    ["a", "File", { comment: "a" }, "1"],
    ["b", "Download", {}, "1"],
  ]);
});

test("a resource uses what its latest inputs and its id name, while it is in the program", () => {
  const user = fakeKind({ uses: ({ comment }, id) => [comment, `id ${id}`] });
  const run = replay(new Run(), "a", user, "new", { comment: "one" });
  replay(run, "gone", user, "diff 7", { comment: "one" });
  replay(run, "plain", kind, "new");
  expect([run.usersOf("one"), run.usersOf("id 1")]).toEqual([[a], []]);
  replay(run, "a", user, "saved 1");
  expect(run.usersOf("id 1")).toEqual([a]);
  replay(run, "a", user, "new", { comment: "two" });
  expect([run.usersOf("one"), run.usersOf("two"), run.usersOf("id undefined")]).toEqual([[], [a], [a]]);
});

test.each([
  ["a resource that the run has not met", "", false, false],
  ["a resource that stays", "check", false, false],
  ["a plain create", "new", false, false],
  ["a replacement that Diff asked for", "check, diff 1, new", false, false],
  ["a replacement with no Diff", "check, new", true, true],
  ["one that has deleted first", "check, new, delete 1", true, false],
])("whether a trigger replaces %s", (_, calls, isTriggered, outlives) => {
  const run = replay(new Run(), "a", kind, calls, { comment: "old" });
  expect([run.triggeredFrom(a), run.outlivesTrigger(a)]).toEqual([
    isTriggered ? { comment: "old" } : undefined,
    outlives,
  ]);
});

test.each([
  ["a resource without state", "new", kind.token, false, false],
  ["one that stays", "check, diff 1", kind.token, true, false],
  ["one that is only refreshed", "diff 1", kind.token, true, false],
  ["one that is replaced", "check, diff 1, new", kind.token, true, true],
  ["another object", "check, diff 2, new", kind.token, false, false],
  ["another kind", "check, diff 1, new", "index:Other", false, false],
])("what it knows of object 1 from %s", (_, calls, token, seen, replacing) => {
  const run = replay(new Run(), "a", kind, calls);
  expect([run.hasSeen(token, "1"), run.isReplacing(token, "1")]).toEqual([seen, replacing]);
});

const guestKind = fakeKind({ fields: { clone: {} } });

test.each([
  ["a new guest with the id", guestKind, "new", 100, true],
  ["a new guest with another id", guestKind, "new", 101, false],
  ["a guest that stays", guestKind, "check, diff 100", 100, false],
  ["something new that only names the guest", kind, "new", 100, false],
])("whether guest 100 is made anew by %s", (_, maker, calls, vmId, creates) => {
  const run = replay(replay(new Run(), "b", guestKind, "diff 7"), "a", maker, calls, { vmId });
  expect(run.createsGuest(100)).toBe(creates);
});

test("it knows the kept resources that declare a value", () => {
  const run = replay(new Run(), "a", kind, "check, diff 1", { comment: "etcd" });
  replay(run, "other value", kind, "check, diff 2", { comment: "web" });
  replay(run, "not made yet", kind, "new", { comment: "etcd" });
  replay(run, "not registered", kind, "saved 3");
  expect(run.declaring("comment", "etcd").map(({ urn, ledger }) => [urn, ledger.id])).toEqual([[a, "1"]]);
});

test("it knows what is being deleted", () => {
  const run = replay(new Run(), "a", kind, "delete 1");
  expect([run.isDeleting(kind.token, "1"), run.isDeleting(kind.token, "2"), run.isDeleting("other", "1")]).toEqual([
    true,
    false,
    false,
  ]);
});

test("an object that another resource manages is not being deleted", () => {
  const run = replay(replay(new Run(), "b", kind, "check, diff 1"), "a", kind, "delete 1");
  expect(run.isDeleting(kind.token, "1")).toBe(false);
});

test("it knows each cluster in state once", () => {
  const run = replay(new Run(), "old", kind, "diff 1");
  const cluster = { endpoint: "https://pve1:8006", authority: "AA" };
  for (const name of ["a", "b"])
    run.noteDiff({ urn: urnOf(name), kind, ledger: ledgerOf(name, { cluster }), inputs: {}, goesFirst: false });
  expect(run.clusters).toEqual([cluster]);
});
