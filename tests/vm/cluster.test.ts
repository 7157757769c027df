import { migrateGuest } from "../../simulator/guests/control";
import { guestOs } from "../../simulator/qemu";
import { serveSsh } from "../../simulator/ssh";
import { storagesOf } from "../../simulator/storage";
import { Stack, asRoot, declare, ref, useStack } from "../support/stack";
import { clone, configOf, dataIn, guestOf, guestVolumes, makeTemplate, vm } from "../support/vms";

const setUp = useStack({ nodes: 3 });
const share = ({ cluster }) => storagesOf(cluster).add("ceph", "rbd", { content: "images" });
const nodesOf = (stack) =>
  Object.keys(stack.state)
    .map((name) => stack.outputs(name).node)
    .sort();

test("a template on local storage is cloned beside it and then migrated; if that fails, the VM is in state", async () => {
  const { sim, stack } = setUp();
  await makeTemplate(sim);
  sim.faults.inject({ kind: "failed-task", match: /migrate/ });
  await expect(stack.apply({ web: clone({ node: "pve2" }) })).rejects.toThrow(/migrating VM 100 to pve2 failed/);
  expect(stack.state.web.id).toBe("100");
  await stack.up();
  expect(guestOf(sim)).toMatchObject({ node: "pve2", config: { name: "web" }, process: expect.anything() });
  expect(dataIn(sim, "scsi0")).toBe(dataIn(sim, "scsi0", 9000));
});

test("a template on shared storage is cloned straight to the other node", async () => {
  const { sim, stack } = setUp();
  share(sim);
  await makeTemplate(sim, { scsi0: "ceph:10", ide2: "ceph:cloudinit" });
  await stack.up({ web: clone({ node: "pve3", clone: { name: "ubuntu", linked: true } }) });
  expect(guestOf(sim).node).toBe("pve3");
  expect(stack.writes().filter((line) => line.includes("migrate"))).toEqual([]);
});

test("a clone reaches a storage that only its own node has", async () => {
  const { sim, stack } = setUp();
  storagesOf(sim.cluster).add("fast", "lvmthin", { nodes: "pve2" });
  await makeTemplate(sim, { scsi0: "data:10" });
  await stack.up({ web: clone({ clone: { name: "ubuntu", storage: "fast" } }) });
  expect(stack.outputs("web")).toMatchObject({ node: "pve2", disks: { scsi0: { storage: "fast" } } });
});

test("five running VMs migrate at once, live, with their local disks", async () => {
  const { sim, stack } = setUp();
  await makeTemplate(sim);
  const ids = [100, 101, 102, 103, 104];
  const on = (node, more = {}) => Object.fromEntries(ids.map((vmId) => [`vm${vmId}`, clone({ vmId, node, ...more })]));
  await stack.up(on("pve1"));
  const { preview } = await stack.up(on("pve2", { migration: { storage: "data2" } }));
  expect(preview.warnings).toContain("vm100: node migrates the VM from pve1 to pve2 while it runs.");
  for (const id of ids)
    expect([guestOf(sim, id).node, guestOs(sim.cluster, id).boots, configOf(sim, id).scsi0.split(":")[0]]).toEqual([
      "pve2",
      1,
      "data2",
    ]);
  expect(guestVolumes(sim)).toHaveLength(6);
});

test("a disk that the program added is still its own after a migration", async () => {
  const { sim, stack } = setUp();
  await stack.up({
    web: vm({ vmId: 100, node: "pve1", started: false, disks: { scsi1: { storage: "data", size: "1G" } } }),
  });
  await stack.up({
    web: vm({ vmId: 100, node: "pve2", started: false, disks: { scsi1: { storage: "data2", size: "1G" } } }),
  });
  expect(stack.writes().filter((line) => line.includes("move_disk"))).toEqual([]);
  await stack.up({ web: vm({ vmId: 100 }) });
  expect(configOf(sim).unused0).toMatch(/^data2:/);
});

test("a VM that was moved is followed, or migrated back if its node is declared; never replaced", async () => {
  const { sim, stack } = setUp();
  await stack.up({ web: vm({ vmId: 100, node: "pve1" }) });
  await migrateGuest(sim.cluster, guestOf(sim), "pve2").done;
  await expect(stack.fork().apply({ web: vm({ vmId: 100, node: "pve1", description: "New" }) })).rejects.toThrow(
    /changed in PVE.*migrates/,
  );
  expect((await stack.refresh()).steps.web).toEqual({ op: "update", paths: ["node"] });
  expect((await stack.preview({ web: vm({ vmId: 100 }) })).steps).toEqual({});
  expect((await stack.up()).steps.web).toEqual({ op: "update", paths: ["node"] });
  expect(guestOf(sim).node).toBe("pve1");
});

test("a VM outside its allowed nodes is migrated into them", async () => {
  const { sim, stack } = setUp();
  await stack.up({ web: vm({ vmId: 100, allowedNodes: ["pve2"] }) });
  expect(guestOf(sim).node).toBe("pve2");
  await stack.up({ web: vm({ vmId: 100, allowedNodes: ["pve3"] }) });
  expect(guestOf(sim).node).toBe("pve3");
});

test("a spread group fills the nodes evenly, across runs and stacks", async () => {
  const { sim, stack } = setUp();
  await makeTemplate(sim);
  sim.cluster.node("pve1").memoryBytes *= 8;
  const member = vm({ clone: { vmId: 9000 }, spreadGroup: "etcd" });
  await stack.up({ a: member, b: member });
  const other = new Stack(sim);
  await other.up({ c: member });
  expect([...nodesOf(stack), ...nodesOf(other)].sort()).toEqual(["pve1", "pve2", "pve3"]);
  await other.up({ c: vm({ clone: { vmId: 9000 } }) });
  expect(other.outputs("c").tags).toEqual([]);
});

test("otherwise the node with the most free memory is taken, if it is online and has the storage", async () => {
  const { sim, stack } = setUp();
  storagesOf(sim.cluster).add("fast", "lvmthin", { nodes: "pve1" });
  sim.cluster.node("pve2").memoryBytes *= 4;
  Object.assign(sim.cluster.node("pve3"), { memoryBytes: 2 ** 42, online: false });
  await stack.up({ big: vm(), picky: vm({ disks: { scsi0: { storage: "fast", size: "1G" } } }) });
  expect([stack.outputs("big").node, stack.outputs("picky").node]).toEqual(["pve2", "pve1"]);
});

test("a migration that cannot work is refused in the preview, unless the same change clears the way", async () => {
  const { sim, stack } = setUp();
  stack.config = asRoot(sim);
  const tied = { cdroms: { ide2: { file: "local:iso/test.iso" } }, usbDevices: { usb0: { host: "1-2" } } };
  await stack.up({ web: vm({ vmId: 100, node: "pve1", ...tied }) });
  await expect(stack.preview({ web: vm({ vmId: 100, node: "pve2", ...tied }) })).rejects.toThrow(
    /ide2 holds local:iso\/test.iso[^]*usb0 is a device of that node/,
  );
  await stack.up({ web: vm({ vmId: 100, node: "pve2", cdroms: { ide2: { file: "none" } } }) });
  expect(guestOf(sim).node).toBe("pve2");
});

test("an offline node is a warning, never a deletion", async () => {
  const { sim, stack } = setUp();
  await stack.up({ web: vm({ vmId: 100, node: "pve2" }) });
  sim.cluster.node("pve2").online = false;
  expect((await stack.refresh()).warnings).toEqual([expect.stringContaining("pve2 is offline")]);
  expect(stack.state.web).toBeDefined();
});

test("under HA a VM is restarted, migrated, stopped and destroyed, each awaited", async () => {
  const { sim, stack } = setUp();
  const web = (inputs) => ({ web: vm({ vmId: 100, node: "pve1", ...inputs }) });
  await stack.up(web({}));
  await sim.api.post("/cluster/ha/resources", { sid: "vm:100" });
  await stack.up(web({ cpu: { cores: 2 }, node: "pve2" }));
  expect(guestOf(sim)).toMatchObject({ node: "pve2", config: { cores: "2" }, process: expect.anything() });
  await stack.up(web({ node: "pve2", started: false }));
  expect(guestOf(sim).process).toBeUndefined();
  await stack.up(web({ node: "pve2", started: true }));
  await stack.destroy();
  expect([guestOf(sim), await sim.api.get("/cluster/ha/resources")]).toEqual([undefined, []]);
});

test("a VM whose snippet follows its node is migrated; other content, or none, is an update too", async () => {
  const { sim, stack } = setUp();
  stack.config = { ssh: (await serveSsh(sim.cluster)).settings };
  await makeTemplate(sim, { ide2: "data:cloudinit" });
  const program = (node, text) => ({
    data: declare("storage:File", { node, storage: "local", name: "web.yaml", content: "snippets", text }),
    web: clone({ node, cloudInit: { snippets: { user: ref("data", "volumeId") } } }),
  });
  await stack.up(program("pve1", "#cloud-config\n"));
  const { pid } = guestOf(sim).process;
  expect((await stack.up(program("pve1", "#cloud-config\nlocale: C\n"))).preview.steps.web?.op).not.toBe("replace");
  expect(guestOf(sim).process.pid).toBe(pid);
  expect((await stack.up(program("pve2", "#cloud-config\n"))).preview.steps.web.op).toBe("update");
  expect(guestOf(sim).node).toBe("pve2");
  expect((await stack.up({ web: clone({ node: "pve2" }) })).preview.steps.web.op).toBe("update");
  expect([configOf(sim).cicustom, dataIn(sim, "scsi0")]).toEqual([undefined, dataIn(sim, "scsi0", 9000)]);
});
