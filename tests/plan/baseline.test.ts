import { MASK } from "../../provider/fields";
import { scratchBaseline, withWriteOnly, writeOnlyKeys } from "../../provider/plan";
import { fields } from "./fields";

test.each([
  ["what PVE added by itself", {}, { order: "net0" }, {}, { order: "net0" }],
  [
    "nothing that the program declared",
    { comment: "a", startup: { up: 1 } },
    { comment: "a", startup: "down=2,up=1" },
    {},
    { startup: "down=2" },
  ],
  ["no declared device", { networks: { net0: { vlan: 1 } } }, { net0: "mac=A,tag=1" }, {}, {}],
  [
    "PVE's own value where the declared one is still to be written",
    { order: "net1" },
    { order: "net0" },
    {},
    { order: "net0" },
  ],
  [
    "the starting values, also where the program differs",
    { comment: "a", timeout: 1 },
    { comment: "a" },
    { comment: "start" },
    { comment: "start" },
  ],
])("the baseline of what was made from nothing has %s", (_, inputs, created, startingValues, baseline) => {
  expect(scratchBaseline(fields, inputs, created, startingValues)).toStrictEqual(baseline);
});

test.each([
  [
    "a masked value is the one that was written",
    { password: MASK, comment: "b" },
    { password: "x", comment: "a" },
    { password: "x", comment: "b" },
  ],
  ["a masked value that we never wrote is a mask", { password: "hash" }, {}, { password: MASK }],
  ["a masked value that PVE no longer has is gone", {}, { password: "x" }, {}],
  ["a hidden value is the one that was written", {}, { key: "x" }, { key: "x" }],
  ["a hidden value that we never wrote is absent", { key: "stub" }, {}, {}],
])("%s", (_, reported, earlier, config) => expect(withWriteOnly(fields, reported, earlier)).toStrictEqual(config));

test("the keys that PVE does not show are listed with their manner", () => {
  expect(writeOnlyKeys({ ...fields })).toEqual([
    { key: "password", mode: "masked" },
    { key: "key", mode: "hidden" },
  ]);
});
