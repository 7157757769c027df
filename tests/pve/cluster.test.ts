import { Readable } from "node:stream";
import {
  isForbidden,
  isVmIdTaken,
  systemClock,
  TaskError,
  UnknownOutcomeError,
  WaitTimeoutError,
} from "../../provider/pve";
import { findGuest } from "../../simulator/guests/store";
import { volumesOf } from "../../simulator/storage";
import { startTestSimulator, type TestSimulator } from "../support/simulator";
import { connect, failureOf, inTurn, refuse, scripted, upid } from "./server";

let sim: TestSimulator;
afterEach(() => sim?.stop());

async function start(options = {}) {
  sim = await startTestSimulator(options);
  await sim.api.post("/nodes/pve1/qemu", { vmid: 9000, scsi0: "data:8", template: 1 });
}
const client = (settings = {}) =>
  connect(
    { endpoints: [sim.endpoint], apiToken: sim.apiToken, fingerprints: [sim.fingerprint], ...settings },
    sim.clock,
  );
const clone = (pve, newid: number, options = {}) =>
  pve.task("POST", "/nodes/pve1/qemu/9000/clone", { newid, full: true }, { label: "cloning", ...options });
const count = (pattern: RegExp) =>
  sim.providerRequests().filter(({ method, path }) => pattern.test(`${method} ${path}`)).length;
const range = (length: number, first = 0) => Array.from({ length }, (_, index) => first + index);
/** On the wall clock, where a task is sure to be still running at the next request. */
const clonesTaking = (ms: number) => ({ clock: systemClock, profile: { durations: { qmclone: ms } } });

async function limitedToken() {
  await sim.api.post("/access/users", { userid: "ops@pve" });
  const { value } = await sim.api.post("/access/users/ops@pve/token/ci", { privsep: 1 });
  return { apiToken: `ops@pve!ci=${value}` };
}

describe("tasks", () => {
  test("an open console is not waited for", async () => {
    await start();
    const console = sim.cluster.tasks.start(
      { node: "pve1", type: "vncproxy", id: 9000, user: "root@pam" },
      () => new Promise(() => {}),
    );
    await client().pve.waitForIdle("pve1", { vmid: 9000 });
    expect(sim.cluster.tasks.running()).toEqual([console]);
  });

  test("a long task shows its progress, and reads each line of its log once", async () => {
    const log = [10, 43, 43, 90].map((percent) => ({ t: `transferred 1 GiB of 8 GiB (${percent}.00%)` }));
    let written = 0;
    const { pve, statuses, requests } = await scripted(({ path, params }) => {
      if (path.endsWith("/log")) return log.slice(Number(params.get("start")), ++written);
      return written < log.length ? { status: "running" } : { status: "stopped", exitstatus: "OK" };
    });
    await pve.waitForTask(upid("qmclone"), { label: "cloning" });
    expect(statuses).toEqual(["cloning", "cloning: 10%", "cloning: 43%", "cloning: 90%"]);
    expect(requests.flatMap(({ params }) => params.getAll("start"))).toEqual(["0", "1", "2", "3"]);
  });

  test("twenty tasks on one node share their polling", async () => {
    let running = true;
    const upids = range(20).map((pid) => upid("qmstart", 100 + pid, pid));
    const { pve, requests } = await scripted(({ path }) => {
      if (path.endsWith("/status")) return running ? { status: "running" } : { status: "stopped", exitstatus: "OK" };
      running = requests.length < 10;
      return running ? upids.map((id) => ({ upid: id })) : [];
    });
    await Promise.all(upids.map((id) => pve.waitForTask(id, { label: "starting" })));
    expect(requests.length).toBeLessThan(60);
    expect(requests.filter(({ path }) => path.endsWith("/tasks")).length).toBeGreaterThan(1);
  });

  test("a failed task's error has the end of its log, and warnings are shown but succeed", async () => {
    const log = (...texts: string[]) => texts.map((t) => ({ t }));
    const stopped = (exitstatus: string) => ({ status: "stopped", exitstatus });
    const failing = log(...range(40).map((n) => `step ${n}`), "disk full with hunter2-hunter2", "TASK ERROR: aborted");
    const { pve, warnings } = await scripted(
      inTurn(
        upid("qmigrate"),
        stopped("aborted"),
        failing,
        upid("qmstart"),
        stopped("WARNINGS: 1"),
        log("WARN: no efidisk"),
      ),
    );
    const error = await failureOf(pve.task("POST", "/x", { password: "hunter2-hunter2" }, { label: "migrating" }));
    expect(error).toBeInstanceOf(TaskError);
    expect(error.message).toMatch(/^migrating failed: aborted\n.*step 39\n {2}disk full with \[secret\]$/s);
    expect(error.message).not.toContain("step 1\n");
    expect(await pve.task("POST", "/x", {}, { label: "starting" })).toMatchObject({ warnings: ["no efidisk"] });
    expect(warnings).toEqual(["starting: no efidisk"]);
  });

  test("an abort stops the task and waits for its clean-up", async () => {
    await start(clonesTaking(60_000));
    const { pve, abort } = client();
    sim.faults.inject({ kind: "500", match: ({ path }) => (path.endsWith("/status") && abort(), false) });
    await expect(clone(pve, 100, { stopOnAbort: true })).rejects.toThrow("cancelled");
    expect(findGuest(sim.cluster, 100)).toBeUndefined();
  });

  test("a fallback endpoint takes over in mid-task", async () => {
    await start({ nodes: 3 });
    const { pve } = client({ endpoints: [sim.endpoints.pve2, sim.endpoints.pve3], insecure: true });
    const fault = sim.faults.inject({ kind: "node-offline", node: "pve2", match: /\/status$/ });
    await clone(pve, 100);
    expect([fault.struck, count(/clone$/)]).toEqual([1, 1]);
    expect(findGuest(sim.cluster, 100).config.scsi0).toContain("vm-100-disk-0");
  });

  test("after a lost reply the task can be waited out", async () => {
    await start(clonesTaking(400));
    const { pve } = client();
    sim.faults.inject({ kind: "lost-after", match: /clone$/ });
    expect(await failureOf(clone(pve, 100))).toBeInstanceOf(UnknownOutcomeError);
    await pve.waitForIdle("pve1", { vmid: 9000, types: ["qmclone"] });
    expect(findGuest(sim.cluster, 100).config).toMatchObject({ scsi0: expect.any(String) });
    expect(count(/clone$/)).toBe(1);
  });

  test("an upload is streamed, and a file that fails or shrinks is not sent again", async () => {
    await start();
    const { pve } = client();
    const upload = (open) =>
      pve.upload(
        "/nodes/pve1/storage/local/upload",
        { fields: { content: "iso" }, fileName: "a.iso", size: 6, open },
        { label: "uploading", repeatable: true },
      );
    await expect(upload(() => Readable.from(["abc"]))).rejects.toThrow("no longer 6 bytes long");
    await expect(
      upload(
        () =>
          new Readable({
            read() {
              this.destroy(new Error("disk gone"));
            },
          }),
      ),
    ).rejects.toThrow("disk gone");
    await upload(() => Readable.from(["abc", "def"]));
    expect(String(volumesOf(sim.cluster).get("pve1", "local:iso/a.iso").data.bytes)).toBe("abcdef");
  });
});

describe("passing faults", () => {
  test("a storage's list that fails over a volume that has just gone is read again, but not for ever", async () => {
    const gone = refuse(
      500,
      "qemu-img: Could not open '/mnt/images/930/vm-930-disk-1.raw': No such file or directory\n",
    );
    const { pve } = await scripted(inTurn(gone, [], gone));
    expect(await pve.get("/nodes/pve1/storage/data/content")).toEqual([]);
    await expect(pve.get("/nodes/pve1/storage/data/content")).rejects.toThrow("vm-930-disk-1.raw");
  });

  test("a node's list that fails over a guest that has just left is read again, and a guest's own read is not", async () => {
    const gone = refuse(500, "Configuration file 'nodes/pve1/qemu-server/7000.conf' does not exist\n");
    const { pve, requests } = await scripted(inTurn(gone, [{ vmid: 100 }], gone));
    expect(await pve.get("/nodes/pve1/qemu")).toEqual([{ vmid: 100 }]);
    expect(await pve.getIfExists("/nodes/pve1/qemu/7000/config")).toBeUndefined();
    expect(requests).toHaveLength(3);
  });

  test.each(["595", "lock-timeout", "expired-ticket", "no-quorum"] as const)("%s is overcome", async (kind) => {
    await start();
    const { pve } = client({ apiToken: undefined, username: sim.username, password: sim.password });
    const faults = [/clone$/, /pools$/].map((match) => sim.faults.inject({ kind, match, forMs: 20_000 }));
    await pve.version();
    await clone(pve, 100).catch((error) => (isVmIdTaken(error) ? clone(pve, 100) : Promise.reject(error)));
    await pve.post("/pools", { poolid: "lab" });
    expect(faults.map(({ struck }) => struck)).toEqual([1, 1]);
    expect(findGuest(sim.cluster, 100)).toBeDefined();
    expect(await sim.api.get("/pools")).toHaveLength(1);
  });

  test("an offline node is an error after a bounded wait, never a missing guest", async () => {
    await start({ nodes: 2 });
    sim.cluster.node("pve2").online = false;
    const { pve, statuses } = client();
    await expect(pve.getIfExists("/nodes/pve2/qemu/100/config")).rejects.toThrow("Node pve2 is offline");
    expect(statuses).toContain("node pve2 is unreachable; trying again");
  });

  const storageLock = refuse(500, "can't lock file '/var/lock/pve-manager/pve-storage-data' - got timeout");
  test.each([
    ["/nodes/pve1/qemu", refuse(500, "got no worker upid - start worker failed"), 2],
    ["/nodes/pve1/qemu/100/config", refuse(500, "VM is locked (backup)"), 2],
    ["/nodes/pve1/qemu/100/config", refuse(500, "VM is locked (suspended)"), 1],
    ["/nodes/pve1/qemu/100/config", storageLock, 1],
    ["/nodes/pve1/storage/data/content", storageLock, 2],
    ["/nodes/pve1/qemu", refuse(500, "can't lock file '/var/lock/qemu-server/lock-100.conf' - got timeout"), 1],
    ["/pools", refuse(500, "'file-user_cfg'-locked command timed out - aborting"), 1],
  ])("a write to %s is sent again only where that is safe (%#)", async (path, refusal, sent) => {
    const { pve, requests } = await scripted(inTurn(refusal, null));
    await pve.post(path, { vmid: 100 }).catch(() => undefined);
    expect(requests).toHaveLength(sent);
  });
});

describe("guests and ids", () => {
  test("fifty callers get fifty free ids for a handful of requests", async () => {
    await start();
    await sim.api.post("/nodes/pve1/qemu", { vmid: 101 });
    const { pve } = client();
    pve.reserveVmId(102);
    const ids = await Promise.all(range(50).map(() => pve.allocateVmId()));
    expect(ids.toSorted()).toEqual([100, ...range(49, 103)]);
    expect(count(/./)).toBeLessThan(10);
  });

  test("an id that owns a volume is not handed out", async () => {
    await start();
    await sim.api.post("/nodes/pve1/storage/data/content", { vmid: 100, filename: "vm-100-disk-0.raw", size: "1M" });
    expect(await client().pve.allocateVmId()).toBe(101);
  });

  test("a process that has lost a race moves out of its rival's way", async () => {
    await start();
    const [winner, loser] = [client().pve, client().pve];
    const contested = await Promise.all([winner.allocateVmId(), loser.allocateVmId()]);
    await clone(winner, contested[0]);
    expect(isVmIdTaken(await failureOf(clone(loser, contested[1])))).toBe(true);
    const later = await Promise.all(range(20).flatMap(() => [winner.allocateVmId(), loser.allocateVmId()]));
    expect(new Set(later).size).toBe(40);
  });

  test("ids stay within the range, or the datacenter's", async () => {
    await start();
    const { pve } = client({ vmIdRange: { min: 8999, max: 9001 } });
    expect([await pve.allocateVmId(), await pve.allocateVmId()]).toEqual([8999, 9001]);
    await expect(pve.allocateVmId()).rejects.toThrow("No VMID from 8999 to 9001 is free");
    await sim.api.put("/cluster/options", { "next-id": "lower=500,upper=501" });
    const other = client().pve;
    expect(await other.allocateVmId()).toBe(500);
    await expect(other.allocateVmId()).rejects.toThrow("from 500 to 500");
  });

  test("a hidden guest is neither gone nor its id free, and the printed commands grant the right", async () => {
    await start();
    const { pve } = client({ ...(await limitedToken()), vmIdRange: { min: 9000 } });
    expect(await pve.allocateVmId()).toBe(9001);
    expect(await pve.locate(100)).toBeUndefined();
    expect(isForbidden(await failureOf(pve.locate(9000)))).toBe(true);

    const { message } = await failureOf(pve.getIfExists("/nodes/pve1/qemu/9000/config"));
    const [, roleid, privs] = /pveum role add (\S+) --privs (\S+)/.exec(message);
    const [, path, roles, users, tokens] = /pveum acl modify (\S+) --roles (\S+) --users (\S+) --tokens '(\S+)'/.exec(
      message,
    );
    await sim.api.post("/access/roles", { roleid, privs });
    await sim.api.put("/access/acl", { path, roles, users, tokens });
    expect(await pve.locate(9000)).toMatchObject({ node: "pve1", type: "qemu" });
  });

  test("a shared read serves all callers until a write or its age ends it", async () => {
    const { pve, requests, clock } = await scripted(() => []);
    const reads = () => requests.filter(({ method }) => method === "GET").length;
    await Promise.all(range(100).map(() => pve.guests()));
    expect(reads()).toBe(1);
    await pve.post("/x");
    await pve.getStable("/cluster/resources", { type: "vm" });
    expect(reads()).toBe(1);
    await pve.guests();
    clock.advance(11_000);
    await pve.guests();
    expect(reads()).toBe(3);
  });

  test("a guest is located anew after a write to it or to the cluster, but not after one to another guest", async () => {
    const { pve, requests } = await scripted(() => [{ vmid: 100, type: "qemu", node: "pve1" }]);
    const readsAfter = async (path, params = {}) => {
      await pve.post(path, params);
      const before = requests.length;
      await pve.locate(100);
      return requests.length - before;
    };
    await pve.locate(100);
    expect([
      await readsAfter("/nodes/pve1/qemu/1000/config"),
      await readsAfter("/nodes/pve1/lxc/9000/clone", { newid: 101 }),
      await readsAfter("/nodes/pve1/qemu/100/migrate"),
      await readsAfter("/nodes/pve1/qemu/9000/clone", { newid: 100 }),
      await readsAfter("/pools", { vms: 100 }),
    ]).toEqual([0, 0, 1, 1, 1]);
  });

  test("one caller's abort does not fail the others of a shared read", async () => {
    const { pve } = await scripted(() => [1]);
    const leaving = new AbortController();
    const [left, stayed] = [failureOf(pve.withSignal(leaving.signal).getShared("/x")), pve.getShared("/x")];
    leaving.abort(new Error("left"));
    expect([(await left).message, await stayed]).toEqual(["left", [1]]);
  });

  test("fields of an unexpected type give a clear error", async () => {
    const { pve } = await scripted(() => [{ vmid: "abc" }]);
    const calls = [() => pve.guests(), () => pve.version(), () => pve.task("POST", "/x", {}, { label: "x" })];
    for (const call of calls) await expect(call()).rejects.toThrow(/^The reply from \S+ is not /);
  });
});

describe("waiting", () => {
  test("heavy work is limited on each node, and across nodes on shared storage only", async () => {
    const rows = [{ storage: "ceph", shared: 1 }, { storage: "local" }];
    const { pve, clock } = await scripted(() => rows, { concurrency: 2 });
    await pve.getStable("/cluster/resources", { type: "storage" });
    async function peak(storage: string) {
      let [active, most] = [0, 0];
      const work = async () => {
        most = Math.max(most, ++active);
        await clock.sleep(10);
        active--;
      };
      await Promise.all(range(12).map((n) => pve.throttled({ node: `pve${n % 3}`, storages: [storage] }, work)));
      return most;
    }
    expect([await peak("local"), await peak("ceph")]).toEqual([6, 2]);
  });

  test("a poll that runs out says what it waited for", async () => {
    const { pve, statuses } = await scripted(() => 1);
    const error = await failureOf(
      pve.poll(async () => undefined, { what: "the agent", timeoutMs: 5000, hint: () => "Install it." }),
    );
    expect(error).toBeInstanceOf(WaitTimeoutError);
    expect([error.message, statuses]).toEqual([
      "Waited 5 s for the agent in vain. Install it.",
      ["waiting for the agent"],
    ]);
  });
});
