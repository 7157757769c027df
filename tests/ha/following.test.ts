import { haManager } from "../../simulator/ha";
import { networkOf } from "../../simulator/network";
import { osTemplate } from "../containers/support";
import { useCluster } from "../outages/support";
import { declare, ref } from "../support/stack";
import { configOf, guestOf, vm, volumeIn } from "../support/vms";

const setUp = useCluster();
const withHa = (guest) => ({ guest, ha: declare("ha:Guest", { vmId: ref("guest", "vmId") }) });
const db = (inputs = {}) =>
  withHa(
    vm({
      vmId: 100,
      node: "pve1",
      disks: { scsi0: { storage: "shared", size: "1G" } },
      networks: { net0: { bridge: "vmbr1" } },
      ...inputs,
    }),
  );
const dns = (inputs = {}) =>
  withHa(
    declare("Container", { vmId: 100, node: "pve1", osTemplate, rootfs: { storage: "shared", size: "1G" }, ...inputs }),
  );
const inState = ({ guest }, state: string) => ({
  guest,
  ha: declare("ha:Guest", { vmId: ref("guest", "vmId"), state }),
});
const haState = () =>
  haManager(setUp().sim.cluster).stateOf(`${guestOf(setUp().sim).type === "qemu" ? "vm" : "ct"}:100`);

async function start(program) {
  await setUp().stack.apply(program);
  await setUp().sim.clock.sleep(30_000);
}

test("a migration that fails is reported with no further round, and with the log of the real task", async () => {
  const { sim, stack } = setUp();
  await start(db());
  stack.onStatus = (status) => {
    if (/^migrating/.test(status)) networkOf(sim.cluster, "pve2").active.delete("vmbr1");
    // HA takes no further round once the real task is known.
    if (/through HA/.test(status)) haManager(sim.cluster).paused = true;
  };
  await expect(stack.apply(db({ node: "pve2" }))).rejects.toThrow(
    /migration problems[^]*bridge 'vmbr1' does not exist/,
  );
  expect(guestOf(sim)).toMatchObject({ node: "pve1", process: expect.anything() });
});

test("a migration to a node that dies meanwhile is given up at once", async () => {
  const { sim, stack } = setUp();
  await start(db());
  stack.onStatus = (status) =>
    /^waiting for HA to finish migrating/.test(status) && (sim.cluster.node("pve2").online = false);
  await expect(stack.apply(db({ node: "pve2" }))).rejects.toThrow("Node pve2 is offline");
});

test("a container that fails to start on its new node is reported, though HA starts it elsewhere", async () => {
  const { sim, stack } = setUp();
  const networks = { net0: { bridge: "vmbr1" } };
  await start(dns({ networks }));
  stack.onStatus = (status) => /^migrating/.test(status) && networkOf(sim.cluster, "pve2").active.delete("vmbr1");
  await expect(stack.apply(dns({ networks, node: "pve2" }))).rejects.toThrow(
    "starting container 100 through HA failed",
  );
});

test("a start that fails is reported with its log, and the mended guest starts though HA has given up", async () => {
  const { sim, stack } = setUp();
  await start(db({ started: false }));
  for (const node of sim.cluster.nodes) networkOf(sim.cluster, node.name).active.delete("vmbr1");
  await expect(stack.apply(db({ started: true }))).rejects.toThrow("through HA failed: bridge 'vmbr1' does not exist");
  await sim.clock.sleep(180_000);
  expect(haState()).toBe("error");
  await stack.up(db({ started: true, node: undefined, networks: { net0: { bridge: "vmbr0" } } }), { refresh: true });
  expect(guestOf(sim).process).toBeDefined();
});

test.each([
  ["a running container moves", dns, {}],
  ["a VM moves and restarts", db, { cpu: { cores: 4 } }],
])("no command is dropped when %s", async (_, program, change) => {
  const { sim, stack } = setUp();
  await start(program());
  await stack.up(program({ node: "pve2", ...change }));
  expect([guestOf(sim), haState()]).toMatchObject([{ node: "pve2", process: expect.anything() }, "started"]);
  expect(guestOf(sim).pending).toEqual({});
});

test("migration.storage is honoured, though HA takes no map", async () => {
  const { sim, stack } = setUp();
  await start(db({ disks: undefined }));
  await sim.api.post("/nodes/pve1/qemu/100/config", { scsi0: "data:1" });
  await stack.up(db({ disks: undefined, node: "pve2", migration: { storage: "data2" } }), { refresh: true });
  expect([guestOf(sim).node, volumeIn(sim, "scsi0")]).toEqual(["pve2", "data2:100/vm-100-disk-0.raw"]);
});

test("a declared node that a strict rule forbids is refused in the preview", async () => {
  const { sim, stack } = setUp();
  await start(db());
  await sim.api.post("/cluster/ha/rules", {
    rule: "home",
    type: "node-affinity",
    resources: "vm:100",
    nodes: "pve1",
    strict: 1,
  });
  await expect(stack.preview(db({ node: "pve2" }))).rejects.toThrow('pve2 is ruled out by the HA rule "home"');
});

test("a guest with volumes that no other node has is warned of when it joins", async () => {
  const { warnings } = await setUp().stack.apply(
    db({ cloudInit: { userData: "#cloud-config\n", imageStorage: "local" } }),
  );
  expect(warnings).toContainEqual(
    expect.stringMatching(/HA cannot start the guest on another node, as only pve1 has local:iso/),
  );
});

test("a guest that HA has is warned of a new local disk", async () => {
  await start(db());
  const disks = { scsi0: { storage: "shared" }, scsi1: { storage: "data", size: "1G" } };
  expect((await setUp().stack.preview(db({ disks }))).warnings).toEqual([
    expect.stringContaining("disks.scsi1 lies on the local storage data, so HA cannot start"),
  ]);
});

test("a declared state is followed until the guest is in it, or its start has failed", async () => {
  const { sim, stack } = setUp();
  await start(db());
  await stack.apply(inState(db(), "stopped"));
  expect(guestOf(sim).process).toBeUndefined();
  for (const node of sim.cluster.nodes) networkOf(sim.cluster, node.name).active.delete("vmbr1");
  await expect(stack.apply(inState(db(), "started"))).rejects.toThrow("bridge 'vmbr1' does not exist");
});

describe("during a backup", () => {
  /** Locks the guest as vzdump does, until the provider has waited for ten minutes. */
  function backUp() {
    const { sim, stack } = setUp();
    const guest = guestOf(sim);
    guest.config.lock = "backup";
    guest.process ??= { pid: 1, startedAt: sim.clock.now(), paused: true, prelaunch: true };
    const waiting = new Promise(
      (resolve) => (stack.onStatus = (status) => /backup/.test(status) && resolve(undefined)),
    );
    sim.cluster.tasks.start({ node: "pve1", type: "vzdump", id: "", user: "root@pam" }, async (task) => {
      await waiting;
      await task.sleep(600_000);
      delete guest.config.lock;
      if (guest.process?.prelaunch) guest.process = undefined;
    });
  }

  test.each([
    ["VM is stopped", db(), db({ started: false })],
    ["VM is destroyed", db(), {}],
    ["VM gets the state stopped", db(), inState(db(), "stopped")],
    ["container is stopped", dns(), dns({ started: false })],
    ["container gets the state disabled", dns(), inState(dns(), "disabled")],
  ])("an HA %s only once it has ended", async (_, before, program) => {
    const { sim, stack } = setUp();
    await start(before);
    backUp();
    await stack.up(program);
    expect(sim.cluster.tasks.all().filter(({ exitstatus }) => exitstatus !== "OK")).toEqual([]);
    expect(guestOf(sim)?.process).toBeUndefined();
  });

  test("a stopped VM reads as stopped, and an update does not boot it", async () => {
    const { sim, stack } = setUp();
    const program = (inputs = {}) => ({ guest: vm({ vmId: 100, node: "pve1", ...inputs }) });
    await stack.apply(program({ started: false }));
    backUp();
    await stack.refresh();
    expect(stack.outputs("guest").started).toBe(false);
    const { preview } = await stack.up(program({ cpu: { cores: 2 } }));
    expect(preview.warnings).toEqual([expect.stringContaining("is being backed up")]);
    expect([configOf(sim).cores, guestOf(sim).process]).toEqual(["2", undefined]);
  });
});
