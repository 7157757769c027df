import { emptyLedger } from "../../provider/lifecycle";
import { historyIn, historyOf } from "../../provider/resources/guest/history";
import { compare, identityIn, isHeldBy, isOurs, judgeByHistory } from "../../provider/resources/guest/identity";
import { vmFields } from "../../provider/resources/vm/fields";
import { fakePve } from "./support";

const [A, B, C] = ["0A", "0B", "0C"].map((end) => `BC:24:11:00:00:${end}`);
const box = { hostname: "web", rootfs: "data:vm-100-disk-0,size=4G" };
const card = (mac) => `name=eth0,hwaddr=${mac},type=veth`;
const machine = {
  name: "web",
  smbios1: "uuid=AA-1",
  vmgenid: "g-1",
  meta: "creation-qemu=9,ctime=500",
  net0: `virtio=${A}`,
};

test("a config tells what its guest is known by", () => {
  const config = {
    ...machine,
    smbios1: "family=x,uuid=AA-1,sku=y",
    net12: `e1000=${B},bridge=vmbr0`,
    net2: "virtio",
    ipconfig_net3: C,
    scsi1: "data:vm-100-disk-1",
    scsi0: "data:vm-100-disk-0,size=1G",
    ide0: "data:vm-100-cloudinit",
    ide2: "local:iso/a.iso,media=cdrom",
  };
  expect(identityIn(config)).toEqual({
    uuid: "aa-1",
    generation: "g-1",
    macs: [A.toLowerCase(), B.toLowerCase()],
    created: "500",
    name: "web",
    rootVolume: "data:vm-100-disk-0",
  });
  expect(identityIn({ ...box, vmgenid: "0" })).toEqual({ macs: [], name: "web", rootVolume: "data:vm-100-disk-0" });
  expect(identityIn({ virtio10: "data:vm-100-disk-0" }).rootVolume).toBe("data:vm-100-disk-0");
});

const other = { smbios1: "uuid=bb", vmgenid: "g-2", net0: `virtio=${B}`, name: "theirs" };
const declared = ["aa-1", A];

test.each([
  ["its UUID alone", machine, [], { ...other, smbios1: "uuid=aa-1" }, "ours"],
  ["its generation id alone", machine, [], { ...other, vmgenid: "g-1" }, "ours"],
  ["one of its MACs alone", { ...machine, net1: `virtio=${C}` }, [], { ...other, net5: `virtio=${C}` }, "ours"],
  ["its name and creation time, but no mark", machine, [], { ...machine, ...other, name: "web" }, "stranger"],
  ["its declared MAC, but another UUID", machine, [A], { ...machine, ...other, net0: machine.net0 }, "stranger"],
  [
    "all that is declared, but another creation time",
    machine,
    declared,
    { ...machine, vmgenid: "g-2", meta: "ctime=900" },
    "stranger",
  ],
  ["all that is declared, but another generation id", machine, declared, { ...machine, vmgenid: "g-2" }, "unclear"],
  ["its name and root volume, where it had no more", box, [], box, "ours"],
  ["its root volume alone", box, [], { ...box, hostname: "theirs" }, "unclear"],
  ["its name alone", box, [], { ...box, rootfs: "data2:vm-100-disk-0" }, "unclear"],
  [
    "its declared MAC under another name",
    { ...box, net0: card(A) },
    [A],
    { ...box, hostname: "theirs", net0: card(A) },
    "unclear",
  ],
  ["another MAC on its only card", { ...box, net0: card(A) }, [], { ...box, net0: card(B) }, "unclear"],
  [
    "other MACs on both of its cards",
    { ...box, net0: card(A), net1: card(C) },
    [],
    { ...box, net0: card(B) },
    "stranger",
  ],
])("a guest with %s", (_, known, stated, found, judgement) => {
  expect(compare(identityIn(known, stated), identityIn(found))).toBe(judgement);
});

const [both, name, neither] = [{}, { rootfs: "data2:x" }, { rootfs: "data2:x", hostname: "theirs" }];
const root = { hostname: "theirs" };

test.each([
  ["unbroken", neither, "ours"],
  ["reused", both, "stranger"],
  ["once reused", both, "ours"],
  ["once reused", root, "stranger"],
  ["unknown", both, "ours"],
  ["unknown", name, "unclear"],
  ["unknown", root, "unclear"],
  ["unknown", neither, "stranger"],
] as const)("where the id's history is %s, a guest that differs in %j is %s", (history, change, judgement) => {
  expect(judgeByHistory(identityIn(box), identityIn({ ...box, ...change }), history)).toBe(judgement);
});

const task = (type, starttime, status = "OK") => ({ type, starttime, status });
const node = (tasks = [], more = {}) => ({ tasks, seesAll: true, reachesBack: true, ...more });

test.each([
  ["a destroy in the very second", [node([task("vzdestroy", 100)])], 100, "unknown"],
  ["a destroy in the next second", [node([task("vzdestroy", 101)])], 100, "reused"],
  [
    "a destroy with warnings, on another node",
    [node(), node([task("qmdestroy", 150, "WARNINGS: 1"), task("vzdestroy", 50)])],
    100,
    "reused",
  ],
  ["a later create", [node([task("vzcreate", 100), task("vzcreate", 101)])], 100, "reused"],
  ["a later restore", [node([task("qmrestore", 101)])], 100, "reused"],
  ["our own create, and an earlier destroy", [node([task("vzcreate", 100), task("vzdestroy", 99)])], 100, "unbroken"],
  [
    "a destroy that failed or still runs",
    [node([task("vzdestroy", 150, "not OK"), { type: "vzdestroy", starttime: 150 }])],
    100,
    "unbroken",
  ],
  ["other tasks", [node([task("vzstart", 150), task("qmdelsnapshot", 150)])], 100, "unbroken"],
  ["tasks that reach back on one node", [node(), node([], { reachesBack: false })], 100, "unbroken"],
  ["no task from that time", [node([], { reachesBack: false })], 100, "unknown"],
  ["a node whose tasks are hidden", [node(), node([], { seesAll: false })], 100, "unknown"],
  ["a destroy, and no time in state", [node([task("vzdestroy", 1)])], undefined, "once reused"],
  ["no time in state", [node([task("vzcreate", 1)])], undefined, "unknown"],
])("the history of an id with %s", (_, records, since, history) => {
  expect(historyIn(records, records.length, since)).toBe(history);
});

test("a node that does not answer may have the destroy", () => expect(historyIn([node()], 2, 100)).toBe("unknown"));

/** One node, whose record has these tasks of guest 100 and reaches back to second 50. */
const cluster = (tasks = [], rights: object = { "Sys.Audit": 1 }, oldest = 50) =>
  fakePve({
    "/nodes": [{ node: "pve1", status: "online" }],
    "/nodes/pve1/tasks": ({ vmid, since = 0, until }) =>
      vmid === 100
        ? tasks.filter(({ starttime }) => starttime >= since)
        : until >= oldest
          ? [task("startall", oldest)]
          : [],
    "/access/permissions": ({ path }) => ({ [path]: rights }),
  });

test.each([
  ["unbroken", cluster(), 100],
  ["reused", cluster([task("vzdestroy", 150)]), 100],
  ["unknown", cluster([], { "VM.Audit": 1 }), 100],
  ["unknown", cluster([], undefined, 120), 100],
  ["once reused", cluster([task("vzdestroy", 10)]), undefined],
])("PVE's tasks show a history that is %s", async (history, pve, since) => {
  expect(await historyOf(pve, 100, since)).toBe(history);
});

describe("the guest that holds our id", () => {
  const model = { noun: "VM", token: "index:VirtualMachine", fields: vmFields };
  const ask = (live, found, { memo = {}, owed = [], inputs = {}, pve = cluster([], {}) } = {}) =>
    isOurs(
      pve,
      model as never,
      { ...emptyLedger("100"), live, memo: { knownSince: "100", ...memo }, owed },
      found,
      inputs,
    );
  const making = { owed: ["baseline"], memo: { temporaryName: "pulumi-1" } };
  const destroyed = { pve: cluster([task("qmdestroy", 150)]) };

  test.each([
    ["is ours on import", {}, other, {}, true],
    ["is ours by its marks", machine, { ...machine, name: "renamed" }, {}, true],
    ["is a stranger, and ours is gone", machine, other, {}, false],
    ["is ours under the temporary name", {}, { name: "pulumi-1" }, making, true],
    ["may be ours while it is locked and has no name", {}, { lock: "clone" }, making, true],
    ["is a rival's if it has no name and no lock", {}, {}, making, false],
    ["is a rival's if it has another name", {}, { name: "theirs", lock: "clone" }, making, false],
    [
      "is ours under the name that our create gave it",
      { ...box, hostname: "pulumi-1" },
      box,
      { memo: { name: "web" } },
      true,
    ],
    [
      "is ours under its temporary name until it is renamed",
      { ...box, hostname: "pulumi-1" },
      { ...box, hostname: "pulumi-1" },
      { ...destroyed, memo: { name: "web" } },
      true,
    ],
    ["is a stranger if it has no name at all", box, { rootfs: box.rootfs }, destroyed, false],
    [
      "is ours by an unbroken history",
      { ...box, net0: card(A) },
      { ...box, hostname: "other" },
      { pve: cluster() },
      true,
    ],
    [
      "is a stranger after a destroy",
      box,
      { ...box, hostname: "theirs" },
      { ...destroyed, memo: { name: "web" } },
      false,
    ],
    [
      "is ours by its MAC under another name, where the history does not tell",
      { ...box, net0: card(A) },
      { ...box, net0: card(A), hostname: "other" },
      {},
      true,
    ],
    [
      "is ours by its MAC and name after a restore",
      { ...box, net0: card(A) },
      { ...box, net0: card(A) },
      destroyed,
      true,
    ],
    ["is ours by its UUID under another name after a restore", machine, { ...machine, name: "other" }, destroyed, true],
    [
      "is ours by its MAC under another name, when it was destroyed and then restored",
      { ...box, net0: card(A) },
      { ...box, net0: card(A), hostname: "other" },
      { pve: cluster([task("vzdestroy", 150), task("vzrestore", 160)]) },
      true,
    ],
    [
      "is a stranger with our MAC, if it was made at another time",
      { ...box, net0: card(A), meta: "ctime=1" },
      { ...box, net0: card(A), hostname: "theirs", meta: "ctime=2" },
      destroyed,
      false,
    ],
    [
      "is no proof by a declared MAC",
      machine,
      { ...other, net0: machine.net0 },
      { inputs: { networks: { net0: { macAddress: A } } } },
      false,
    ],
    [
      "is no proof by a declared UUID",
      machine,
      { ...other, smbios1: machine.smbios1 },
      { inputs: { smbios: { uuid: "aa-1" } } },
      false,
    ],
    [
      "is no proof by a declared generation id",
      machine,
      { ...other, vmgenid: "g-1" },
      { inputs: { generationId: "g-1" } },
      false,
    ],
  ])("%s", async (_, live, found, options, ours) => expect(await ask(live, found, options)).toBe(ours));

  test("is left to the user if it is a stranger with our name", () =>
    expect(ask(machine, { ...other, name: "web" })).rejects.toThrow(
      /VM 100 has the name in state, "web".*state delete.*import proxmox:index:VirtualMachine <name> 100/,
    ));

  test("is left to the user if only a MAC matches, and the id was used again", () =>
    expect(ask({ ...box, net0: card(A) }, { ...box, net0: card(A), hostname: "theirs" }, destroyed)).rejects.toThrow(
      "cannot be told from another guest",
    ));

  test("is left to the user if the id was used again after a restore", () => {
    const pve = cluster([task("vzrestore", 150), task("vzdestroy", 160)]);
    return expect(
      ask({ ...box, net0: card(A) }, { ...box, net0: card(A), hostname: "theirs" }, { pve }),
    ).rejects.toThrow("cannot be told from another guest");
  });

  test("is left to the user where nothing tells", () =>
    expect(ask(box, { ...box, hostname: "other" })).rejects.toThrow(/cannot be told from another guest.*left alone/));
});

test.each([
  ["the same guest, imported earlier", machine, "50", true],
  ["a later guest with the id", other, "200", true],
  ["another guest of the same second", other, "100", true],
  ["an earlier guest with the id", other, "50", false],
  ["another guest, in state that has no time", other, undefined, false],
])("whether a guest is held by a resource that knows %s", (_, live, knownSince, held) => {
  const ledger = (config, memo) => ({ ...emptyLedger("100"), live: config, memo });
  expect(isHeldBy(ledger(machine, { knownSince: "100" }), ledger(live, knownSince ? { knownSince } : {}))).toBe(held);
});
