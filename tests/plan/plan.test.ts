import { formatPath, parsePath } from "../../provider/fields";
import { declaredPaths, plan, withGarbledMark } from "../../provider/plan";
import { fields } from "./fields";

const planOf = ({
  inputs = {},
  live = {},
  baseline = {},
  declared = [],
  removed = [],
  added = {},
  handsOff = undefined,
  ...rest
}) =>
  plan({
    fields,
    inputs,
    live,
    history: { baseline, declared, removed, added },
    handsOff: handsOff?.map(parsePath),
    ...rest,
  });

/** The keys that are written, with null for one that is deleted. */
const writesOf = (request) => Object.fromEntries(planOf(request).changes.map(({ key, after }) => [key, after ?? null]));

const table = (title, rows) =>
  describe(title, () => {
    test.each(rows)("%s", (_, request, writes) => {
      expect(writesOf(request)).toEqual(writes);
      expect(planOf(request).refusals).toEqual([]);
    });
  });

const NIC = "mac=A,model=e1000";
const DISK = "file=one,size=8G";

table("what is declared", [
  ["is written if it differs", { inputs: { comment: "new" }, live: { comment: "old" } }, { comment: "new" }],
  ["is not written if it matches", { inputs: { comment: "same" }, live: { comment: "same" } }, {}],
  ["is not written if it is PVE's default", { inputs: { enabled: true } }, {}],
  ["is deleted if it is empty", { inputs: { comment: "" }, live: { comment: "old" } }, { comment: null }],
  ["compares by meaning", { inputs: { enabled: false }, live: { enabled: "off" } }, {}],
  ["is no option if it is a setting", { inputs: { timeout: 5 } }, {}],
  [
    "keeps the other parts of its string",
    { inputs: { startup: { up: 2 } }, live: { startup: "newer=1,up=1" } },
    { startup: "newer=1,up=2" },
  ],
  ["starts a string that was absent", { inputs: { startup: { up: 2, down: 3 } } }, { startup: "down=3,up=2" }],
  [
    "gives a new device its starting values",
    { inputs: { networks: { net0: { vlan: 5 } } } },
    { net0: "model=virtio,tag=5" },
  ],
  ["adds a device that has no parts", { inputs: { rng: {} } }, { rng0: "" }],
  [
    "gives an existing device none",
    { inputs: { networks: { net0: { vlan: 5 } } }, live: { net0: "mac=A" } },
    { net0: "mac=A,tag=5" },
  ],
  [
    "brings a lost device back as it was",
    { inputs: { networks: { net0: {} } }, baseline: { net0: NIC } },
    { net0: NIC },
  ],
  [
    "does not bring a lost disk's data back by itself",
    { inputs: { disks: { ide0: { size: "1G" } } }, baseline: { ide0: DISK } },
    { ide0: "size=1G" },
  ],
  [
    "clears a rival part",
    { inputs: { networks: { net0: { vlan: 5 } } }, live: { net0: "trunks=1" } },
    { net0: "tag=5" },
  ],
  ["is met by a larger disk", { inputs: { disks: { ide0: { size: "4G" } } }, live: { ide0: DISK } }, {}],
  ["leaves all else alone", { live: { comment: "theirs", net0: NIC }, baseline: { comment: "first" } }, {}],
]);

table("what is no longer declared", [
  [
    "returns to its baseline",
    { declared: ["comment"], live: { comment: "ours" }, baseline: { comment: "first" } },
    { comment: "first" },
  ],
  ["is unset where the baseline has none", { declared: ["comment"], live: { comment: "ours" } }, { comment: null }],
  ["takes an emptied string with it", { declared: ["startup.up"], live: { startup: "up=1" } }, { startup: null }],
  ...["name", "kind", "realm", "owner"].map((key) => [
    `stays if it is ${key}`,
    { declared: [key], live: { [key]: "ours" }, baseline: { [key]: "first" } },
    {},
  ]),
  [
    "is unset if it is a password",
    { declared: ["password"], live: { password: "x" }, baseline: { password: "**********" } },
    { password: null },
  ],
  ["is passed over if it is no field any more", { declared: ["gone"], live: { gone: "1" } }, {}],
  [
    "goes if it is a device that we added",
    { declared: ["networks.net0"], live: { net0: NIC }, added: { net0: "" } },
    { net0: null },
  ],
  [
    "stays if it is an inherited device",
    { declared: ["networks.net0", "networks.net0.vlan"], live: { net0: `${NIC},tag=5` }, baseline: { net0: NIC } },
    { net0: NIC },
  ],
  [
    "does not bring back a device that is gone",
    { declared: ["networks.net0", "networks.net0.model"], baseline: { net0: NIC } },
    {},
  ],
  [
    "goes if it is the disk that we added",
    { declared: ["disks.ide0"], live: { ide0: DISK }, added: { ide0: "one" } },
    { ide0: null },
  ],
  [
    "stays if its slot holds another disk now",
    { declared: ["disks.ide0"], live: { ide0: DISK }, added: { ide0: "two" } },
    {},
  ],
  [
    "stays if its slot holds a CD-ROM now",
    { declared: ["disks.ide0"], live: { ide0: "file=one,media=cdrom" }, added: { ide0: "one" } },
    {},
  ],
  [
    "stays if it is declared again",
    { inputs: { networks: { net0: {} } }, declared: ["networks.net0"], live: { net0: NIC }, added: { net0: "" } },
    {},
  ],
  [
    "adapts to the devices that remain",
    {
      declared: ["order"],
      remove: ["networks.net1"],
      live: { order: "net1", net0: NIC, net1: NIC },
      baseline: { order: "net0;net1" },
    },
    { order: "net0", net1: null },
  ],
]);

table("what is listed in remove", [
  [
    "is deleted though inherited",
    { remove: ["comment"], live: { comment: "first" }, baseline: { comment: "first" } },
    { comment: null },
  ],
  [
    "is deleted though it was declared",
    { remove: ["comment"], declared: ["comment"], live: { comment: "ours" }, baseline: { comment: "first" } },
    { comment: null },
  ],
  ["may be one part", { remove: ["networks.net0.model"], live: { net0: NIC } }, { net0: "mac=A" }],
  [
    "may be a part that is otherwise kept",
    { remove: ["startup.mode"], live: { startup: "mode=a,up=1" } },
    { startup: "up=1" },
  ],
  ["may be a device", { remove: ["networks.net0"], live: { net0: NIC, net1: NIC } }, { net0: null }],
  ["may be a whole map", { remove: ["networks"], live: { net0: NIC, net1: NIC } }, { net0: null, net1: null }],
  ["spares what is kept in a group", { remove: ["startup"], live: { startup: "mode=a,up=1" } }, { startup: "mode=a" }],
  ["spares another kind of device in its slot", { remove: ["cdroms.ide0"], live: { ide0: DISK } }, {}],
  ["needs nothing if it is absent", { remove: ["networks.net0", "networks.net1.model"] }, {}],
  [
    "makes way for another kind",
    { remove: ["disks.ide0"], inputs: { cdroms: { ide0: {} } }, live: { ide0: DISK } },
    { ide0: "media=cdrom" },
  ],
]);

table("what has left remove", [
  ["returns to its baseline", { removed: ["comment"], baseline: { comment: "first" } }, { comment: "first" }],
  [
    "leaves a disk's options alone if it is the whole map",
    { removed: ["disks"], live: { ide0: DISK }, baseline: { ide0: `cache=none,${DISK}` } },
    {},
  ],
  [
    "returns if it is otherwise kept",
    { removed: ["startup.mode"], baseline: { startup: "mode=a" } },
    { startup: "mode=a" },
  ],
  ["stays if it is kept and has no baseline", { removed: ["startup.mode"], live: { startup: "mode=b" } }, {}],
  ["returns if it is a device", { removed: ["networks.net0"], baseline: { net0: NIC } }, { net0: NIC }],
  ["stays away if it is a disk", { removed: ["disks.ide0"], baseline: { ide0: DISK } }, {}],
  [
    "does not edit the disk that took its slot",
    { removed: ["disks.ide0"], live: { ide0: "file=two" }, baseline: { ide0: `cache=none,${DISK}` } },
    {},
  ],
  [
    "returns if it is one option of a disk",
    { removed: ["disks.ide0.cache"], live: { ide0: DISK }, baseline: { ide0: `cache=none,${DISK}` } },
    { ide0: `cache=none,${DISK}` },
  ],
  [
    "does not push another device out of its slot",
    { removed: ["cdroms.ide0"], live: { ide0: DISK }, baseline: { ide0: "media=cdrom" } },
    {},
  ],
  [
    "does not bring back a device for one of its parts",
    { removed: ["networks.net0.model"], baseline: { net0: NIC } },
    {},
  ],
  ["is not made up where the baseline has none", { removed: ["networks.net0"] }, {}],
  ["leaves a device alone that was added since", { removed: ["networks.net0"], live: { net0: NIC } }, {}],
  [
    "is never a password's mask",
    { removed: ["password"], live: { password: "x" }, baseline: { password: "**********" } },
    {},
  ],
]);

table('under undeclared: "revert"', [
  [
    "a changed field goes back",
    { revert: true, live: { comment: "theirs" }, baseline: { comment: "first" } },
    { comment: "first" },
  ],
  ["an added field goes", { revert: true, live: { comment: "theirs" } }, { comment: null }],
  ["an added device goes", { revert: true, live: { net0: NIC } }, { net0: null }],
  ["an inherited device stays", { revert: true, live: { net0: NIC }, baseline: { net0: NIC } }, {}],
  ["a deleted device returns", { revert: true, baseline: { net0: NIC } }, { net0: NIC }],
  [
    "a declared device stays",
    { revert: true, inputs: { networks: { net0: { model: "e1000" } } }, live: { net0: NIC } },
    {},
  ],
  ["an added disk stays", { revert: true, live: { ide0: `cache=none,${DISK}` } }, {}],
  [
    "a disk's options stay",
    { revert: true, live: { ide0: `cache=none,${DISK}` }, baseline: { ide0: `cache=unsafe,${DISK}` } },
    {},
  ],
  ["what is kept stays", { revert: true, live: { name: "theirs" }, baseline: { name: "first" } }, {}],
  ["a password stays", { revert: true, live: { password: "x" } }, {}],
]);

table("what is unknown or ignored", [
  ["is not written", { handsOff: ["comment"], inputs: { comment: "new" } }, {}],
  [
    "is not put back",
    { handsOff: ["networks"], declared: ["networks.net0"], live: { net0: NIC }, added: { net0: "" } },
    {},
  ],
  [
    "is not removed",
    { handsOff: ["networks.net0"], remove: ["networks"], live: { net0: NIC, net1: NIC } },
    { net1: null },
  ],
  ["is not reverted", { handsOff: ["comment"], revert: true, live: { comment: "theirs" } }, {}],
  [
    "is still given to a new device",
    { handsOff: ["networks.net0.vlan"], inputs: { networks: { net0: { vlan: 5 } } } },
    { net0: "model=virtio,tag=5" },
  ],
  ["gets no overlay", { handsOff: ["tags"], overlays: { tags: () => "extra" } }, {}],
]);

table("an overlay", [
  [
    "has the last word",
    { inputs: { tags: "own" }, overlays: { tags: (raw) => `${raw};extra` } },
    { tags: "own;extra" },
  ],
  ["can undo an edit", { inputs: { enabled: true }, live: { enabled: "off" }, overlays: { enabled: () => "0" } }, {}],
  ["is passed over for what is no option", { overlays: { timeout: () => "1", missing: () => "1" } }, {}],
]);

const GARBLED = Buffer.from("Łódź").toString("latin1");
const marked = (baseline) => withGarbledMark({ other: "plain", ...baseline });

table("a baseline that an earlier release stored garbled", [
  [
    "is not written back",
    { declared: ["label"], live: { label: "ours" }, baseline: marked({ label: GARBLED }) },
    { label: null },
  ],
  ["is not reverted to", { revert: true, live: { label: "theirs" }, baseline: marked({ label: GARBLED }) }, {}],
  [
    "still has its sound values",
    { declared: ["label"], baseline: marked({ comment: GARBLED, label: "first" }) },
    { label: "first" },
  ],
  [
    "keeps text that PVE escapes",
    { declared: ["comment"], baseline: marked({ comment: GARBLED }) },
    { comment: GARBLED },
  ],
  ["is told from a later one", { declared: ["label"], baseline: { label: GARBLED } }, { label: GARBLED }],
]);

const editsOf = (request) =>
  planOf(request).changes.flatMap(({ edits }) =>
    edits.map(({ spot, cause, from, to }) => [formatPath(spot.path), cause, from, to]),
  );

test.each([
  ["declared", { inputs: { comment: "b" }, live: { comment: "a" } }, [["comment", "declared", "a", "b"]]],
  ["declared", { overlays: { tags: () => "b" } }, [["tags", "declared", undefined, "b"]]],
  [
    "declared",
    { inputs: { rng: { source: "b" } } },
    [
      ["rng", "declared", undefined, ""],
      ["rng.source", "declared", undefined, "b"],
    ],
  ],
  ["undeclared", { declared: ["comment"], live: { comment: "a" } }, [["comment", "undeclared", "a", undefined]]],
  [
    "undeclared",
    { declared: ["rng"], live: { rng0: "source=a" }, added: { rng0: "" } },
    [["rng", "undeclared", "source=a", undefined]],
  ],
  [
    "removed",
    { remove: ["comment", "rng"], live: { comment: "a", rng0: "source=a" } },
    [
      ["comment", "removed", "a", undefined],
      ["rng", "removed", "source=a", undefined],
    ],
  ],
  ["restored", { removed: ["comment"], baseline: { comment: "a" } }, [["comment", "restored", undefined, "a"]]],
  ["reverted", { revert: true, baseline: { comment: "a" } }, [["comment", "reverted", undefined, "a"]]],
  ["declared", { inputs: { comment: "" }, live: { comment: "a" } }, [["comment", "declared", "a", undefined]]],
  [
    "reverted",
    { revert: true, live: { comment: "a", rng0: "source=a" } },
    [
      ["comment", "reverted", "a", undefined],
      ["rng", "reverted", "source=a", undefined],
    ],
  ],
])("an edit says that it is %s, and what it changes", (_, request, edits) => expect(editsOf(request)).toEqual(edits));

test("a change says which device is new, and the target has every change", () => {
  const { changes, target, notices } = planOf({
    inputs: { comment: "b", networks: { net0: { vlan: 1 } } },
    live: { comment: "a", other: "1" },
  });
  expect(changes.map(({ before, added }) => [before, added?.path])).toEqual([
    ["a", undefined],
    [undefined, ["networks", "net0"]],
  ]);
  expect([target, notices]).toEqual([{ comment: "b", other: "1", net0: "model=virtio,tag=1" }, []]);
});

test("a device that stays is announced, with the way to delete it", () => {
  expect(planOf({ declared: ["networks.net0", "startup"], live: { net0: NIC } }).notices).toEqual([
    { path: ["networks", "net0"], message: expect.stringMatching(/^stays.*list "networks.net0" in remove/) },
  ]);
});

test("a slot that holds another kind of device is refused, and nothing is planned for it", () => {
  const { refusals, changes } = planOf({
    inputs: { cdroms: { ide1: { file: "a.iso" } } },
    live: { ide0: DISK, ide1: DISK },
  });
  expect([refusals, changes]).toEqual([
    [{ path: ["cdroms", "ide1"], message: expect.stringMatching(/another kind.*list "disks.ide1" in remove/) }],
    [],
  ]);
});

test("options and devices count as declared, and settings do not", () => {
  expect(declaredPaths(fields, { timeout: 1, comment: "a", networks: { net0: { vlan: 1 } } })).toEqual([
    "comment",
    "networks.net0",
    "networks.net0.vlan",
  ]);
});
