import { useStack } from "../support/stack";
import { byHand, clone, configOf, dataIn, guestOf, guestVolumes, makeTemplate, vm, volumeIn } from "../support/vms";

const setUp = useStack();
const disk = (size = "1G", more = {}) => ({ storage: "data", size, ...more });
const having = (disks, more = {}) => ({ web: vm({ vmId: 100, disks, ...more }) });
const volumeIds = (sim) => guestVolumes(sim).map(({ volid }) => volid);

test("removing one disk of many touches only that one, and keeps its volume", async () => {
  const { sim, stack } = setUp();
  const disks = Object.fromEntries([0, 1, 2, 7, 10, 11].map((n) => [`scsi${n}`, disk()]));
  await stack.up(having(disks));
  const volume = volumeIn(sim, "scsi7");
  const { scsi7, ...rest } = disks;
  const { steps, preview } = await stack.up(having(rest));
  expect(steps.web.paths).toEqual(["disks.scsi7"]);
  expect(preview.warnings).toEqual([expect.stringContaining(`disks.scsi7 is detached; ${volume} is kept`)]);
  expect(sim.providerRequests().findLast(({ method }) => method === "PUT").params).toEqual({
    delete: "scsi7",
    digest: expect.any(String),
  });
  expect(stack.outputs("web").unusedDisks).toEqual([volume]);
});

test("a later disk in a freed slot is a new one, with every declared value", async () => {
  const { sim, stack } = setUp();
  await stack.up(having({ scsi0: disk(), scsi1: disk("5G") }));
  const old = volumeIn(sim, "scsi1");
  await stack.up(having({ scsi0: disk() }));
  await stack.up(having({ scsi0: disk(), scsi1: disk("2G", { serial: "second" }) }));
  expect(configOf(sim).scsi1).toMatch(/serial=second,size=2G$/);
  expect(stack.outputs("web").unusedDisks).toEqual([old]);
});

test("a disk is erased only on request, and the preview says so", async () => {
  const { sim, stack } = setUp();
  await stack.up(having({ scsi0: disk(), scsi1: disk(), sata0: disk() }));
  await stack.up(having({ scsi0: disk(), sata0: disk() }));
  const [kept, erased] = [stack.outputs("web").unusedDisks[0], volumeIn(sim, "sata0")];
  const { preview } = await stack.up(having({ scsi0: disk() }, { onDiskRemoval: "destroy" }));
  expect(preview.warnings).toContainEqual(
    expect.stringContaining(`disks.sata0 is ERASED with all its data (${erased})`),
  );
  expect(volumeIds(sim).sort()).toEqual([volumeIn(sim, "scsi0"), kept].sort());
});

test("a slot that holds another volume by now is not ours to remove", async () => {
  const { sim, stack } = setUp();
  await stack.up(having({ scsi0: disk(), scsi1: disk() }, { onDiskRemoval: "destroy", started: false }));
  await byHand(sim, { scsi1: "data:3" });
  const theirs = dataIn(sim, "scsi1");
  await stack.up(having({ scsi0: disk() }, { onDiskRemoval: "destroy", started: false }));
  expect(dataIn(sim, "scsi1")).toBe(theirs);
  expect(volumeIds(sim)).toHaveLength(3);
});

test("an update does not erase a disk that the preview could not see", async () => {
  const { sim, stack } = setUp();
  const settings = { remove: ["disks.scsi1"], onDiskRemoval: "destroy" };
  await stack.up(having({ scsi0: disk() }, settings));
  await byHand(sim, { scsi1: "data:3" });
  await expect(stack.apply(having({ scsi0: disk() }, { ...settings, description: "New" }))).rejects.toThrow(
    /changed in PVE.*ERASED.*--refresh/,
  );
  expect(configOf(sim).scsi1).toBeDefined();
});

test("another owner's volume outlives the VM; attaching one of its own warns that it will not", async () => {
  const { sim, stack } = setUp();
  const allocate = (vmid) =>
    sim.api.post("/nodes/pve1/storage/data/content", { vmid, filename: `vm-${vmid}-data.raw`, size: "1G" });
  const [foreign, own] = [await allocate(9999), await allocate(100)];
  const { preview } = await stack.up(having({ scsi1: { volume: foreign }, scsi2: { volume: own } }));
  expect(preview.warnings).toEqual([
    expect.stringMatching(/disks.scsi2.volume belongs to this VM's id, and will be erased/),
  ]);
  await stack.destroy();
  expect(volumeIds(sim)).toEqual([foreign]);
});

test("a disk grows, moves and changes its options in one update, with its data", async () => {
  const { sim, stack } = setUp();
  await stack.up(having({ scsi0: disk() }));
  const data = dataIn(sim, "scsi0");
  await stack.up(having({ scsi0: disk("3G", { storage: "data2", format: "qcow2", cache: "writeback" }) }));
  expect(configOf(sim).scsi0).toMatch(/^data2:.*\.qcow2,cache=writeback,size=3G$/);
  expect(dataIn(sim, "scsi0")).toBe(data);
  expect(volumeIds(sim)).toHaveLength(1);
});

test("size is a minimum: a larger disk is no diff, and lowering it is refused", async () => {
  const { sim, stack } = setUp();
  await stack.up(having({ scsi0: disk("10G") }));
  await sim.api.put("/nodes/pve1/qemu/100/resize", { disk: "scsi0", size: "20G" });
  expect((await stack.refresh()).steps).toEqual({});
  await expect(stack.preview(having({ scsi0: disk("5G") }))).rejects.toThrow(
    /is 5G, but the disk has 20G.*Declare 20G or more/,
  );
  expect((await stack.up(having({ scsi0: disk("15G") }))).steps).toEqual({});
});

test("a declared disk that somebody detached comes back with its data", async () => {
  const { sim, stack } = setUp();
  await stack.up(having({ scsi0: disk(), scsi1: disk() }));
  const data = dataIn(sim, "scsi1");
  await byHand(sim, { delete: "scsi1" });
  await stack.refresh();
  await stack.refresh();
  const { preview } = await stack.up();
  expect(preview.warnings).toEqual([expect.stringMatching(/disks.scsi1 gets its former volume/)]);
  expect(dataIn(sim, "scsi1")).toBe(data);
});

test("a declared disk that somebody erased is replaced by a blank one only after a preview has said so", async () => {
  const { sim, stack } = setUp();
  await stack.up(having({ scsi0: disk(), scsi1: disk() }));
  await byHand(sim, { delete: "scsi1", force: 1 });
  const program = having({ scsi0: disk(), scsi1: disk() }, { description: "New" });
  await expect(stack.apply(program)).rejects.toThrow(/has lost its volume/);
  await stack.refresh();
  expect((await stack.up(program)).preview.warnings).toEqual([expect.stringMatching(/has lost its volume/)]);
});

test("an inherited disk that somebody detached is not swapped for a blank one by declaring it", async () => {
  const { sim, stack } = setUp();
  await makeTemplate(sim, { scsi1: "data:1" });
  await stack.up({ web: clone() });
  await byHand(sim, { delete: "scsi1" });
  await expect(stack.apply({ web: clone({ disks: { scsi1: disk("2G") } }) })).rejects.toThrow(
    /disks.scsi1 gets its former volume data:100.*Nothing was changed/,
  );
  expect(configOf(sim).scsi1).toBeUndefined();
});

test("a disk whose removal waits for a restart keeps its data when it is declared again", async () => {
  const { sim, stack } = setUp();
  await stack.up(having({ sata0: disk() }, { reboot: "never" }));
  const data = dataIn(sim, "sata0");
  await stack.up(having({}, { reboot: "never", onDiskRemoval: "destroy" }));
  const { preview } = await stack.up(having({ sata0: disk("2G") }, { onDiskRemoval: "destroy" }));
  expect(preview.warnings).toContainEqual(expect.stringMatching(/former volume.*declare bootOrder/));
  expect(dataIn(sim, "sata0")).toBe(data);
  expect(stack.outputs("web")).toMatchObject({ disks: { sata0: { size: "2G" } }, unusedDisks: [] });
});

test("a disk is moved only once nothing about it is pending", async () => {
  const { sim, stack } = setUp();
  await stack.up(having({ sata0: disk() }));
  const data = dataIn(sim, "sata0");
  await byHand(sim, { delete: "sata0" });
  await stack.up(having({ sata0: disk("1G", { storage: "data2", cache: "writeback" }) }));
  expect([volumeIn(sim, "sata0"), dataIn(sim, "sata0")]).toEqual([expect.stringMatching(/^data2:/), data]);
});

test("an inherited disk that was removed returns only when declared, with its data", async () => {
  const { sim, stack } = setUp();
  await makeTemplate(sim, { scsi1: "data:1" });
  await stack.up({ web: clone({ remove: ["disks.scsi1"] }) });
  await stack.up({ web: clone() });
  expect(configOf(sim).scsi1).toBeUndefined();
  await stack.up({ web: clone({ disks: { scsi1: {} } }) });
  expect(dataIn(sim, "scsi1")).toBe(dataIn(sim, "scsi1", 9000));
});

test("volume moves data to another slot, even under onDiskRemoval: destroy", async () => {
  const { sim, stack } = setUp();
  await stack.up(having({ scsi0: disk(), scsi1: disk() }));
  const [volume, data] = [volumeIn(sim, "scsi1"), dataIn(sim, "scsi1")];
  await expect(stack.preview(having({ scsi0: disk(), scsi1: disk(), virtio3: { volume } }))).rejects.toThrow(
    /attached as scsi1 too/,
  );
  await stack.up(having({ scsi0: disk(), virtio3: { volume } }, { onDiskRemoval: "destroy" }));
  expect(dataIn(sim, "virtio3")).toBe(data);
  expect(stack.outputs("web").unusedDisks).toEqual([]);
});

test("what a slot holds changes only if remove lists the old device", async () => {
  const { sim, stack } = setUp();
  await makeTemplate(sim, { ide0: "data:1", ide2: "data:cloudinit" });
  await stack.up({ web: clone() });
  const cdroms = { ide0: { file: "local:iso/test.iso" }, ide2: {} };
  await expect(stack.preview({ web: clone({ cdroms }) })).rejects.toThrow(
    /list "disks.ide0" in remove[^]*list "cloudInit.drive" in remove/,
  );
  await stack.up({ web: clone({ cdroms, remove: ["disks.ide0", "cloudInit.drive"] }) });
  expect(configOf(sim)).toMatchObject({
    ide0: expect.stringMatching(/^local:iso\/test.iso,media=cdrom/),
    ide2: "none,media=cdrom",
  });
  expect(stack.outputs("web").unusedDisks).toHaveLength(1);
});

test("a TPM is added in place with a restart notice, and an equal one made by hand is no change", async () => {
  const { sim, stack } = setUp();
  await makeTemplate(sim);
  await stack.up({ web: clone() });
  const program = { web: clone({ tpm: { version: "v2.0" } }) };
  const { steps, warnings } = await stack.preview(program);
  expect([steps, warnings]).toEqual([{ web: { op: "update", paths: ["tpm"] } }, ["web: The VM will restart for tpm."]]);

  await byHand(sim, { tpmstate0: "data:1,version=v2.0" });
  await stack.refresh();
  expect((await stack.preview(program)).steps).toEqual({});
  await expect(stack.preview({ web: clone({ tpm: { version: "v1.2" } }) })).rejects.toThrow(
    /tpm.version is fixed once the volume exists/,
  );
});

test("an imported image is grown to its declared size, also in a slot that needs a restart", async () => {
  const { sim, stack } = setUp();
  await stack.up(having({}));
  await stack.up(having({ sata0: disk("2G", { importFrom: "local:import/cloud.qcow2" }) }));
  expect(configOf(sim).sata0).toMatch(/size=2G$/);
  expect(guestOf(sim).pending).toEqual({});
});

test("a declared boot order is rewritten after PVE has edited it; a restored one leaves out absent devices", async () => {
  const { sim, stack } = setUp();
  await makeTemplate(sim);
  await stack.up({ web: clone({ bootOrder: ["scsi0"], cdroms: { ide1: {} }, remove: ["networks.net0"] }) });
  expect(configOf(sim).boot).toBe("order=scsi0");
  await stack.up({ web: clone({ bootOrder: ["ide1", "scsi0"], cdroms: { ide1: {} }, remove: ["networks.net0"] }) });
  await stack.up({ web: clone({ cdroms: { ide1: {} }, remove: ["networks.net0"] }) });
  expect(configOf(sim).boot).toBe("order=scsi0");
});

test("a protected VM keeps its disks until protection is declared false", async () => {
  const { sim, stack } = setUp();
  await stack.up(having({ scsi0: disk(), scsi1: disk() }, { protection: true }));
  await expect(stack.preview(having({ scsi0: disk() }, { protection: true }))).rejects.toThrow(
    /cannot be detached while the VM is protected/,
  );
  await stack.up(having({ scsi0: disk() }, { protection: false }));
  expect(configOf(sim).scsi1).toBeUndefined();
});
