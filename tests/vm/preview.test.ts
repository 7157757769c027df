import { declare, ref, useStack } from "../support/stack";
import { byHand, clone, makeTemplate, vm } from "../support/vms";

const setUp = useStack({ nodes: 2 });
const web = (inputs = {}, options = {}) => ({ web: clone({ started: false, ...inputs }, options) });
const container = (inputs = {}) => ({
  web: declare("Container", { osTemplate: "local:vztmpl/debian-tiny.tar.gz", started: false, ...inputs }),
});

beforeEach(() => makeTemplate(setUp().sim));

test("a change below a group that the program leaves out is drawn between inputs, or the group would show as deleted", async () => {
  const { sim, stack } = setUp();
  await stack.up(web({ cpu: { cores: 4 }, disks: { scsi0: { ssd: true } }, undeclared: "revert" }));
  await byHand(sim, { memory: 1024 });
  await stack.refresh();
  const { details } = await stack.preview(web({ cpu: { cores: 6 }, undeclared: "revert" }));
  expect(details.web).toMatchObject({
    "disks.scsi0.ssd": { inputDiff: true },
    "memory.size": { kind: "add", inputDiff: true },
  });
  expect(details.web["cpu.cores"]).toEqual({ kind: "update", replace: false });
});

test("under replaceOnChanges, a guest whose id carries over goes first", async () => {
  const { sim, stack } = setUp();
  const options = { replaceOnChanges: ["clone"] };
  await stack.up(web({}, options));
  await makeTemplate(sim, { name: "debian" }, { vmid: 9001 });
  const { preview } = await stack.up(web({ clone: { name: "debian" } }, options));
  expect([preview.steps.web.op, preview.warnings]).toEqual([
    "replace",
    [expect.stringContaining("before its successor is made")],
  ]);
  expect(stack.writes()).toContain("POST /nodes/pve1/qemu/9001/clone");
});

test.each([
  [undefined, ["db", "web"]],
  ["ordering=config,case-sensitive=1", ["Web", "db"]],
])("tags and notes are previewed as PVE will store them, with the tag style %s", async (style, tags) => {
  const { sim, stack } = setUp();
  if (style) await sim.api.put("/cluster/options", { "tag-style": style });
  const inputs = { tags: ["Web", "db"], description: "Notes\n" };
  const run = await stack.up({ vm: web(inputs).web, ...container({ ...inputs, rootfs: { storage: "data" } }) });
  for (const name of ["vm", "web"]) {
    expect(run.preview.outputs(name)).toMatchObject({ tags, description: "Notes" });
    expect(run.outputs(name)).toMatchObject({ tags, description: "Notes" });
  }
});

test("a misspelt OS type or card model is named before the VM is made", async () => {
  await expect(setUp().stack.preview(web({ osType: "linux", networks: { net0: { model: "virt" } } }))).rejects.toThrow(
    /osType has "linux".*l26[^]*networks.net0.model has "virt".*virtio/,
  );
});

test("a container that needs a storage on every node is refused before its node is chosen", async () => {
  await expect(setUp().stack.preview(container())).rejects.toThrow(/rootfs.storage is required.*data, data2/);
});

test("a node that is not known yet is announced as a possible migration", async () => {
  const { stack } = setUp();
  await stack.apply(web());
  const { warnings } = await stack.preview({ other: vm(), ...web({ node: ref("other", "node") }) });
  expect(warnings).toEqual([expect.stringMatching(/web: node is not known yet.*pve1, the VM migrates/)]);
});

test("growing a template's disk on a directory is refused, and the way out works", async () => {
  const { stack } = setUp();
  const template = (size, options = {}) => web({ template: true, disks: { scsi0: { size } } }, options);
  await stack.apply(template("11G"));
  await expect(stack.preview(template("12G"))).rejects.toThrow(/scsi0.size cannot grow.*replaceOnChanges/);
  await stack.up(template("12G", { replaceOnChanges: ["disks"] }));
  expect(stack.outputs("web").disks.scsi0.size).toBe("12G");
});

test("the preview says that a protected guest cannot be replaced", async () => {
  const { stack } = setUp();
  await stack.apply(web({ protection: true }));
  const { warnings } = await stack.preview(web({ protection: true, vmId: 101 }));
  expect(warnings).toContainEqual(expect.stringContaining("replaces VM 100, which is protected"));
});

test.each([
  ["cpu.core", 'Did you mean "cores"?'],
  ["networks.net0.tag", 'Did you mean "vlan"?'],
  ["networks.eth0", "Use net0 to net31."],
])("a mistake in remove, %s, gets the advice that it would as a field", async (path, advice) => {
  await expect(setUp().stack.preview(web({ remove: [path] }))).rejects.toThrow(advice);
});

test.each([
  [{ mbpsReadMax: 20 }, "mbpsReadMax needs mbpsRead", { mbpsRead: 10 }],
  [{ mbps: 10, bpsMaxLength: "5s" }, "bpsMaxLength needs mbpsMax", { mbpsMax: 20 }],
  [{ iopsWriteMaxLength: "5s" }, "iopsWriteMaxLength needs iopsWriteMax", { iopsWriteMax: 20 }],
  [{ iops: 10, iopsRead: 5 }, "iopsRead cannot stand beside iops", { iops: 0 }],
])("the throttles %j are refused before PVE is asked", async (scsi0, message, remedy) => {
  const { stack } = setUp();
  await expect(stack.preview(web({ disks: { scsi0 } }))).rejects.toThrow(message);
  await stack.apply(web({ disks: { scsi0: { ...scsi0, ...remedy } } }));
});
