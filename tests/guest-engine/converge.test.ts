import { ApiError, TaskError } from "../../provider/pve";
import { converge, preview } from "../../provider/resources/guest/converge";
import { recover } from "../../provider/resources/guest/recovery";
import { keepingMark, setMark, withoutMark } from "../../provider/resources/guest/restart-mark";
import { RUNNING, STOPPED, guestOf, ledgerOf, pending, planOf, situationOf, volume } from "./situation";

const notice = { path: ["cpu"], message: "hurts." };

test.each([
  [false, ["unknown node", "refuse cpu hurts.", "disrupt stop cpu hurts.", "warn cpu hurts."]],
  [true, ["unknown node"]],
])("the preview says what the steps would do, but not of a new guest: %s", (creating, lines) => {
  const said = [];
  const say =
    (verb) =>
    (...words) =>
      said.push([verb, ...words.slice(0, verb === "unknown" ? 1 : undefined)].join(" "));
  const steps = [
    () => [{ unknownOutputs: ["node"], refusal: notice }, { harm: "silent" }],
    () => [{ harm: "stop", notice }, { notice }],
  ];
  preview(steps, situationOf({}), {
    creating,
    markUnknown: say("unknown"),
    refuse: say("refuse"),
    disrupt: say("disrupt"),
    warn: say("warn"),
  } as never);
  expect(said).toEqual(lines);
});

describe("the update", () => {
  async function run(steps, given = {}) {
    const ledger = ledgerOf(given);
    const guest = guestOf(given, ledger);
    const job = {
      inputs: given["inputs"] ?? {},
      oldInputs: {},
      ledger,
      plan: () => planOf(given, ledger),
      wrote: ([{ key }]) => guest.log.push(`wrote ${key}`),
    };
    const error = await converge(guest, job as never, steps).catch((error) => error.message);
    return { guest, log: guest.log, error };
  }
  const logging = (line, more = {}) => ({ run: (guest) => void guest.log.push(line), ...more });
  const rename = () => [{ run: (guest) => guest.note({ name: "other" }) }];
  const writing = (after) => logging("write", { writes: [{ key: "cores", after }] });

  test("runs each step once, in order, and then forgets its progress", async () => {
    const { guest, log } = await run([() => [logging("a"), { notice }], () => [logging("b", { harm: "stop" })]], {
      state: { refused: ["cores"] },
    });
    expect([log, guest.state.refused]).toEqual([["a", "b"], []]);
  });

  test("asks each step about the guest as it is by then, with nothing unknown", async () => {
    const step = ({ live, unknown, isUnknown }) => [logging(`${live.name} ${unknown.length} ${isUnknown("cpu")}`)];
    expect((await run([rename, step])).log).toEqual(["other 0 false"]);
  });

  test.each([
    [{ notice }, "The preview did not announce this: cpu hurts."],
    [{}, "The preview did not announce this: erase other"],
  ])("runs no harm that it did not foresee", async (more, message) => {
    const { log, error } = await run([
      rename,
      ({ live }) => [logging("erase", { harm: `erase ${live.name}`, ...more })],
    ]);
    expect([log, error]).toEqual([[], expect.stringContaining(message)]);
  });

  test("does not write the same again, unless the guest's power has changed", async () => {
    const step = () => [writing("2")];
    const powerOff = () => [{ run: (guest) => guest.note(STOPPED) }];
    expect((await run([step, step, powerOff, step])).log).toEqual(["write", "wrote cores", "write", "wrote cores"]);
  });

  test("asks a step that keeps writing five times", async () => {
    let round = 0;
    const { log } = await run([() => [writing(String(round++)), logging("and")]]);
    expect(log.filter((line) => line === "write")).toHaveLength(5);
  });

  test.each([
    [{}, false],
    [{ cpu: { cores: 2 } }, true],
    [{ reboot: "never" }, true],
  ])("under %j a change may stay pending: %s", async (inputs, accepts) =>
    expect((await run([], { inputs })).guest.acceptsPending).toBe(accepts),
  );

  test("undoes what it has begun when a step fails, the latest first", async () => {
    const undoable = (name) => logging(name, { undo: (guest) => void guest.log.push(`undo ${name}`) });
    const failing = { ...undoable("b"), run: () => Promise.reject(new Error("failed")) };
    const { log, error } = await run([() => [undoable("a"), logging("plain"), failing], () => [undoable("c")]]);
    expect([log, error]).toEqual([["a", "plain", "read as ours", "undo b", "undo a"], "failed"]);
  });
});

describe("after a failure", () => {
  const START = "POST status/start";
  const down = { live: STOPPED, state: { owed: ["start"] } };
  const taskError = () => new TaskError({ label: "starting", upid: "", exitStatus: "no start", log: [] });
  const failing =
    (pattern, times = 1, error = taskError) =>
    (line) => {
      if (pattern.test(line) && times-- > 0) throw error();
    };
  async function recovered(before, after, begun = []) {
    const guest = guestOf(after);
    const { message } = (await recover(guest, situationOf(before), begun, new Error("failed"))) as Error;
    return { log: guest.log, message, owed: guest.state.owed };
  }

  test.each([
    ["a guest that was never taken down is left alone", {}, {}, [], "failed"],
    ["a guest that was off stays off", { live: STOPPED, inputs: { started: true } }, down, [], "failed"],
    ["a guest that was to stop stays off", { inputs: { started: false } }, down, [], "failed"],
    ["a guest that ran is started again", {}, down, ["read as ours", START], "failed\nVM 100 was started again."],
    ["a guest whose shutdown failed is not started", {}, { state: down.state }, ["read as ours"], "failed"],
    ["a template is not started", {}, { ...down, live: { ...STOPPED, template: "1" } }, ["read as ours"], "failed"],
    [
      "the mark comes off a guest that runs",
      {},
      { live: { "@restarting": "1" } },
      ["read as ours", "PUT config delete=tags", "read"],
      "failed",
    ],
    [
      "the mark stays on a guest that is down",
      {},
      { live: { ...STOPPED, "@restarting": "1" } },
      ["read as ours"],
      "failed",
    ],
  ])("%s", async (_, before, after, log, message) =>
    expect(await recovered(before, after)).toMatchObject({ log, message }),
  );

  test("it waits for the guest's own tasks, and passes on what an undo says", async () => {
    const waits = [];
    const { message } = await recovered({}, { client: { waitForIdle: async (...args) => void waits.push(args) } }, [
      { undo: () => "It is back." },
    ]);
    expect([waits, message]).toEqual([[["pve1", { vmid: 100 }]], "failed\nIt is back."]);
  });

  test.each([
    ["a container's root", { key: "rootfs", before: "data:a,size=1G", after: "size=1G,acl=1", edits: [] }],
    ["a root that has no size yet", { key: "rootfs", before: "data:a", after: "size=2G", edits: [] }],
    [
      "a disk that was added",
      planOf({ inputs: { disks: { sata2: { volume: "/dev/sdc" } } } }, ledgerOf({})).changes[0],
    ],
  ])("%s is never written back", async (_, written) => {
    const first = situationOf({ live: { [written.key]: written.before } });
    const guest = guestOf({ ...down, live: { ...STOPPED, [written.key]: written.after }, fail: failing(/start/) });
    await recover(guest, { ...first, plan: { ...first.plan, changes: [written] } }, [], new Error("failed"));
    expect(guest.log).toEqual(["read as ours", START]);
  });

  test("a guest that was started again is owed its wait, and no start", async () =>
    expect((await recovered({}, down)).owed).toEqual(["wait"]));

  test("nothing is done to a guest that cannot be read", async () => {
    const { log, message } = await recovered({}, { ...down, fail: failing(/^read/) }, [
      { undo: (guest) => guest.log.push("undo") },
    ]);
    expect([log, message]).toEqual([
      ["read as ours"],
      expect.stringMatching(/^failed\nVM 100 could not be checked after that: starting failed/),
    ]);
  });

  test("it is started though something could not be put back", async () => {
    const { log, message } = await recovered({}, down, [{ undo: () => Promise.reject(new Error("stuck")) }]);
    expect([log.at(-1), message]).toEqual([
      START,
      expect.stringMatching(/could not be put back as it was: stuck\nVM 100 was started/),
    ]);
  });

  const old = {
    cores: "2",
    memory: "512",
    scsi0: `${volume(0)},size=1G`,
    sata1: "/dev/sdb",
    ide2: "local:iso/a.iso,media=cdrom,size=1M",
    cipassword: "a",
  };
  const change = {
    live: { ...old, cores: "3", ...pending({ cores: "2" }) },
    inputs: {
      cpu: { cores: 64 },
      memory: { size: "1G" },
      networks: { net0: { vlan: 5 } },
      pool: "lab",
      disks: { scsi0: { cache: "unsafe" }, sata1: { cache: "unsafe" } },
      cdroms: { ide2: { file: "local:iso/b.iso" } },
      cloudInit: { password: "b" },
    },
  };
  const written = { ...planOf(change, ledgerOf(change)).target, ...STOPPED, memory: "512", "@current": undefined };

  test("a guest that does not start with the change gets back its options, but no volume or password", async () => {
    const { log, message } = await recovered(change, { ...down, live: written, fail: failing(/start/) });
    expect(log).toEqual(["read as ours", START, `PUT config cores=2 ide2=${old.ide2} delete=net0`, "read", START]);
    expect(message).toMatch(
      "does not start with the change, so it runs with its former cpu.cores, networks.net0, cdroms.ide2 again.",
    );
  });

  test.each([
    ["nothing was changed", {}, down.live, taskError],
    ["the start never reached PVE", change, written, () => new Error("unreachable")],
  ])("no option goes back where %s", async (_, before, live, error) => {
    const { log, message, owed } = await recovered(before, { ...down, live, fail: failing(/start/, 1, error) });
    expect([log, message, owed]).toEqual([
      ["read as ours", START],
      expect.stringContaining("could not be started again"),
      ["start", "wait"],
    ]);
  });
});

describe("the mark of a restart", () => {
  const TAG = "pulumi-restarting-100";
  const marked = { "@restarting": "1" };

  test.each([
    [`a;${TAG};b`, { tags: "a;b", ...marked }],
    [TAG, marked],
    ["pulumi-restarting-9000,a", { tags: "pulumi-restarting-9000,a" }],
  ])("the tags %s read as %j", (tags, config) =>
    expect(withoutMark({ ...RUNNING, tags })).toEqual({ ...RUNNING, ...config }),
  );

  test("outlasts a change to the tags", () => {
    expect([keepingMark({ ...RUNNING, ...marked }, "a;b"), keepingMark(RUNNING, "a")]).toEqual([`a;b;${TAG}`, "a"]);
  });

  test.each([
    [{ tags: "a" }, true, [`PUT config tags=a;${TAG}`, "read"]],
    [{ tags: "a", ...marked }, false, ["PUT config tags=a", "read"]],
    [marked, true, []],
    [{}, false, []],
  ])("on %j, is set to %s", async (live, wanted, log) => {
    const guest = guestOf({ live });
    await setMark(guest, wanted);
    expect(guest.log).toEqual(log);
  });

  test.each([
    [{}, 403, false],
    [{}, 500, true],
    [marked, 403, true],
  ])("on %j, a write that is answered with %i fails the update: %s", async (live, status, fails) => {
    const fail = () => {
      throw new ApiError({ request: { method: "PUT", path: "" }, status, reason: "no" });
    };
    const guest = guestOf({ live, fail });
    const failed = await setMark(guest, live !== marked).then(
      () => false,
      () => true,
    );
    expect([failed, guest.live]).toEqual([fails, { ...RUNNING, ...live }]);
  });
});
