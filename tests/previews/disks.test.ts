import type { TestSimulator } from "../support/simulator";
import { declare, ref, Stack } from "../support/stack";
import { startMixedCluster } from "./cluster";

let sim: TestSimulator;
let stack: Stack;
beforeEach(async () => void (stack = new Stack((sim = await startMixedCluster()))));
afterEach(() => sim.stop());

const vm = (inputs: object) => declare("VirtualMachine", { node: "pve1", started: false, ...inputs });
const disk = (storage: string, more = {}) => ({ storage, size: "1G", ...more });
const vmId = ref("web", "vmId");
const snapshot = declare("Snapshot", { vmId, name: "clean" });
const job = declare("cluster:ReplicationJob", { vmId, target: "pve2" });

test.each([
  [
    "a new disk of a clone",
    undefined,
    { clone: { name: "on-ceph" }, disks: { scsi1: disk("data") } },
    "scsi1",
    "data raw",
  ],
  ["a linked clone of a raw file", undefined, { clone: { name: "on-nas", linked: true } }, "scsi0", "nas qcow2"],
  [
    "a qcow2 file that is cloned to LVM",
    undefined,
    { clone: { name: "on-data", storage: "thin" } },
    "scsi0",
    "thin raw",
  ],
  ["a disk that moves", { clone: { name: "on-data" } }, { disks: { scsi0: { storage: "nas" } } }, "scsi0", "nas qcow2"],
  [
    "a disk that migrates",
    { clone: { name: "on-thin" } },
    { node: "pve2", migration: { storage: "nas" } },
    "scsi0",
    "nas raw",
  ],
  [
    "a shared disk of a VM that migrates",
    { clone: { name: "on-nas" } },
    { node: "pve2", migration: { storage: "thin" } },
    "scsi0",
    "nas raw",
  ],
])("the preview knows the storage and format of %s", async (_, before, after, slot, expected) => {
  if (before) await stack.apply({ web: vm(before) });
  const run = await stack.up({ web: vm({ ...before, ...after }) });
  const places = [run.preview, run].map((one) => one.outputs("web").disks[slot]);
  expect(places.map(({ storage, format }) => `${storage} ${format}`)).toEqual([expected, expected]);
});

test("a snapshot is refused for a TPM that will be a raw file, and taken of a linked clone of one", async () => {
  const clone = { name: "on-nas", linked: true };
  await expect(stack.preview({ web: vm({ clone, tpm: { storage: "data" } }), snapshot })).rejects.toThrow(
    "tpm (raw on dir)",
  );
  await stack.up({ web: vm({ clone }), snapshot });
});

describe("replication", () => {
  test("is refused for a guest on shared storage that has snapshots", async () => {
    const web = vm({ disks: { scsi0: disk("ceph") } });
    await stack.apply({ web, snapshot });
    await expect(stack.preview({ web, snapshot, job })).rejects.toThrow("nothing to replicate");
    await expect(stack.apply({ web, snapshot, job })).rejects.toThrow("No replicatable volumes found");
  });

  test("is not refused where only an unused volume is on ZFS", async () => {
    await stack.apply({ web: vm({ disks: { scsi0: disk("ceph"), scsi1: disk("tank") } }) });
    await stack.up({ web: vm({ disks: { scsi0: disk("ceph") } }), job });
  });

  test("leaves out another owner's volume, wherever it lies", async () => {
    const kept = declare("storage:Volume", { node: "pve1", storage: "thin", size: "1G" });
    await stack.up({
      kept,
      web: vm({ disks: { scsi0: disk("tank"), scsi1: { volume: ref("kept", "volumeId") } } }),
      job,
    });
  });

  test("does not go with a path of the node, in either order, unless that is left out", async () => {
    stack.config = { apiToken: undefined, username: sim.username, password: sim.password };
    const container = (mp0?: object) =>
      declare("Container", {
        node: "pve1",
        started: false,
        osTemplate: "local:vztmpl/debian-tiny.tar.gz",
        rootfs: disk("tank"),
        mountPoints: { mp0 },
      });
    const media = { hostPath: "/mnt/media", path: "/media" };
    await expect(stack.preview({ web: container(media), job })).rejects.toThrow("mp0 is a path of the node");
    await stack.up({ web: container(), job });
    await expect(stack.preview({ web: container(media), job })).rejects.toThrow("has a replication job");
    await expect(sim.api.put("/nodes/pve1/lxc/100/config", { mp0: "/mnt/media,mp=/media" })).rejects.toThrow(
      "cannot add non-replicatable volume",
    );
    await stack.up({ web: container({ ...media, replicate: false }), job });
  });
});

test("a linked clone that migration.storage takes off its template's node is made, and said to be a whole copy", async () => {
  const { preview } = await stack.up({
    web: vm({ node: "pve2", clone: { name: "on-tank", linked: true }, migration: { storage: "ceph" } }),
  });
  expect(preview.warnings.join()).toContain("copied whole to pve2");
});

test.each([
  ["on-thin", {}],
  ["on-tank", { migration: { storage: "ceph" } }],
  ["on-tank", { disks: { scsi0: { storage: "thin" } } }],
])("a linked clone of %s leaves its template's node for allowedNodes as it does for node", async (name, more) => {
  const { preview } = await stack.up({
    web: vm({ node: undefined, allowedNodes: ["pve2"], clone: { name, linked: true }, ...more }),
  });
  expect(preview.warnings.join()).toContain("copied whole");
  expect(stack.outputs("web").node).toBe("pve2");
});

test("a VM with another's volume may become a template only where PVE leaves that volume alone", async () => {
  const program = (storage: string, template: boolean) => ({
    volume: declare("storage:Volume", { node: "pve1", storage, size: "1G" }),
    web: vm({ node: "pve1", started: false, template, disks: { scsi1: { volume: ref("volume", "volumeId") } } }),
  });
  await stack.apply(program("thin", false));
  await expect(stack.preview(program("thin", true))).rejects.toThrow("would rename");
  await stack.apply({});
  await stack.apply(program("san", false));
  await stack.up(program("san", true));
});

test.each(["pve1", "pve2", "pve3"])(
  "a clone.storage that %s lacks is refused only if a disk needs it",
  async (node) => {
    const clone = { name: "on-thin", storage: node === "pve3" ? "tank" : "local-lvm" };
    await expect(stack.preview({ web: vm({ node, clone }) })).rejects.toThrow("clone.storage");
    const { preview } = await stack.up({ web: vm({ node, clone, disks: { scsi0: { storage: "data" } } }) });
    expect(preview.warnings.join()).toContain("clone.storage");
  },
);

test("a clone.storage that holds no images is refused, as the cloud-init drive would go there", async () => {
  const web = vm({ clone: { name: "on-tank", storage: "local" }, disks: { scsi0: { storage: "san" } } });
  await expect(stack.preview({ web })).rejects.toThrow('does not hold the content type "images"');
});

describe.each([
  ["VirtualMachine", "disks", { scsi1: { storage: "data", size: "1G" } }, {}],
  [
    "Container",
    "mountPoints",
    { mp0: { storage: "data", size: "1G", path: "/srv" } },
    { osTemplate: "local:vztmpl/debian-tiny.tar.gz", rootfs: { storage: "data", size: "1G" } },
  ],
])("a %s that gets its protection in the same update", (type, field, drives, inputs) => {
  test.each([true, false])("loses a disk only by detaching (started: %s)", async (started) => {
    const guest = (more: object) => ({ web: declare(type, { node: "pve1", started, ...inputs, ...more }) });
    await stack.apply(guest({ [field]: drives }));
    await expect(stack.preview(guest({ protection: true, onDiskRemoval: "destroy" }))).rejects.toThrow("is protected");
    await stack.up(guest({ protection: true }));
    expect(Object.keys(stack.outputs("web").unusedDisks)).toHaveLength(1);
  });
});

test("the preview does not take a linked clone of a raw file for raw when it is moved", async () => {
  const web = vm({ clone: { name: "on-nas", linked: true }, disks: { scsi0: { storage: "data" } } });
  const { preview } = await stack.up({ web });
  expect(stack.outputs("web").disks.scsi0.format).toBe("qcow2");
  expect(preview.outputs("web").disks.scsi0.format).not.toBe("raw");
});
