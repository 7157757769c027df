// Rule 2: nothing is erased that the program still uses.

import { container } from "../containers/support";
import { stored } from "../storage/web";
import { declare, ref } from "../support/stack";
import { clone, dataIn, guestOf, makeTemplate, vm, volumeIn } from "../support/vms";
import {
  allData,
  card,
  deleteByHand,
  disk,
  editByHand,
  guestIds,
  isRunning,
  outcomeOf,
  portraitOf,
  staticAddress,
  tryUp,
  upOrRefusal,
  useWorld,
  world,
} from "./support";

useWorld();

const DATA_DISK = "data:100/vm-100-disk-1.raw";
const machine = (inputs = {}, options = {}) =>
  vm({ vmId: 100, node: "pve1", name: "web", disks: { scsi0: disk(), scsi1: disk() }, ...inputs }, options);
const mounted = { mountPoints: { mp0: disk("1G", { path: "/srv" }) } };

describe("the source of a guest's own successor", () => {
  const addressed = { networks: card(), cloudInit: staticAddress };
  const itself = { vmId: 200, disks: undefined, clone: { vmId: 100 } };
  const box = { ...mounted, started: false, networks: card({ ipv4: "192.0.2.10/24" }) };

  test.each([
    ["a clone of itself, with a static address", machine(addressed), machine({ ...addressed, ...itself })],
    [
      "a clone of itself by name",
      machine(addressed),
      machine({ ...addressed, ...itself, clone: { name: "web" }, name: "next" }),
    ],
    [
      "a template that becomes a clone of itself",
      machine({ template: true }),
      machine({ ...itself, vmId: 100, template: false }),
    ],
    ["another vmId with its own volume", machine(), machine({ vmId: 200, disks: { scsi1: { volume: DATA_DISK } } })],
    [
      "another vmId that imports its own disk",
      machine(addressed),
      machine({ ...addressed, vmId: 200, disks: { scsi1: { storage: "data", importFrom: DATA_DISK } } }),
    ],
    [
      "a container that clones itself",
      container(box),
      container({ ...box, vmId: 200, osTemplate: undefined, clone: { vmId: 100 } }),
    ],
    [
      "a container with another vmId and its own volume",
      container(box),
      container({ ...box, vmId: 200, mountPoints: { mp0: { volume: DATA_DISK, path: "/srv" } } }),
    ],
  ])("is not deleted first for %s", async (_, before, after) => {
    await world.stack.apply({ web: before });
    const data = dataIn(world.sim, before.type === "Container" ? "mp0" : "scsi1");
    await upOrRefusal({ web: after });
    expect(allData()).toContain(data);
  });

  test.each([
    ["deleteBeforeReplace", { vmId: 200 }, {}],
    ["--replace with deleteBeforeReplace", { vmId: 100 }, { replace: ["web"] }],
  ])("is not deleted first under %s", async (_, inputs, flags) => {
    await world.stack.apply({ web: machine() });
    const data = dataIn(world.sim, "scsi1");
    await tryUp({ web: machine({ ...itself, ...inputs }, { deleteBeforeReplace: true }) }, flags);
    expect(allData()).toContain(data);
  });
});

describe("a disk that another resource declares", () => {
  const heir = (inputs = {}, slot = "scsi1") =>
    vm({ vmId: 200, node: "pve1", disks: { [slot]: { volume: DATA_DISK } }, ...inputs });
  const bare = vm({ vmId: 200, node: "pve1" });
  const old = machine({ started: false });

  test.each([
    ["its old VM leaves the program", [{ old }, { heir: heir() }]],
    ["its old VM leaves in a later run", [{ old }, { old, heir: heir() }, { heir: heir() }]],
    ["it is only pending on the new VM", [{ old, heir: bare }, { heir: heir({ reboot: "never" }, "sata1") }]],
    ["its old VM is replaced", [{ old }, { old: machine({ vmId: 300 }), heir: heir() }]],
    [
      "its old VM gives it up under onDiskRemoval",
      [{ old }, { old: machine({ disks: { scsi0: disk() }, onDiskRemoval: "destroy" }), heir: heir() }],
    ],
    [
      "its old container leaves the program",
      [
        { old: container({ ...mounted, started: false }) },
        { heir: container({ vmId: 200, mountPoints: { mp0: { volume: DATA_DISK, path: "/srv" } } }) },
      ],
    ],
    [
      "it is an imported Volume, and the guest that owns it leaves",
      [
        { old },
        { old, db: declare("storage:Volume", { size: "1G", ownerVmId: 100 }, { import: `pve1/${DATA_DISK}` }) },
        { db: declare("storage:Volume", { size: "1G", ownerVmId: 100 }) },
      ],
    ],
  ])("keeps its data when %s", async (_, [first, ...later]) => {
    await world.stack.apply(first);
    const { id } = stored(world.sim, DATA_DISK);
    for (const program of later) if ((await tryUp(program)).error) break;
    expect(allData()).toContain(id);
  });

  const giver = (node: string) => machine({ started: false, node, disks: { scsi0: disk() } });

  test.each([
    ["in the run that hands it on", [{ old: giver("pve2"), heir: heir() }]],
    [
      "in a later run",
      [
        { old: giver("pve1"), heir: heir() },
        { old: giver("pve2"), heir: heir() },
      ],
    ],
  ])("is not taken away by a migration of its old VM %s", async (_, programs) => {
    await world.stack.apply({ old });
    for (const program of programs) await upOrRefusal(program, { oneAtATime: true });
    expect(stored(world.sim, DATA_DISK, "pve1")).toBeDefined();
  });

  test("keeps its data when a guest outside the stack has it attached", async () => {
    await world.stack.apply({ old });
    const { id } = stored(world.sim, DATA_DISK);
    await world.sim.api.post("/nodes/pve1/qemu", { vmid: 500, scsi0: DATA_DISK });
    await outcomeOf(world.stack.destroy());
    expect(allData()).toContain(id);
  });

  test.each([
    ["a VM", vm({ vmId: 200, node: "pve1" }), (volume) => ({ sata1: volume })],
    ["a container", container({ vmId: 200, ...mounted }), (volume) => ({ mp0: `${volume},mp=/srv` })],
  ])("is not erased with its Volume while it is pending on %s", async (_, web, attachment) => {
    const { sim, stack } = world;
    await stack.apply({ web, db: declare("storage:Volume", { node: "pve1", ...disk() }) });
    const volume = stack.outputs("db").volumeId;
    const { id } = stored(sim, volume);
    await editByHand(attachment(volume), 200);
    expect(Object.values(guestOf(sim, 200).pending).join()).toContain(volume);
    await tryUp({ web });
    expect(allData()).toContain(id);
  });
});

describe("a disk that another VM is still to copy", () => {
  const addressed = { networks: card(), cloudInit: staticAddress };
  const copier = vm({ vmId: 200, node: "pve1", disks: { scsi1: { storage: "data", importFrom: DATA_DISK } } });
  const givingUp = machine({ disks: { scsi0: disk() }, onDiskRemoval: "destroy" });
  const replaced = machine({ ...addressed, vmId: 300 });

  test.each([
    ["gives it up first", { old: givingUp, copier }],
    ["gives it up meanwhile", { copier, old: givingUp }],
    ["is deleted for its successor first", { old: replaced, copier }],
    ["is deleted for its successor meanwhile", { copier, old: replaced }],
  ])("is refused in the preview when its VM %s", async (_, program) => {
    await world.stack.apply({ old: machine() });
    const { refused, error } = await tryUp(program, { oneAtATime: true });
    expect([refused, error]).toEqual([true, expect.stringContaining(DATA_DISK)]);
  });

  test.each([
    [
      "is given up once it is copied",
      [
        { old: machine(), copier },
        { old: givingUp, copier },
      ],
    ],
    ["goes with a VM that leaves the program", [{ copier }]],
    ["goes with a VM that is deleted after its successor is made", [{ copier, old: machine({ vmId: 300 }) }]],
  ])("%s", async (_, programs) => {
    await world.stack.apply({ old: machine() });
    const data = dataIn(world.sim, "scsi1");
    for (const program of programs) await world.stack.up(program, { oneAtATime: true });
    expect(dataIn(world.sim, "scsi1", 200)).toBe(data);
  });
});

test("a Volume is kept while a guest declares it, though that guest was deleted by hand", async () => {
  const { stack } = world;
  const kept = declare("storage:Volume", { node: "pve1", storage: "data", size: "1G" });
  await stack.apply({ kept });
  const web = vm({ vmId: 100, node: "pve1", disks: { scsi1: { volume: stack.outputs("kept").volumeId } } });
  await stack.apply({ kept, web });
  await deleteByHand();
  const data = allData();
  await expect(stack.apply({ web })).rejects.toThrow('still declared by the resource "web"');
  expect(allData()).toEqual(data);
});

test("the only disk of a stopped VM is kept while another guest has it", async () => {
  await world.stack.apply({ old: machine({ started: false, disks: { scsi0: disk() } }) });
  await world.sim.api.post("/nodes/pve1/qemu", { vmid: 500, scsi0: "data:100/vm-100-disk-0.raw" });
  await expect(world.stack.destroy()).rejects.toThrow("guest 500 (scsi0) uses");
  expect(guestIds()).toEqual([100, 500]);
});

test("a disk is kept for a guest that is imported under a new name while its old resource goes", async () => {
  const borrower = (inputs = {}, options = {}) => vm({ vmId: 101, node: "pve1", name: "db", ...inputs }, options);
  const old = machine({ started: false });
  await world.stack.apply({ old });
  await world.stack.apply({ old, db: borrower({ disks: { scsi1: { volume: DATA_DISK } } }) });
  await expect(world.stack.apply({ renamed: borrower({}, { import: "101" }) })).rejects.toThrow("guest 101 (scsi1)");
  expect(guestIds()).toEqual([100, 101]);
});

test("a rebuild does not erase an inherited disk that another guest has", async () => {
  const { sim, stack } = world;
  await makeTemplate(sim, { scsi1: "data:1" });
  const follower = (sourceRevision) => ({ web: clone({ onSourceChange: "rebuild", sourceRevision }) });
  await stack.apply(follower("1"));
  await sim.api.post("/nodes/pve1/qemu", { vmid: 500, scsi0: volumeIn(sim, "scsi1") });
  expect(await tryUp(follower("2"))).toMatchObject({ refused: true, error: expect.stringContaining("guest 500") });
});

describe("the advice of a refusal, followed to the letter,", () => {
  test.each([
    ["a VM", machine, { networks: card(), cloudInit: staticAddress }, {}, "scsi1"],
    [
      "a container",
      container,
      { ...mounted, networks: card({ ipv4: "192.0.2.10/24" }) },
      { osTemplate: undefined },
      "mp0",
    ],
  ])("renumbers %s", async (_, guest, inputs, cloned, slot) => {
    const { sim, stack } = world;
    await stack.apply({ first: guest(inputs) });
    const data = dataIn(sim, slot);
    const second = (vmId, started) => guest({ ...inputs, ...cloned, vmId: 200, clone: { vmId }, started });
    expect((await tryUp({ first: second(100, undefined) })).error).toContain("each of three steps");
    await stack.up({ first: guest({ ...inputs, started: false }), second: second(ref("first", "vmId"), false) });
    await stack.up({ second: second(100, false) });
    await stack.up({ second: second(100, true) });
    expect([guestIds(), dataIn(sim, slot, 200), isRunning(200)]).toEqual([[200], data, true]);
  });

  test("hands a disk on", async () => {
    const { sim, stack } = world;
    await stack.apply({ old: machine({ started: false }) });
    const data = dataIn(sim, "scsi1");
    const heir = (disks) => ({ heir: vm({ vmId: 200, node: "pve1", disks }) });
    expect((await tryUp(heir({ scsi1: { volume: DATA_DISK } }))).error).toContain("importFrom in a free slot");
    await stack.up(heir({ scsi2: { storage: "data", importFrom: DATA_DISK } }));
    expect([guestIds(), dataIn(sim, "scsi2", 200)]).toEqual([[200], data]);
  });

  test.each([
    ["a VM", machine()],
    ["a pool", declare("Pool", { name: "lab" })],
  ])("renames %s", async (_, object) => {
    await world.stack.apply({ before: object });
    expect((await tryUp({ after: object })).error).toContain("aliases: [{ name:");
    expect((await world.stack.up({ after: { ...object, aliases: ["before"] } })).steps).toEqual({});
  });
});

describe("an object that is imported under another Pulumi name", () => {
  test.each([
    ["a VM", machine()],
    ["a container", container()],
  ])("%s is not destroyed under its old one", async (_, guest) => {
    await world.stack.apply({ web: { ...guest, inputs: { ...guest.inputs, name: "web" } } });
    const before = portraitOf();
    await tryUp({ site: { ...guest, import: "100" } });
    expect(portraitOf()).toBe(before);
  });

  test("a VM is not destroyed when its old name leaves in a later run", async () => {
    await world.stack.apply({ web: machine() });
    const before = portraitOf();
    await tryUp({ web: machine(), site: machine({}, { import: "100" }) });
    if (world.stack.state.site) await tryUp({ site: machine() });
    expect(portraitOf()).toBe(before);
  });

  test.each([
    ["a pool", declare("Pool", { name: "lab" })],
    ["a user", declare("access:User", { name: "ops@pve" })],
    ["a volume", declare("storage:Volume", { node: "pve1", name: "db", ...disk() })],
    ["a file", declare("storage:File", { node: "pve1", name: "a.iso", content: "iso", text: "one" })],
    ["a storage", declare("storage:Directory", { name: "media", path: "/srv/media" })],
  ])("%s is not deleted under its old one", async (_, object) => {
    const { stack } = world;
    await stack.apply({ before: object });
    const [witness, writes] = [stack.fork(), stack.writes().length];
    await tryUp({ after: { ...object, import: stack.state.before.id } });
    expect(stack.writes().slice(writes)).not.toContainEqual(expect.stringMatching(/^DELETE/));
    expect((await witness.refresh()).steps).toEqual({});
  });
});

test("a guest that is renamed with an alias is left as it is", async () => {
  await world.stack.apply({ web: machine() });
  const before = portraitOf();
  await world.stack.up({ site: machine({}, { aliases: ["web"] }) });
  expect([portraitOf(), guestIds(), Object.keys(world.stack.state)]).toEqual([before, [100], ["site"]]);
});

describe("a delete never undoes its successor's work", () => {
  const node = "pve1";
  const ssh = { direction: "in", action: "ACCEPT", macro: "SSH" };
  const settings = [
    ["the cluster's firewall", declare("firewall:Options", { cluster: true, enabled: true })],
    ["a node's firewall", declare("firewall:Options", { node, enabled: false })],
    ["a guest's firewall", declare("firewall:Options", { vmId: 500, enabled: true })],
    ["a rule set", declare("firewall:RuleSet", { node, rules: [ssh] })],
    ["the cluster's options", declare("cluster:Options", { keyboard: "de" })],
    ["a node's options", declare("node:Options", { node, description: "Rack 2" })],
    ["DNS", declare("node:Dns", { node, servers: ["192.0.2.53"] })],
    ["the hosts file", declare("node:Hosts", { node, entries: { "192.0.2.20": ["nas"] } })],
    ["the time zone", declare("node:Time", { node, timeZone: "Europe/Vienna" })],
    ["a repository", declare("node:AptRepository", { node, handle: "no-subscription", enabled: true })],
    ["a file", declare("storage:File", { node, name: "a.iso", content: "iso", text: "one", overwrite: true })],
  ];
  beforeEach(() => world.sim.api.post("/nodes/pve1/qemu", { vmid: 500 }));

  /** The stack as it was must find nothing to mend. */
  async function expectKeptThrough(object, change: () => Promise<unknown>) {
    await world.stack.apply({ before: object });
    const witness = world.stack.fork();
    await change();
    expect((await witness.preview({ before: object }, { refresh: true })).steps).toEqual({});
  }

  test.each(settings)("%s stays when its resource is renamed", (_, object) =>
    expectKeptThrough(object, () => upOrRefusal({ after: object })),
  );

  test.each(settings)("%s stays under --replace", (_, object) =>
    expectKeptThrough(object, () => upOrRefusal({ before: object }, { replace: ["before"] })),
  );

  test.each([settings[0], settings.at(-1)])("%s stays when the old name leaves in a later run", (_, object) =>
    expectKeptThrough(object, async () => {
      if (!(await tryUp({ before: object, after: object })).error) await tryUp({ after: object });
    }),
  );

  test("a setting that is renamed and changed has the new value", async () => {
    await world.stack.apply({ before: declare("node:Time", { node, timeZone: "Europe/Vienna" }) });
    const { refused } = await upOrRefusal({ after: declare("node:Time", { node, timeZone: "Asia/Tokyo" }) });
    const { timezone } = await world.sim.api.get("/nodes/pve1/time");
    expect(timezone).toBe(refused ? "Europe/Vienna" : "Asia/Tokyo");
  });
});
