import { storagesOf, volumesOf } from "../../simulator/storage";
import { useSimulator } from "../support/simulator";
import { Stack, declare } from "../support/stack";
import { stored } from "./web";

const sim = useSimulator();
let stack: Stack;
beforeEach(() => void (stack = new Stack(sim())));

const VOLID = "data:999999999/vm-999999999-db.raw";
const db = (inputs = {}) => ({ db: declare("storage:Volume", { storage: "data", size: "1G", ...inputs }) });
const attach = () => sim().api.post("/nodes/pve1/qemu", { vmid: 500, scsi1: VOLID });

test.each([
  ["dir", { format: "qcow2" }, "other:999999999/vm-999999999-db.qcow2"],
  ["lvmthin", { size: "1001M" }, "other:vm-999999999-db"],
  ["zfspool", { format: "subvol" }, "other:subvol-999999999-db"],
  ["rbd", { ownerVmId: 9000 }, "other:vm-9000-db"],
] as const)("its id on %s is known in the preview", async (type, inputs, volid) => {
  storagesOf(sim().cluster).add("other", type);
  const { preview } = await stack.up(db({ storage: "other", ...inputs }));
  expect(preview.outputs("db").volumeId).toBe(volid);
  expect(stored(sim(), volid)).toBeDefined();
  await stack.expectImportable();
});

test("it outlives a guest, grows while attached, and is not erased under one", async () => {
  await stack.up(db());
  const data = stored(sim(), VOLID);
  await expect(stack.preview(db({ size: "2G" }))).rejects.toThrow("Attach it, then raise the size");
  await attach();
  await stack.up(db({ size: "2G" }));
  await expect(stack.destroy()).rejects.toThrow("still attached as scsi1 of guest 500");
  await sim().api.delete("/nodes/pve1/qemu/500", { purge: 1, "destroy-unreferenced-disks": 1 });
  expect(volumesOf(sim().cluster).get("pve1", VOLID)).toMatchObject({ data, size: 2 * 2 ** 30 });
  await stack.destroy();
  expect(stored(sim(), VOLID)).toBeUndefined();
});

test("growth by hand is no drift", async () => {
  await stack.up(db());
  volumesOf(sim().cluster).resize("pve1", VOLID, 5 * 2 ** 30);
  await stack.refresh();
  expect((await stack.up()).steps).toEqual({});
  expect(stack.outputs("db").size).toBe("5G");
});

test.each([{ storage: "data2" }, { name: "other" }, { format: "qcow2" }, { ownerVmId: 9000 }, { size: "512M" }])(
  "a change to %j, which would lose data, is refused",
  async (change) => {
    await stack.up(db());
    const data = stored(sim(), VOLID);
    await expect(stack.apply(db(change))).rejects.toThrow(/a new volume would be empty|never shrinks/);
    expect(stored(sim(), VOLID)).toBe(data);
  },
);

test("the id of a guest cannot own it", async () => {
  await sim().api.post("/nodes/pve1/qemu", { vmid: 500 });
  await expect(stack.preview(db({ ownerVmId: 500 }))).rejects.toThrow("the id of a guest");
});

test("its owner's id is not given to a guest of another stack", async () => {
  await stack.up(db({ ownerVmId: 100 }));
  const other = new Stack(sim());
  await other.apply({ web: declare("VirtualMachine", { started: false }) });
  expect(other.outputs("web").vmId).toBe(101);
});

test("a volume that is already there is not adopted", async () => {
  volumesOf(sim().cluster).add("pve1", VOLID, { size: 512 });
  await expect(stack.apply(db())).rejects.toThrow(`import: "pve1/${VOLID}"`);
});

test("a lost reply does not lose the volume", async () => {
  sim().faults.inject({ kind: "lost-after", match: /^POST .*content/ });
  await stack.up(db());
  expect(stack.writes()).toHaveLength(1);
  expect(stored(sim(), VOLID)).toBeDefined();
});

test("without a storage, the preview lists the candidates", () =>
  expect(stack.preview(db({ storage: undefined }))).rejects.toThrow("Use one of: data, data2."));
