// Rule 3: an object is ours only on evidence.
import { container, osTemplate } from "../containers/support";
import { tamper } from "../faults/tamper";
import { declare, ref } from "../support/stack";
import { clone, configOf, dataIn, guestOf, makeTemplate, vm } from "../support/vms";
import {
  card,
  deleteByHand,
  disk,
  editByHand,
  guestIds,
  outcomeOf,
  portraitOf,
  tryUp,
  useWorld,
  world,
} from "./support";

useWorld();

const MAC = "BC:24:11:00:00:01";
const UUID = "0b8f4f4e-6f0c-4b7e-9d0a-3c1f6a5d2e11";
const machine = (inputs = {}) => vm({ vmId: 100, node: "pve1", disks: { scsi0: disk() }, ...inputs });
const withDescription = (guest) => ({ ...guest, inputs: { ...guest.inputs, description: "changed" } });

const strangeVm = (params = {}) => world.sim.api.post("/nodes/pve1/qemu", { vmid: 100, scsi0: "data:1", ...params });
const strangeContainer = (params = {}) =>
  world.sim.api.post("/nodes/pve1/lxc", { vmid: 100, ostemplate: osTemplate, rootfs: "data:4", ...params });

describe("a stranger that takes the id of a guest that was deleted by hand", () => {
  const cases = [
    ["a container without a card", container(), () => strangeContainer({ hostname: "theirs" })],
    [
      "a container with a declared MAC",
      container({ networks: card({ macAddress: MAC }) }),
      () => strangeContainer({ hostname: "theirs", net0: `name=eth0,bridge=vmbr0,hwaddr=${MAC}` }),
    ],
    [
      "a container of the same name on another storage",
      container(),
      () => strangeContainer({ hostname: "web", rootfs: "data2:4" }),
    ],
    [
      "a VM with a declared UUID and MAC",
      machine({ smbios: { uuid: UUID }, networks: card({ macAddress: MAC }) }),
      () => strangeVm({ name: "theirs" }),
    ],
    [
      "a VM whose declared UUID, MAC and name the stranger has too",
      machine({ smbios: { uuid: UUID }, networks: card({ macAddress: MAC }) }),
      () => strangeVm({ name: "web", smbios1: `uuid=${UUID}`, net0: `virtio=${MAC},bridge=vmbr0` }),
    ],
    [
      "a VM whose declared MAC the stranger has too",
      machine({ networks: card({ macAddress: MAC }) }),
      () => strangeVm({ name: "theirs", net0: `virtio=${MAC},bridge=vmbr0` }),
    ],
  ];

  test.each(cases)("is neither changed nor destroyed in place of %s", async (_, web, makeStranger) => {
    const { sim, stack } = world;
    await stack.apply({ web });
    await deleteByHand();
    sim.clock.advance(3_600_000);
    await makeStranger();
    const before = portraitOf();

    const refreshed = stack.fork();
    await outcomeOf(refreshed.refresh());
    for (const copy of [stack, refreshed]) {
      await outcomeOf(copy.fork().apply({ web: withDescription(web) }));
      await outcomeOf(copy.fork().destroy());
      expect(portraitOf()).toBe(before);
    }
  });

  test("is not destroyed in place of an imported VM whose MAC it was given", async () => {
    const { sim, stack } = world;
    const net0 = `virtio=${MAC},bridge=vmbr0`;
    await strangeVm({ name: "web", net0 });
    await stack.import("VirtualMachine", "web", "100");
    await deleteByHand();
    sim.clock.advance(3_600_000);
    await strangeVm({ name: "theirs", net0 });
    await stack.destroy();
    expect(guestIds()).toEqual([100]);
  });

  const attachments = (vmId, enabled = true) => ({
    nightly: declare("Snapshot", { vmId, description: enabled ? "ours" : "changed" }),
    options: declare("firewall:Options", { vmId, enabled }),
    rules: declare("firewall:RuleSet", { vmId, rules: [{ direction: "in", action: "DROP", macro: "SSH", enabled }] }),
    office: declare("firewall:Alias", { vmId, cidr: enabled ? "192.0.2.1" : "192.0.2.2" }),
    admins: declare("firewall:IpSet", { vmId, comment: enabled ? "ours" : "changed" }),
    ha: declare("ha:Guest", { vmId, maxRestart: enabled ? 2 : 3 }),
    member: declare("PoolMember", { vmId, pool: "lab" }),
  });

  test.each([
    ["of the stack", () => ({ web: machine({ started: false, disks: {} }) }), ref("web", "vmId")],
    ["outside the stack", () => strangeVm({ scsi0: undefined, name: "web" }).then(() => ({})), 100],
  ])("keeps the snapshot, firewall, HA and pool that were those of a guest %s", async (_, first, vmId) => {
    const { sim, stack } = world;
    const { api } = sim;
    await api.post("/pools", { poolid: "lab" });
    const guest = await first();
    await stack.apply({ ...guest, ...attachments(vmId) });
    await deleteByHand();
    sim.clock.advance(3_600_000);
    await strangeVm({ name: "theirs", scsi0: undefined, pool: "lab" });
    const firewall = "/nodes/pve1/qemu/100/firewall";
    await api.post("/nodes/pve1/qemu/100/snapshot", { snapname: "nightly", description: "theirs" });
    await api.put(`${firewall}/options`, { enable: 1 });
    await api.post(`${firewall}/rules`, { type: "in", action: "DROP", macro: "SSH", enable: 1 });
    await api.post(`${firewall}/aliases`, { name: "office", cidr: "192.0.2.1" });
    await api.post(`${firewall}/ipset`, { name: "admins" });
    await api.post("/cluster/ha/resources", { sid: "vm:100", state: "stopped" });
    const writes = stack.writes();

    for (const [name, changed] of Object.entries(attachments(100, false))) {
      const alone = () => Object.assign(stack.fork(), { state: { [name]: stack.state[name] } });
      await outcomeOf(alone().apply({ [name]: changed }));
      await outcomeOf(alone().destroy());
    }
    await outcomeOf(stack.destroy());
    expect(stack.writes().slice(writes.length)).toEqual([]);
  });
});

describe("a guest that is changed by hand stays ours", () => {
  const newMac = { net0: `name=eth0,bridge=vmbr0,hwaddr=${MAC}` };

  test.each([
    ["a container whose only card gets a new MAC", container({ networks: card() }), newMac],
    ["a container with a new MAC and a new name", container({ networks: card() }), { ...newMac, hostname: "other" }],
    ["a container whose only card is removed", container({ networks: card() }), { delete: "net0" }],
    ["a container with a new name", container({ networks: card() }), { hostname: "other" }],
    ["a VM with a new MAC and name", machine({ networks: card() }), { net0: "virtio,bridge=vmbr0", name: "other" }],
    ["a VM with a new UUID and name", machine({ networks: card() }), { smbios1: `uuid=${UUID}`, name: "other" }],
  ])("%s", async (_, web, edit) => {
    const { stack } = world;
    await stack.apply({ web });
    await editByHand(edit);
    await stack.refresh();
    expect(Object.keys(stack.state)).toEqual(["web"]);
    await stack.destroy();
    expect(guestIds()).toEqual([]);
  });
});

describe("--replace of a guest that was deleted by hand", () => {
  test.each([
    ["a container", container()],
    ["a container with a card", container({ networks: card() })],
    ["a container with any id", container({ vmId: undefined })],
    ["a VM", machine()],
    ["a VM with any id", machine({ vmId: undefined })],
  ])("leaves the successor of %s, and a stack that works", async (_, web) => {
    const { stack } = world;
    await stack.apply({ web });
    await deleteByHand();
    expect((await tryUp({ web }, { replace: ["web"] })).error).toBeUndefined();
    expect([guestIds(), Object.keys(stack.state)]).toEqual([[Number(stack.state.web.id)], ["web"]]);
    await stack.expectSettled();
  });

  test("leaves a container's successor when the old one's delete comes in a later run", async () => {
    const { sim, stack } = world;
    await stack.apply({ web: container() });
    await deleteByHand();
    const broken = declare("Pool", { name: "not a name" }, { dependsOn: ["web"] });
    await outcomeOf(stack.apply({ web: container(), broken }, { replace: ["web"] }));
    const data = dataIn(sim, "rootfs");
    await stack.up({ web: container() });
    expect(dataIn(sim, "rootfs")).toBe(data);
  });
});

test("a create does not adopt the pool that a rival made a moment earlier", async () => {
  const { sim, stack } = world;
  tamper(async ({ method }, pass) => {
    if (method === "POST") await sim.api.post("/pools", { poolid: "lab", comment: "theirs" });
    return pass();
  });
  await expect(stack.apply({ lab: declare("Pool", { comment: "ours" }) })).rejects.toThrow("already exists");
  expect([stack.state, await sim.api.get("/pools")]).toEqual([{}, [{ poolid: "lab", comment: "theirs" }]]);
});

describe("behind a proxy that misbehaves", () => {
  test.each([
    ["a clone", clone({ vmId: undefined }), /clone$/],
    ["a clone with a declared id", clone(), /clone$/],
    ["a VM's create", machine({ vmId: undefined }), /qemu$/],
    ["a container's create", container({ vmId: undefined }), /lxc$/],
  ])("%s that is sent twice leaves no guest outside the stack", async (_, web, route) => {
    const { sim, stack } = world;
    await makeTemplate(sim);
    let sent = false;
    tamper(async ({ method, path }, pass) => {
      if (method === "POST" && route.test(path) && !sent) sent = Boolean(await pass());
      return pass();
    });
    if ((await outcomeOf(stack.apply({ web }))).error) await stack.apply({ web });
    await sim.cluster.tasks.idle();
    const id = Number(stack.state.web.id);
    const { name, hostname } = configOf(sim, id);
    expect([guestIds(), name ?? hostname]).toEqual([[id, 9000], "web"]);
  });

  const nothing = {
    status: 200,
    statusText: "OK",
    contentType: "application/json",
    location: "",
    text: '{"data":null}',
  };
  const objects = {
    web: machine({ started: false, disks: {} }),
    box: container({ vmId: 101, started: false }),
    lab: declare("Pool"),
    ops: declare("access:User", { name: "ops@pve" }),
    staff: declare("access:Group"),
    db: declare("storage:Volume", { node: "pve1", ...disk() }),
    media: declare("storage:File", { node: "pve1", name: "a.iso", content: "iso", text: "one" }),
    office: declare("firewall:Alias", { cluster: true, cidr: "192.0.2.1" }),
    nightly: declare("Snapshot", { vmId: 100 }, { dependsOn: ["web"] }),
  };

  test("an empty answer to a DELETE that never arrived takes nothing out of state", async () => {
    const { stack } = world;
    await stack.apply(objects);
    tamper(async ({ method }, pass) => (method === "DELETE" ? nothing : pass()));
    const forgotten = [];
    for (const name of Object.keys(objects)) {
      const alone = Object.assign(stack.fork(), { state: { [name]: stack.state[name] } });
      await outcomeOf(alone.destroy());
      if (!alone.state[name]) forgotten.push(name);
    }
    expect([forgotten, guestOf(world.sim)?.vmid]).toEqual([[], 100]);
  });

  test.each([
    ["every read", /./],
    ["every read but the lists of the cluster", /^(?!\/cluster\/(resources|status)|\/version|\/nodes$)/],
  ])("an empty answer to %s takes nothing out of state", async (_, route) => {
    const { stack } = world;
    await stack.apply(objects);
    tamper(async ({ method, path }, pass) => (method === "GET" && route.test(path) ? nothing : pass()));
    await stack.refresh().catch(() => {});
    expect(Object.keys(stack.state).sort()).toEqual(Object.keys(objects).sort());
  });
});

test("a container keeps what is attached to it when it is restored from its backup, and later renamed", async () => {
  const { sim, stack } = world;
  const program = (name) => ({
    web: container({ name, started: false, networks: card() }),
    options: declare("firewall:Options", { vmId: 100, enabled: true }, { dependsOn: ["web"] }),
  });
  await stack.apply(program("one"));
  await sim.api.post("/nodes/pve1/vzdump", { vmid: 100, storage: "local" });
  const [{ volid }] = await sim.api.get("/nodes/pve1/storage/local/content", { content: "backup" });
  await deleteByHand();
  await sim.api.post("/nodes/pve1/lxc", { vmid: 100, ostemplate: volid, restore: 1, storage: "data" });
  await stack.up(program("one"), { refresh: true });
  await stack.apply(program("two"));
  expect((await stack.refresh()).steps).toEqual({});
});
