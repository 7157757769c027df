import { setTimeout } from "node:timers/promises";
import { addGuest, allGuests } from "../../simulator/guests/store";
import { useStack } from "../support/stack";
import { clone, configOf, guestOf, guestVolumes, makeTemplate, vm } from "../support/vms";
import { tamper } from "./tamper";

const setUp = useStack({ nodes: 2 });
const scratch = (inputs = {}, options = {}) =>
  vm({ vmId: 100, node: "pve1", disks: { scsi0: { storage: "data", size: "1G" } }, ...inputs }, options);
const volumes = (sim) => guestVolumes(sim).map(({ volid }) => volid);

/** Acts once, just before PVE gets a request. */
function justBefore({ faults }, request: RegExp, act: () => unknown) {
  let done = false;
  const match = ({ method, path }) => {
    if (!done && (done = request.test(`${method} ${path}`))) act();
    return false;
  };
  faults.inject({ kind: "500", match });
}

/** Holds the lock of the storage `data` until somebody has given up waiting for it. */
const keepStorageBusy = ({ cluster }) =>
  cluster.locks.acquireFlock("pve1", "/var/lock/pve-manager/pve-storage-data").then((release) => {
    const gaveUp = () => cluster.tasks.all().some(({ lines }) => /got timeout/.test(lines.join()));
    const look = () => (gaveUp() ? release() : cluster.later(1000, look));
    look();
  });

test("fallbackEndpoints take over in mid-clone", async () => {
  const { sim, stack } = setUp();
  await makeTemplate(sim, {}, { node: "pve2" });
  stack.config = { fallbackEndpoints: [sim.endpoints.pve2] };
  const fault = sim.faults.inject({ kind: "node-offline", node: "pve1", match: /qmclone.*status/ });
  await stack.up({ web: clone() });
  expect([fault.struck, guestOf(sim).process]).toEqual([1, expect.anything()]);
  expect(stack.writes().filter((write) => write.endsWith("/clone"))).toHaveLength(1);
});

test("a disk that a destroy could not free for a busy lock is erased afterwards", async () => {
  const { sim, stack } = setUp();
  await stack.apply({ web: scratch() });
  justBefore(sim, /^DELETE/, () => keepStorageBusy(sim));
  const { statuses } = await stack.destroy();
  expect([volumes(sim), statuses.at(-1)]).toEqual([[], expect.stringContaining("which PVE left behind")]);
});

test("so is the source of a move", async () => {
  const { sim, stack } = setUp();
  await stack.apply({ web: scratch() });
  justBefore(sim, /move_disk/, () => keepStorageBusy(sim));
  const { statuses } = await stack.up({ web: scratch({ disks: { scsi0: { storage: "data2", size: "1G" } } }) });
  expect(statuses).toContainEqual(expect.stringContaining("erasing data:100/"));
  expect(volumes(sim)).toEqual([expect.stringMatching(/^data2:/)]);
});

test.each(["failed-task", "ctrl-c"])("what a restore leaves after %s is in state, and is made again", async (kind) => {
  const { sim, stack } = setUp();
  await sim.api.post("/nodes/pve1/qemu", { vmid: 500, scsi0: "data:1" });
  await sim.api.post("/nodes/pve1/vzdump", { vmid: 500, storage: "local" });
  const [{ volid }] = await sim.api.get("/nodes/pve1/storage/local/content", { content: "backup" });
  if (kind === "failed-task") sim.faults.inject({ kind, match: /^POST .*qemu$/ });
  else stack.onStart = (run) => justBefore(sim, /^POST .*qemu$/, () => run.provider.cancel());
  Object.assign(sim.cluster.profile, { durations: kind === "ctrl-c" ? { qmrestore: 3_600_000 } : {} });
  await expect(stack.apply({ web: vm({ node: "pve1", restore: { archive: volid } }) })).rejects.toThrow("100 exists");

  stack.onStart = undefined;
  Object.assign(sim.cluster.profile, { durations: {} });
  expect((await stack.up()).steps).toMatchObject({ web: { op: "replace" } });
  expect(allGuests(sim.cluster).map(({ config }) => config.scsi0)).toEqual([expect.any(String), expect.any(String)]);
});

test("a rival's clone that is still nameless is not taken for ours after a lost reply", async () => {
  const { sim, stack } = setUp();
  await makeTemplate(sim);
  justBefore(sim, /clone$/, () => addGuest(sim.cluster, { type: "qemu", node: "pve1", vmid: 100 }, { lock: "clone" }));
  sim.faults.inject({ kind: "lost-before", match: /clone$/ });
  stack.onStatus = (status) => /to end|locked/.test(status) && (guestOf(sim).config = { name: "rival" });
  await stack.up({ web: clone({ vmId: undefined }) });
  expect([configOf(sim), configOf(sim, Number(stack.state.web.id)).name]).toEqual([{ name: "rival" }, "web"]);
});

test("a clone that PVE carries out only after we have looked does not get a twin", async () => {
  const { sim, stack } = setUp();
  await makeTemplate(sim);
  let sent;
  tamper(async ({ path }, pass) => {
    if (!path.endsWith("/clone")) return pass();
    if (sent)
      return sent()
        .then(() => sim.cluster.tasks.idle())
        .then(pass);
    sent = pass;
    return { status: 596, statusText: "Connection timed out", contentType: "", location: "", text: "" };
  });
  await stack.up({ web: clone({ vmId: undefined }) });
  expect(allGuests(sim.cluster).map(({ config }) => config.name)).toEqual(["web", "ubuntu"]);
});

test("one resource's timeout does not fail the others that wait for the same read", async () => {
  const { sim, stack } = setUp();
  await makeTemplate(sim);
  // The clock skips, so only a held reply lets a real timer fire.
  tamper(({ path }, pass) => (path === "/cluster/resources" ? setTimeout(50).then(pass) : pass()));
  const hasty = clone({}, { timeoutSeconds: 0.001 });
  await expect(stack.apply({ hasty, web: clone({ vmId: 101 }) })).rejects.toThrow(/^hasty: Timed out[^\n]*$/);
  expect(Object.keys(stack.state)).toEqual(["web"]);
});

test("a destroy that failed late stays in state, and the error gives the commands that a token lacks", async () => {
  const { sim, stack } = setUp();
  await stack.apply({ web: scratch() });
  justBefore(sim, /^DELETE/, () => {
    sim.cluster.later(5000, () => (sim.cluster.quorate = false));
    sim.cluster.later(20_000, () => (sim.cluster.quorate = true));
  });
  Object.assign(sim.cluster.profile, { durations: { qmdestroy: 10_000 } });
  await expect(stack.destroy()).rejects.toThrow('run "qm unlock 100; qm destroy 100 --purge" on pve1');
  await stack.refresh();
  expect([configOf(sim), stack.state.web.id]).toEqual([{ lock: "destroyed" }, "100"]);
});

test("stopOnDestroy works under HA, where PVE refuses to overrule a shutdown", async () => {
  const { sim, stack } = setUp();
  await stack.apply({ web: scratch({ stopOnDestroy: true }) });
  await sim.api.post("/cluster/ha/resources", { sid: "vm:100" });
  await stack.destroy();
  expect(guestOf(sim)).toBeUndefined();
});
