// Rule 5: a failure costs nothing that worked.
import { guestOs } from "../../simulator/qemu";
import { container } from "../containers/support";
import { scriptsIn } from "../inside/support";
import { interrupt } from "../support/interruptions";
import { clone, configOf, dataIn, guestOf, makeTemplate, vm, volumeIn } from "../support/vms";
import { allData, disk, guestIds, isRunning, outcomeOf, pathOf, portraitOf, tryUp, useWorld, world } from "./support";

useWorld();

const failTask = (match: RegExp, times = 1) => world.sim.faults.inject({ kind: "failed-task", match, times });

describe("a replacement that does not finish", () => {
  const options = { replaceOnChanges: ["description"] };
  const machine = (description, more = {}) => ({ web: clone({ vmId: undefined, description, ...more }, options) });
  const box = (description) => ({ web: container({ vmId: undefined, description }, options) });
  const ctrlC = (at: RegExp) => (command) => interrupt(world.stack, { how: "ctrl-c", at }, command);
  const failing = (match: RegExp) => (command) => (failTask(match, Infinity), outcomeOf(command()));
  const silent = (command) => {
    guestOs(world.sim.cluster, 9000).script({ agentInstalled: false });
    return outcomeOf(command());
  };
  const waiting = (description) => machine(description, { waitFor: { agent: true, timeout: "10s" } });

  test.each([
    ["Ctrl-C during its clone", machine, ctrlC(/qmclone.*status/)],
    ["Ctrl-C at its start", machine, ctrlC(/status\/start/)],
    ["a failed clone", machine, failing(/clone$/)],
    ["a failed start", machine, failing(/status\/start/)],
    ["a missed waitFor", waiting, silent],
    ["Ctrl-C during a container's create", box, ctrlC(/vzcreate.*status/)],
    ["a container's failed start", box, failing(/status\/start/)],
    ["a failed start under --replace", () => machine("old"), failing(/status\/start/), { replace: ["web"] }],
  ])(
    "through %s leaves the old guest in state, also once the program is put back",
    async (_, program, spoil, flags = {}) => {
      const { sim, stack } = world;
      await makeTemplate(sim);
      await stack.apply(program("old"));
      const before = portraitOf();

      await spoil(() => stack.apply(program("new"), flags));
      sim.faults.clear();
      await sim.cluster.tasks.idle();
      expect([portraitOf(), Object.keys(stack.state), stack.state.web.id]).toEqual([before, ["web"], "100"]);
      await stack.up(program("old"));
      expect([portraitOf(), guestIds()]).toEqual([before, [100, 9000]]);
    },
  );

  test("is named and undone under replacementTrigger, though the guest's name changes too", async () => {
    const program = (version) => ({
      web: vm({ node: "pve1", name: `web-${version}`, disks: { scsi0: disk() } }, { replacementTrigger: version }),
    });
    await world.stack.apply(program(1));
    const before = portraitOf();
    failTask(/status\/start/, Infinity);
    expect((await tryUp(program(2))).said).toContain("ERASES data:100/vm-100-disk-0.raw");
    world.sim.faults.clear();
    await world.stack.up(program(1));
    expect([portraitOf(), guestIds()]).toEqual([before, [100]]);
  });

  test("sends no request under --replace for the id that the old guest holds, as Ctrl-C would leave its fate open", async () => {
    const { sim, stack } = world;
    await makeTemplate(sim);
    await stack.apply({ web: clone() });
    const written = stack.writes().length;
    await expect(stack.apply({ web: clone() }, { replace: ["web"] })).rejects.toThrow("deleteBeforeReplace: true");
    expect([stack.writes().slice(written), Object.keys(stack.state)]).toEqual([[], ["web"]]);
  });

  test("is finished by the next up, with one guest left", async () => {
    const { sim, stack } = world;
    await makeTemplate(sim);
    await stack.apply(machine("old"));
    failTask(/status\/start/);
    await expect(stack.apply(machine("new"))).rejects.toThrow();
    await stack.up(machine("new"));
    const id = Number(stack.state.web.id);
    expect([guestIds(), configOf(sim, id).description.trim(), isRunning(id)]).toEqual([[id, 9000], "new", true]);
  });
});

describe("a first create that fails beside a namesake stays in state", () => {
  const web = (vmId, inputs = {}) => vm({ vmId, node: "pve1", name: "web", ...inputs });

  test("when the program manages the namesake", async () => {
    await world.stack.apply({ first: web(100) });
    failTask(/status\/start/);
    await tryUp({ first: web(100), second: web(200) });
    expect(Object.keys(world.stack.state)).toEqual(["first", "second"]);
  });

  test("when it took in a volume of its own id", async () => {
    const { sim, stack } = world;
    await sim.api.post("/nodes/pve1/qemu", { vmid: 500, name: "web" });
    await sim.api.post("/nodes/pve1/storage/data/content", { vmid: 100, filename: "vm-100-disk-1.raw", size: "1G" });
    failTask(/status\/start/);
    await tryUp({ web: web(100, { disks: { scsi0: { volume: "data:100/vm-100-disk-1.raw" } } }) });
    expect(Object.keys(stack.state)).toEqual(["web"]);
  });
});

describe("a guest that ran before a failed update", () => {
  const qcow2 = disk("1G", { format: "qcow2" });
  const machine = (inputs = {}) => ({ web: vm({ vmId: 100, node: "pve1", disks: { scsi0: qcow2 }, ...inputs }) });
  const twoDisks = { disks: { scsi0: qcow2, scsi1: qcow2 } };
  const restarting = { cpu: { cores: 2 } };

  test.each([
    ["that the state knows of", true],
    ["that was taken after the last refresh", false],
  ])("runs when the disk to erase is held by a snapshot %s", async (_, refreshed) => {
    const { sim, stack } = world;
    await stack.apply(machine(twoDisks));
    await sim.api.post(`${pathOf()}/snapshot`, { snapname: "held" });
    if (refreshed) await stack.refresh();
    const next = machine({ ...restarting, onDiskRemoval: "destroy" });
    await outcomeOf(stack.apply(next));
    expect(isRunning()).toBe(true);
    await sim.api.delete(`${pathOf()}/snapshot/held`);
    await stack.up(next);
    expect(isRunning()).toBe(true);
  });

  test.each([
    ["a container's migration", (node) => ({ web: container({ node }) }), ["pve1", "pve2"], /migrate$/],
    [
      "the move of a container's volume",
      (storage) => ({ web: container({ rootfs: { storage } }) }),
      ["data", "data2"],
      /move_volume$/,
    ],
    ["the move of a TPM's state", (storage) => machine({ tpm: { storage } }), ["data", "data2"], /move_disk$/],
  ])("runs after %s fails", async (_, program, [before, after], route) => {
    await world.stack.apply(program(before));
    failTask(route, Infinity);
    await expect(world.stack.apply(program(after))).rejects.toThrow();
    expect(isRunning()).toBe(true);
  });

  test("keeps a disk that was to be erased, when the start before it fails", async () => {
    await world.stack.apply(machine(twoDisks));
    const data = dataIn(world.sim, "scsi1");
    failTask(/status\/start/, Infinity);
    await expect(world.stack.apply(machine({ ...restarting, onDiskRemoval: "destroy" }))).rejects.toThrow();
    expect(allData()).toContain(data);
  });

  const box = (inputs = {}) => ({ web: container(inputs) });
  const restarts = [
    ["a VM's restart", machine(), machine(restarting), false],
    ["a VM's restart, with --refresh", machine(), machine(restarting), true],
    ["a container's move", box(), box({ rootfs: { storage: "data2" } }), false],
    ["a container's migration, with --refresh", box(), box({ node: "pve2" }), true],
  ];

  for (const how of ["kill", "ctrl-c"] as const) {
    test.each(restarts)(`runs once another machine finishes %s after ${how}`, async (_, before, after, refresh) => {
      const { stack, machine } = world;
      await stack.apply(before);
      expect(await interrupt(stack, { how, at: /status\/shutdown/ }, () => stack.apply(after))).toBe(true);
      machine.swap();
      await stack.up(after, { refresh });
      expect(isRunning()).toBe(true);
    });
  }

  test("runs when the run that finishes a killed one fails", async () => {
    const { stack } = world;
    await stack.apply(box());
    await interrupt(stack, { how: "kill", at: /status\/shutdown/ }, () => stack.apply(box({ node: "pve2" })));
    failTask(/migrate$/, Infinity);
    await expect(stack.apply()).rejects.toThrow("was started again");
    expect(isRunning()).toBe(true);
  });

  test("gets its afterStart when the run was killed after the start", async () => {
    const { sim, stack } = world;
    await makeTemplate(sim);
    const hooks = { beforeStop: { run: "drain" }, afterStart: { run: "uncordon" }, waitFor: { agent: true } };
    const program = (cores) => ({ web: clone({ ...hooks, cpu: { cores } }) });
    await stack.apply(program(1));
    let isStarted = false;
    const at = ({ path }) => (isStarted ||= path.endsWith("/status/start")) && path.endsWith("/agent/ping");
    expect(await interrupt(stack, { how: "kill", at }, () => stack.apply(program(2)))).toBe(true);
    await stack.up(program(2));
    expect([scriptsIn(sim, 100), configOf(sim).tags]).toEqual([["drain", "uncordon"], undefined]);
  });

  test("runs again when the program is put back after a kill", async () => {
    const { stack } = world;
    await stack.apply(machine());
    await interrupt(stack, { how: "kill", at: /status\/shutdown/ }, () => stack.apply(machine(restarting)));
    world.machine.swap();
    await stack.up(machine(), { refresh: true });
    expect(isRunning()).toBe(true);
  });

  test("stays off when somebody shuts it down after a restart that finished", async () => {
    const { sim, stack } = world;
    await stack.apply(machine());
    await stack.apply(machine(restarting));
    await sim.api.post(`${pathOf()}/status/shutdown`);
    await stack.up(machine({ ...restarting, description: "later" }), { refresh: true });
    expect(isRunning()).toBe(false);
  });
});

describe("a VM with inline user data", () => {
  const seeded = (node) => ({ web: clone({ node, cloudInit: { userData: "#cloud-config\npackages: [git]\n" } }) });

  test.each([
    ["fails", "failed-task"],
    ["is refused", "500"],
  ])("has its cloud-init image after a migration that %s", async (_, kind) => {
    const { sim, stack } = world;
    await makeTemplate(sim);
    await stack.apply(seeded("pve1"));
    const [image, data] = [volumeIn(sim, "ide2"), dataIn(sim, "ide2")];
    sim.faults.inject({ kind, match: /^POST .*migrate$/, times: Infinity });
    expect((await tryUp(seeded("pve2"))).error).toBeDefined();
    expect([guestOf(sim).node, volumeIn(sim, "ide2")]).toEqual(["pve1", image]);
    expect(dataIn(sim, "ide2")).toBe(data);
  });
});

test("what a failed update declared is still put back after a second one has failed", async () => {
  const { sim, stack } = world;
  const program = (inputs = {}) => ({ web: vm({ vmId: 100, node: "pve1", started: false, ...inputs }) });
  await stack.apply(program());
  failTask(/status\/start/);
  await expect(stack.apply(program({ description: "first", started: true }))).rejects.toThrow();
  sim.faults.inject({ kind: "500", match: /^(PUT|POST) .*config$/ });
  await expect(stack.apply(program({ onBoot: true }))).rejects.toThrow();
  expect(configOf(sim).description).toMatch("first");
  await stack.up(program());
  expect(configOf(sim).description).toBeUndefined();
});
