import { stepDigest } from "../../provider/resources/guest/provision-fields";
import { sourcesIn } from "../../provider/resources/guest/sources";
import { afterStart, bake, provision, recordSource, restart, start, stop } from "../../provider/resources/guest/steps";
import { runProvision } from "../../provider/resources/guest/steps/provision";
import { STOPPED, does, guestOf, says, situationOf, taken } from "./situation";

const [A, B, C] = ["a", "b", "c"].map((run) => ({ run }));
const done = (...steps) => ({ provisioned: steps.map(stepDigest) });
const SHUTDOWN = "POST status/shutdown timeout=180 forceStop=true";

describe("provision", () => {
  const runsFrom = (index) => [`provision[${index}] runs in the VM, with the steps after it.`];
  says(provision, [
    ["nothing without steps", {}, []],
    ["nothing of steps that have run", { inputs: { provision: [A, B] }, state: done(A, B) }, []],
    ["nothing where one was taken out", { inputs: { provision: [A, C] }, state: done(A, B, C) }, []],
    ["nothing of a template", { inputs: { provision: [A], template: true } }, []],
    ["that the first runs", { inputs: { provision: [A] } }, runsFrom(0)],
    ["that a changed one runs", { inputs: { provision: [A, C, B] }, state: done(A, B) }, runsFrom(1)],
    ["that steps run again in another order", { inputs: { provision: [B, A] }, state: done(A, B) }, runsFrom(1)],
    ["nothing beside a rebuild", { inputs: { provision: [A] }, goal: { rebuildFor: ["clone"] } }, []],
    [
      "that it waits for a stopped guest",
      { inputs: { provision: [A] }, live: STOPPED },
      [/^provision\[0\] waits for an update in which the VM runs/],
    ],
  ]);
});

describe("provisioning", () => {
  const CLOUD_INIT = expect.stringContaining("cloud-init status --wait");
  const withDrive = { live: { "@cloudinit": "slot=ide2" } };

  /** Each script exits with the code that `codes` has for a word in it, or else with 0. */
  async function provisioned(given, codes = {}, isWindows = false) {
    const guest = guestOf(given);
    const [scripts, jobs] = [[], new Set()];
    const askWithData = async (_verb, job, _limit, script) => {
      scripts.push(script);
      jobs.add(job);
      const [, code = 0] = Object.entries(codes).find(([word]) => script.includes(word)) ?? [];
      return { words: ["exited", String(code)], data: [] };
    };
    const shell = {
      pve: guest.pve,
      label: guest.label,
      dialect: { interpreter: ["sh"] },
      isWindows,
      askWithData,
      status: () => {},
      clean: async () => {},
    };
    const error = await runProvision(guest, shell as never).catch(({ message }) => message);
    return { scripts, jobs: jobs.size, error, provisioned: guest.state.provisioned };
  }

  test.each([
    [
      "runs every step in order",
      { inputs: { provision: [A, B] } },
      {},
      { scripts: ["a", "b"], ...done(A, B), error: undefined },
    ],
    ["runs the same step twice as two jobs", { inputs: { provision: [A, A] } }, {}, { jobs: 2 }],
    [
      "repeats no finished step",
      { ...withDrive, inputs: { provision: [A, C] }, state: done(A, B) },
      {},
      { scripts: ["c"], ...done(A, C) },
    ],
    [
      "stops at a failure, which stays owed",
      { inputs: { provision: [A, B, C] } },
      { b: 3 },
      { scripts: ["a", "b"], ...done(A), error: expect.stringMatching(/^provision\[1\].*3/) },
    ],
    ["forgets the steps after a changed one", { inputs: { provision: [A, C] }, state: done(A, B) }, { c: 1 }, done(A)],
    [
      "waits for cloud-init first, warnings or not",
      { ...withDrive, inputs: { provision: [B] } },
      { cloud: 2 },
      { scripts: [CLOUD_INIT, "b"] },
    ],
    [
      "fails if cloud-init has",
      { ...withDrive, inputs: { provision: [B] } },
      { cloud: 1 },
      { scripts: [CLOUD_INIT], error: expect.stringMatching(/^cloud-init/) },
    ],
    [
      "leaves cloud-init to waitFor",
      { ...withDrive, inputs: { provision: [B], waitFor: { cloudInit: false } } },
      {},
      { scripts: ["b"] },
    ],
  ])("%s", async (_, given, codes, outcome) => expect(await provisioned(given, codes)).toMatchObject(outcome));

  test("does not look for cloud-init on Windows", async () =>
    expect((await provisioned({ ...withDrive, inputs: { provision: [B] } }, {}, true)).scripts).toEqual(["b"]));
});

describe("afterStart", () => {
  const hooked = { afterStart: { run: "true" } };
  does(afterStart, [
    ["settles the hook", { state: { owed: ["afterStart"] } }, [], { owed: [] }],
    [
      "keeps it for a guest that stays off",
      { live: STOPPED, state: { owed: ["afterStart"] } },
      [],
      { owed: ["afterStart"] },
    ],
  ]);
  test("has no action unless it is owed", () => expect(afterStart(situationOf({ inputs: hooked }))).toEqual([]));
  does(start, [
    [
      "owes it after a start",
      { live: STOPPED, inputs: { ...hooked, started: true } },
      ["POST status/start"],
      { owed: ["wait", "afterStart"] },
    ],
    [
      "not after a new guest's first",
      { live: STOPPED, inputs: { ...hooked, started: true }, state: { temporaryName: "pulumi-1" } },
      ["POST status/start"],
      { owed: ["wait"] },
    ],
  ]);
  does(restart, [
    [
      "owes it from the shutdown on",
      { inputs: hooked, state: { owed: ["restart"] } },
      [SHUTDOWN, "read"],
      { owed: ["start", "afterStart"] },
    ],
  ]);
  does(stop, [
    [
      "does not owe it for a guest that stays off",
      { inputs: { ...hooked, started: false } },
      [SHUTDOWN, "read"],
      { owed: [] },
    ],
  ]);
});

describe("bake", () => {
  const baking = (inputs = {}, more = {}) => ({
    live: STOPPED,
    inputs: { template: true, waitFor: { agent: true }, ...inputs },
    model: { interfaces: async () => [] },
    ...more,
  });
  const switchingOff = (status) =>
    baking({ waitFor: { poweredOff: true } }, { routes: { "/nodes/pve1/qemu/100/status/current": { status } } });
  says(bake(), [
    ["nothing of a VM", baking({ template: false }), []],
    ["nothing of a template with nothing to run", baking({ waitFor: {} }), []],
    ["nothing of one that is finished", baking({}, { live: { template: "1" } }), []],
    [
      "that it seals",
      baking(),
      [
        "[stop] template bakes the VM, which clears its machine id and SSH host keys, and shuts it down. (unknown: revision)",
      ],
    ],
    ["that it does not", baking({ seal: false }), [/bakes the VM and shuts it down/]],
  ]);
  says(stop, [["nothing of a guest that is baked first", baking({}, { live: {} }), []]]);
  says(restart, [["nothing beside a rebuild", { goal: { restarts: true, rebuildFor: ["clone"] } }, []]]);
  does(bake(), [
    ["boots, waits and shuts down", baking({ seal: false }), ["POST status/start", SHUTDOWN, "read"], { baked: true }],
    ["lets an image switch itself off", switchingOff("stopped"), ["POST status/start", "read"], { baked: true }],
    ["only shuts down what is baked already", baking({}, { live: {}, state: { baked: true } }), [SHUTDOWN, "read"]],
  ]);
  test("a bake that fails is not taken for done", async () => {
    const given = {
      ...switchingOff("running"),
      state: { baked: true },
      inputs: { template: true, provision: [A], waitFor: { poweredOff: true } },
    };
    const guest = guestOf(given);
    await expect(bake()(situationOf(given))[0].run(guest as never)).rejects.toThrow();
    expect(guest.state.baked).toBe(false);
  });
  test("fails if the image stays on", () =>
    expect(taken(bake(), switchingOff("running"))).rejects.toThrow(
      /300000 ms for VM 100 to switch itself off. Look at its console/,
    ));
});

describe("recordSource", () => {
  const [older, newer] = [9000, 9001].map((vmId) => ({ clone: { vmId } }));
  const changed = (more = {}) => ({ oldInputs: older, inputs: { ...newer, ...more } });
  const rebuilding = changed({ onSourceChange: "rebuild" });
  says(recordSource, [
    ["nothing of the same source", { oldInputs: older, inputs: older }, []],
    [
      "that another source changes nothing",
      changed(),
      [/^clone matters at create only.*onSourceChange: "rebuild", or .*replaceOnChanges: \["clone"\]/],
    ],
    ["that it may rebuild", { ...changed(), unknown: ["onSourceChange"] }, [/^clone may rebuild the guest/]],
    ["nothing where a rebuild says it", rebuilding, []],
  ]);
  does(recordSource, [
    ["notes the new source", changed(), [], { sources: sourcesIn(newer, false), revision: undefined }],
    ["keeps the old one until the rebuild", rebuilding, [], { sources: sourcesIn(older, false) }],
    [
      "gives a new guest a revision",
      { inputs: older, state: { temporaryName: "pulumi-1" } },
      [],
      { revision: expect.stringMatching(/^[0-9a-f]{16}$/), isCloned: true },
    ],
    ["notes that it is no clone", { state: { temporaryName: "pulumi-1" } }, [], { isCloned: false }],
    ["gives it only one", { state: { temporaryName: "pulumi-1", revision: "first" } }, [], { revision: "first" }],
  ]);
});
