import { osTemplate } from "../containers/support";
import { declare, ref } from "../support/stack";
import { guestOf, makeTemplate, vm } from "../support/vms";
import { secondsFor, useCluster } from "./support";

const setUp = useCluster();
const disks = { scsi0: { storage: "data", size: "1G" } };
const onPve3 = {
  db: vm({ vmId: 103, node: "pve3", disks: { scsi0: { ...disks.scsi0, format: "qcow2" } } }),
  snapshot: declare("Snapshot", { vmId: ref("db", "vmId") }),
  rules: declare("firewall:Options", { vmId: ref("db", "vmId"), enabled: true }),
  box: declare("Container", { vmId: 104, node: "pve3", osTemplate, rootfs: disks.scsi0 }),
  bridge: declare("network:Bridge", { node: "pve3", name: "vmbr9" }),
  volume: declare("storage:Volume", { node: "pve3", storage: "data", size: "1G" }),
  dns: declare("node:Dns", { node: "pve3", searchDomain: "example.com" }),
  iso: declare("storage:File", { node: "pve3", storage: "local", name: "a.iso", text: "data" }),
};
const web = (inputs = {}) => ({ web: vm({ vmId: 101, node: "pve1", started: false, disks, ...inputs }) });

test("a refresh keeps all that is on the node, warns once, and still sees drift elsewhere", async () => {
  const { sim, stack } = setUp();
  await stack.apply({ ...onPve3, ...web({ description: "ours" }) });
  const { web: _, ...before } = structuredClone(stack.state);
  await sim.api.put("/nodes/pve1/qemu/101/config", { description: "theirs" });
  sim.cluster.node("pve3").online = false;

  let run;
  expect(await secondsFor(sim, async () => (run = await stack.refresh()))).toBe(0);
  expect(Object.keys(run.steps)).toEqual(["web"]);
  expect(run.warnings).toEqual([expect.stringContaining("Node pve3 is offline")]);
  expect(stack.state).toMatchObject(before);
});

test("a change to what is on it fails at once, and says why", async () => {
  const { sim, stack } = setUp();
  await stack.apply(web({ node: "pve3" }));
  sim.cluster.node("pve3").online = false;
  const fails = () =>
    expect(stack.apply(web({ node: "pve3", description: "new" }))).rejects.toThrow("Node pve3 is offline");
  expect(await secondsFor(sim, fails)).toBe(0);
});

describe.each([
  ["has just died", { online: false }],
  ["has lost only its API", { apiDown: true }],
])("while a node %s", (_, outage) => {
  test.each([
    ["a VM", vm({ disks, networks: { net0: { bridge: "vmbr0" } } })],
    ["a clone", vm({ clone: { name: "ubuntu" }, spreadGroup: "web" })],
    ["a container", declare("Container", { osTemplate, rootfs: { storage: "data", size: "1G" } })],
  ])("%s is created and destroyed elsewhere without a wait for it", async (_, guest) => {
    const { sim, stack } = setUp();
    await makeTemplate(sim, { scsi0: "shared:1,format=qcow2" });
    // It has the most free memory, so only its outage keeps the guest away.
    Object.assign(sim.cluster.node("pve3"), { memoryBytes: 2 ** 40 }, outage);
    const seconds = await secondsFor(sim, async () => {
      await stack.preview({ guest });
      await stack.apply({ guest });
      expect(guestOf(sim).node).not.toBe("pve3");
      await stack.destroy();
    });
    expect(seconds).toBeLessThan(30);
  });

  test("a template elsewhere is found, and the firewall is switched on, without a wait for it", async () => {
    const { sim, stack } = setUp();
    await makeTemplate(sim);
    await sim.api.post("/nodes/pve3/qemu", { vmid: 103, name: "db" });
    await sim.clock.sleep(20_000);
    Object.assign(sim.cluster.node("pve3"), outage);
    const seconds = await secondsFor(sim, async () => {
      expect(await stack.invoke("getVirtualMachine", { name: "ubuntu" })).toMatchObject({ vmId: 9000 });
      await stack.apply({ firewall: declare("firewall:Options", { cluster: true, enabled: true }) });
    });
    expect(seconds).toBeLessThan(30);
  });
});

test("a guest there that allowedNodes or avoidNodes would move holds up nothing", async () => {
  const { sim, stack } = setUp();
  const db = (allowedNodes: string[]) => ({ db: vm({ vmId: 103, allowedNodes, disks }) });
  await stack.apply(db(["pve3"]));
  sim.cluster.node("pve3").online = false;
  const { warnings } = await stack.apply({ ...db(["pve1", "pve2"]), ...web() }, { refresh: true });
  expect(warnings.join("\n")).toContain("off pve3, which is offline");
  expect(guestOf(sim, 101)).toBeDefined();

  sim.cluster.node("pve3").online = true;
  await stack.up();
  expect(guestOf(sim, 103).node).not.toBe("pve3");
});

describe("a guest that HA has recovered", () => {
  const shared = { storage: "shared", size: "1G" };
  const program = (inputs: object, more = {}) => ({
    db: vm({ vmId: 100, disks: { scsi0: shared, ...more }, ...inputs }),
    ha: declare("ha:Guest", { vmId: ref("db", "vmId") }),
  });

  test.each([
    [{ node: "pve3" }, true, /node is pve3, which is offline. The VM stays on pve[12]/],
    [{ node: "pve3" }, false, /node is pve3, which is offline. The VM stays on pve[12]/],
    [{ allowedNodes: ["pve3"] }, true, /names only nodes that are offline. The VM stays on pve[12]/],
  ])("from %j is changed where it is (refresh: %s), and returns with the node", async (place, refresh, notice) => {
    const { sim, stack } = setUp();
    await stack.apply(program(place));
    sim.cluster.node("pve3").online = false;
    await sim.api.get("/cluster/ha/status/current");
    await sim.clock.sleep(180_000);

    const changed = program(place, { scsi1: shared });
    await stack.preview(changed, { refresh });
    expect((await stack.apply(changed, { refresh })).warnings).toEqual([expect.stringMatching(notice)]);
    expect(guestOf(sim).config.scsi1).toContain("shared:");
    sim.cluster.node("pve3").online = true;
    await stack.up();
    expect(guestOf(sim).node).toBe("pve3");
  });
});

test("a template there is named as such by a clone, and by a lookup that has to leave it out", async () => {
  const { sim, stack } = setUp();
  await makeTemplate(sim, {}, { node: "pve3" });
  sim.cluster.node("pve3").online = false;
  await expect(stack.preview({ web: vm({ clone: { name: "ubuntu" } }) })).rejects.toThrow("offline one: 9000 on pve3");

  let warnings: string[];
  stack.onStart = (run) => ({ warnings } = run);
  expect(await stack.invoke("getVirtualMachines", { template: true })).toEqual({ virtualMachines: [] });
  expect(warnings).toEqual([expect.stringContaining("leave out those on offline nodes: 9000 on pve3")]);
  await stack.invoke("getVirtualMachines", { tags: ["web"] });
  expect(warnings).toEqual([]);
});

test("a shared Volume that a guest there may have is not erased", async () => {
  const { sim, stack } = setUp();
  await stack.apply({ data: declare("storage:Volume", { storage: "shared", size: "1G" }) });
  await sim.api.post("/nodes/pve3/qemu", { vmid: 103, scsi0: stack.outputs("data").volumeId });
  sim.cluster.node("pve3").online = false;
  await expect(stack.destroy()).rejects.toThrow(/was not erased[^]*pve3 is offline/);
});
