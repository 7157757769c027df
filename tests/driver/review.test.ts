import { describeFinding } from "../../provider/lifecycle";
import { Planning, Program } from "../../provider/lifecycle/program";
import { Verdict } from "../../provider/lifecycle/review";
import { loweredSizes } from "../../provider/lifecycle/shrinking";
import { refuseSurprises } from "../../provider/lifecycle/surprises";
import { field, growsOnly, size } from "../../provider/fields";
import { fields } from "../plan/fields";
import { contextOf, fakeKind, ledgerOf, planningOf } from "./support";

test.each([
  ["none", [], [], 0],
  ["those that the preview had", ["erase a"], [], 1],
  [
    "one more",
    ["erase a", "erase b"],
    [expect.stringMatching(/changed in PVE.*now: does erase b Nothing was changed.*--refresh/)],
    1,
  ],
])("an update whose harms are %s", async (_, harms, refusals, reviews) => {
  const kind = fakeKind({
    review(_context, { before, creating, disrupt }) {
      this.calls.push(creating);
      disrupt(`erase ${before.comment}`, [], "");
    },
  });
  const actual = new Verdict();
  for (const harm of harms) actual.disruptions.set(harm, `does ${harm}`);
  await refuseSurprises(contextOf(), planningOf(kind), ledgerOf("1", { live: { comment: "a" } }), actual);
  expect([actual.refusals.map(describeFinding), kind.calls]).toEqual([refusals, Array(reviews).fill(false)]);
});

describe("a size that never shrinks, where the disk has 8G,", () => {
  const kind = fakeKind({
    fields: { ...fields, size: field("size", size, "", { required: true, ...growsOnly("volume") }) },
  });
  const lowered = (inputs, earlier, { creating = false, ignored = [] } = {}) => {
    const planning = new Planning(
      kind,
      { endpoints: [] },
      new Program(kind.fields, inputs),
      new Program(kind.fields, earlier),
      ignored,
    );
    return loweredSizes(planning, { ide0: "file=a,size=8G", size: "8G" }, creating).map(describeFinding);
  };
  const disk = (size) => ({ comment: "a", disks: { ide0: { size } } });
  const REFUSED =
    "disks.ide0.size is 4G, but the disk has 8G, and a disk never shrinks. Declare 8G or more, or leave size out.";

  test.each([
    ["may stay below it", disk("4G"), disk("4G"), {}, []],
    ["may first be declared below it", disk("4G"), {}, {}, []],
    ["may be lowered to it", disk("8G"), disk("9G"), {}, []],
    ["may not be lowered below it", disk("4G"), disk("5G"), {}, [REFUSED]],
    ["may be lowered where that is ignored", disk("4G"), disk("5G"), { ignored: ["disks"] }, []],
    [
      "may not be below a new object's",
      disk("4G"),
      {},
      { creating: true },
      [expect.stringContaining("the source's disk has 8G")],
    ],
    ["may be anything in a new slot", { disks: { ide1: { size: "1G" } } }, {}, { creating: true }, []],
    [
      "cannot be left out if it is required",
      { size: "4G" },
      { size: "8G" },
      {},
      [expect.stringMatching(/a volume never shrinks. Declare 8G or more\.$/)],
    ],
  ])("%s", (_, inputs, earlier, options, refusals) => expect(lowered(inputs, earlier, options)).toEqual(refusals));
});
