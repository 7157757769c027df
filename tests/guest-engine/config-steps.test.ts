import { configure, joinPool, makeTemplate, migrate, moveDisksHome } from "../../provider/resources/guest/steps";
import { vmModel } from "../../provider/resources/vm";
import { STOPPED, does, says, situationOf, taken, volume } from "./situation";

describe("configure", () => {
  const step = configure(
    async (guest, changes, { target }) =>
      void guest["log"].push(`${changes.map(({ key, after }) => `${key}=${after}`)} for ${target["@vmid"]}`),
  );
  const unnamed = { live: { name: "pulumi-1" }, state: { name: "web", temporaryName: "pulumi-1" } };
  does(step, [
    ["nothing without a change", {}, []],
    [
      "nothing that has a step of its own",
      { inputs: { node: "pve2", pool: "lab", started: false, template: true, vmId: 200 } },
      [],
    ],
    ["writes the options that differ", { inputs: { name: "web", description: "new" } }, ["description=new for 100"]],
    ["names a new guest", { ...unnamed, inputs: { description: "new" } }, ["description=new,name=web for 100"]],
    [
      "names it once",
      { ...unnamed, inputs: { description: "new", name: "site" } },
      ["description=new,name=site for 100"],
    ],
    ["leaves a name that it has been given", { state: unnamed.state }, []],
    ["leaves a guest without a name alone", { live: { name: undefined } }, []],
  ]);
  test("tells what it writes, so that it is asked again", () =>
    expect(step(situationOf(unnamed))[0].writes).toEqual([
      { key: "name", before: "pulumi-1", after: "web", edits: [] },
    ]));
});

describe("joinPool", () => {
  does(joinPool, [
    ["nothing for other changes", { inputs: { description: "new" } }, []],
    ["moves into a pool", { inputs: { pool: "lab" } }, ["PUT /pools poolid=lab allow-move=true vms=100"]],
    [
      "leaves a pool",
      { live: { "@pool": "lab" }, oldInputs: { pool: "lab" } },
      ["PUT /pools poolid=lab delete=true vms=100"],
    ],
  ]);
  test("knows the pool without asking", async () =>
    expect((await taken(joinPool, { inputs: { pool: "lab" } })).live["@pool"]).toBe("lab"));
});

describe("makeTemplate", () => {
  const converting = { live: STOPPED, inputs: { template: true } };
  const onRead = (config) => ({ ...config, template: "1" });
  does(makeTemplate, [
    ["nothing unless asked", {}, []],
    ["nothing to a template", { live: { template: "1" } }, []],
    ["converts", { ...converting, onRead }, ["POST template", "read"]],
  ]);
  test("fails if PVE did not convert", () =>
    expect(taken(makeTemplate, converting)).rejects.toThrow("did not make VM 100 a template"));
  test.each([
    [undefined, [["pve1", { vmid: 100 }]]],
    ["UPID", []],
  ])("waits for a task that PVE does not name: %s", async (upid, waits) => {
    const seen = [];
    await taken(makeTemplate, {
      ...converting,
      onRead,
      client: { task: async () => ({ upid }), waitForIdle: async (...args) => void seen.push(args) },
    });
    expect(seen).toEqual(waits);
  });
});

const model = {
  mobility: {
    ...vmModel.mobility,
    moveDisk: async (guest, { slot }, { storage, format }) => guest.log.push(`move ${slot} to ${storage} ${format}`),
  },
};
const disks = { scsi0: `${volume(0)},size=1G`, scsi1: `${volume(1)},size=1G` };
const cargo = (slot, n) => ({ slot, path: ["disks", slot], volume: volume(n) });

describe("migrate", () => {
  const moving = (move = {}, more = {}) => ({
    inputs: { node: "pve2" },
    live: disks,
    model,
    migration: { from: "pve1", to: "pve2" },
    facts: {
      move: { from: "pve1", to: "pve2", path: ["node"], obstacles: [], passage: { legs: [], map: new Map() }, ...move },
    },
    ...more,
  });
  const along = (legs, map = []) => moving({ passage: { legs, map: new Map(map) } });
  const direct = { cargo: cargo("scsi0", 0), arrives: "data", ends: "data", copies: 1 };
  const before = {
    cargo: cargo("scsi0", 0),
    first: { storage: "dir", format: "qcow2" },
    arrives: "zfs",
    ends: "zfs",
    copies: 2,
  };
  const after = { cargo: cargo("scsi1", 1), arrives: "dir", ends: "zfs", copies: 2 };
  const MIGRATES = "[migration] node migrates the VM from pve1 to pve2";
  const POST = "POST migrate target=pve2 online=true with-local-disks=true";

  says(migrate, [
    ["nothing without a move", {}, []],
    ["that it migrates live", along([direct]), [`${MIGRATES} while it runs.`]],
    [
      "that a stopped guest migrates",
      moving({}, { live: STOPPED, inputs: { node: "pve2", started: true } }),
      [`${MIGRATES}.`],
    ],
    ["that a guest that stops migrates", moving({}, { inputs: { node: "pve2", started: false } }), [`${MIGRATES}.`]],
    ["that it migrates while it is down", moving({}, { goal: { stopFor: {} } }), [`${MIGRATES}.`]],
    [
      "that it is drained",
      moving({ path: [] }, { inputs: {} }),
      [
        "[migration] avoidNodes migrates the VM from pve1 to an allowed node (pve2, as things stand) while it runs. (unknown: node)",
      ],
    ],
    ["nothing once it has arrived", moving({}, { live: { "@node": "pve2" } }), []],
    [
      "nothing once it has left for any node",
      moving({}, { live: { "@node": "pve3" }, migration: { from: "pve1" } }),
      [],
    ],
    [
      "that it has still to leave",
      moving({ to: undefined, passage: undefined }, { inputs: {}, migration: { from: "pve1" } }),
      [/to an allowed node while/],
    ],
    [
      "what is in the way",
      moving({ obstacles: [{ path: ["node"], message: "is tied." }] }),
      ["refused: node is tied."],
    ],
    [
      "why it stays",
      moving({ mayStay: true, obstacles: [{ path: [], message: "It is tied." }] }, { migration: undefined }),
      [/It is tied.* \(unknown: node\)$/],
    ],
    [
      "each detour",
      along([before, after]),
      [
        /^disks.scsi0 goes to zfs by way of dir as qcow2 on pve1.*\(unknown: disks.scsi0.format\)/,
        /^disks.scsi1 goes to zfs by way of dir on pve2, .*step.$/,
        /migrates/,
      ],
    ],
    [
      "a detour that keeps the format",
      along([{ ...before, first: { storage: "dir", format: "raw" } }]),
      [/by way of dir on pve1, .*step.$/, /migrates/],
    ],
    [
      "that an unknown node may move it",
      { unknown: ["node"] },
      [/^node is not known yet, and may move the VM. If it turns out not to be pve1.*\(unknown: node\)/],
    ],
    [
      "that unknown allowedNodes may move it",
      { unknown: ["allowedNodes"] },
      [/^allowedNodes .*turns out to lack pve1/],
    ],
    ["nothing of those beside a declared node", { unknown: ["allowedNodes"], inputs: { node: "pve1" } }, []],
  ]);
  does(migrate, [
    [
      "migrates, and reads where the guest is",
      { ...along([direct], [["data", "data"]]), state: { node: "pve2", storage: "data" } },
      [POST, "read as ours"],
      { node: undefined, storage: undefined, homes: {} },
    ],
    [
      "maps storages",
      along(
        [],
        [
          ["a", "b"],
          ["c", "d"],
        ],
      ),
      [`${POST} targetstorage=a:b,c:d`, "read as ours"],
    ],
    [
      "moves a disk first, and remembers where each is to end",
      along([before, after]),
      ["move scsi0 to dir qcow2", POST, "read as ours"],
      { homes: { scsi0: "zfs", scsi1: "zfs" } },
    ],
    [
      "remembers no storage that is declared",
      { ...along([after]), inputs: { node: "pve2", disks: { scsi1: { storage: "zfs" } } } },
      [POST, "read as ours"],
      { homes: {} },
    ],
    [
      "does not move a disk twice",
      { ...along([before]), live: { scsi0: "dir:100/vm-100-disk-0.qcow2" } },
      [POST, "read as ours"],
    ],
    [
      "converts a disk on its own storage",
      along([{ ...before, first: { storage: "data", format: "qcow2" } }]),
      ["move scsi0 to data qcow2", POST, "read as ours"],
    ],
  ]);
  test("moves the disk of that very slot", async () => {
    const { log } = await taken(migrate, along([{ ...before, cargo: cargo("scsi1", 1) }]));
    expect(log[0]).toBe("move scsi1 to dir qcow2");
  });
  test("counts as a load on its node and on every storage, and is stopped by Ctrl-C", async () => {
    const seen = [];
    const client = {
      throttled: (load, work) => seen.push(load) && work(),
      task: async (...call) => seen.push(call[3]) && {},
    };
    await taken(migrate, { ...along([], [["data", "zfs"]]), client });
    expect(seen).toEqual([
      { node: "pve1", storages: ["data", "zfs"] },
      { label: "migrating VM 100 to pve2", stopOnAbort: true },
    ]);
  });
  test.each([{ to: undefined }, { passage: undefined }])("fails without %j", (move) =>
    expect(taken(migrate, moving(move))).rejects.toThrow("is missing"),
  );
});

describe("moveDisksHome", () => {
  const routes = { "/nodes/pve1/storage": ["data", "zfs"].map((storage) => ({ storage, content: "images" })) };
  const bound = (homes, more = {}, state = {}) => ({ live: disks, model, routes, state: { homes, ...state }, ...more });
  const asQcow2 = { inputs: { clone: { format: "qcow2" } } };
  test("has no action where every disk is at home", () => expect(moveDisksHome(situationOf({}))).toEqual([]));
  does(moveDisksHome, [
    [
      "moves the disks that are elsewhere",
      bound({ scsi0: "data", scsi1: "zfs" }),
      ["move scsi1 to zfs undefined"],
      { homes: {} },
    ],
    [
      "leaves a disk whose storage is declared",
      bound({ scsi1: "zfs" }, { inputs: { disks: { scsi1: { storage: "data" } } } }),
      [],
    ],
    ["leaves a disk whose home the node lacks", bound({ scsi1: "gone" }), []],
    [
      "gives a new clone its format",
      bound({ scsi0: "data" }, asQcow2, { temporaryName: "pulumi-1" }),
      ["move scsi0 to data qcow2"],
    ],
    ["converts no disk later", bound({ scsi0: "data" }, asQcow2), []],
  ]);
});
