import { findGuest } from "../../../simulator/guests/store";
import { blankData } from "../../../simulator/storage";
import { useSimulator } from "../../support/simulator";
import { addStorages, createVm, imagesOf, lastLog, runVm, vm, volumeIn } from "./support";

const sim = useSimulator();
beforeEach(() => addStorages(sim()));

async function backUp(vmid: number) {
  await sim().api.post("/nodes/pve1/vzdump", { vmid, storage: "local", compress: "zstd" });
  const [{ volid }] = await sim().api.get("/nodes/pve1/storage/local/content", { content: "backup" });
  return volid;
}

test("a disk keeps its data through a template, a full clone, a move and a change of owner", async () => {
  const { api } = sim();
  await createVm(sim(), 9000, { scsi0: "data:1" });
  await createVm(sim(), 101);
  const { data } = volumeIn(sim(), 9000, "scsi0");

  await api.post(`${vm(9000)}/template`);
  await api.post(`${vm(9000)}/clone`, { newid: 100, full: 1, storage: "thin" });
  expect(lastLog(sim())).toContain("transferred 512.0 MiB of 1.0 GiB (50.00%)");
  await api.post(`${vm(100)}/move_disk`, { disk: "scsi0", storage: "ceph", delete: 1 });
  await api.post(`${vm(100)}/move_disk`, { disk: "scsi0", "target-vmid": 101, "target-disk": "virtio0" });

  expect(volumeIn(sim(), 101, "virtio0")).toMatchObject({ volid: "ceph:vm-101-disk-0", data });
  expect(imagesOf(sim())).toEqual(["pve1 ceph:vm-101-disk-0", "pve1 data:9000/base-9000-disk-0.raw"]);
});

test("allocating into an occupied slot gives a blank disk and keeps the old one as unused", async () => {
  await createVm(sim(), 100, { scsi0: "data:1" });
  const { id } = volumeIn(sim(), 100, "scsi0").data;
  await sim().api.put(`${vm(100)}/config`, { scsi0: "data:1" });
  expect(volumeIn(sim(), 100, "scsi0").data.id).not.toBe(id);
  expect(volumeIn(sim(), 100, "unused0").data.id).toBe(id);
});

test("a rollback brings back old data, stops the VM, and keeps a newer disk as unused", async () => {
  const { api } = sim();
  await runVm(sim(), 100, { scsi0: "thin:1" });
  const { data } = volumeIn(sim(), 100, "scsi0");
  await api.post(`${vm(100)}/snapshot`, { snapname: "before" });
  volumeIn(sim(), 100, "scsi0").data = blankData();
  await api.put(`${vm(100)}/config`, { scsi1: "thin:1" });

  await api.post(`${vm(100)}/snapshot/before/rollback`);

  const { config, process } = findGuest(sim().cluster, 100);
  expect(volumeIn(sim(), 100, "scsi0").data).toBe(data);
  expect([config.scsi1, config.unused0, process]).toEqual([undefined, "thin:vm-100-disk-1", undefined]);
});

test("a snapshot with memory rolls back to a running VM, and its state goes with it", async () => {
  const { api } = sim();
  await runVm(sim(), 100, { scsi0: "thin:1" });
  await api.post(`${vm(100)}/snapshot`, { snapname: "live", vmstate: 1 });
  expect(imagesOf(sim())).toContain("pve1 thin:vm-100-state-live");

  await api.post(`${vm(100)}/snapshot/live/rollback`);
  await api.delete(`${vm(100)}/snapshot/live`);

  expect(findGuest(sim().cluster, 100).process).toBeDefined();
  expect(imagesOf(sim())).toEqual(["pve1 thin:vm-100-disk-0"]);
});

test("a restore has the archived data and options, without the disks that the backup skipped", async () => {
  const net0 = "virtio=BC:24:11:00:00:01,bridge=vmbr0";
  await createVm(sim(), 100, { name: "db", net0, scsi0: "data:1", scsi1: "data:1,backup=0", ide2: "data:cloudinit" });
  const archive = await backUp(100);
  expect(await sim().api.get("/nodes/pve1/vzdump/extractconfig", { volume: archive })).toContain("\nname: db\n");

  await createVm(sim(), 101, { archive, storage: "thin", unique: 1, cores: 4 });

  const { config } = findGuest(sim().cluster, 101);
  expect(config).toMatchObject({ name: "db", cores: "4", ide2: "thin:vm-101-cloudinit,media=cdrom" });
  expect(config.net0).not.toBe(net0);
  expect(config.scsi1).toBeUndefined();
  expect(volumeIn(sim(), 101, "scsi0").data).toBe(volumeIn(sim(), 100, "scsi0").data);
});

test("a restore overwrites an existing VM only by force, and never a protected one", async () => {
  await createVm(sim(), 100, { scsi0: "data:1" });
  const { data } = volumeIn(sim(), 100, "scsi0");
  const archive = await backUp(100);
  volumeIn(sim(), 100, "scsi0").data = blankData();
  await sim().api.put(`${vm(100)}/config`, { protection: 1 });

  await expect(createVm(sim(), 100, { archive })).rejects.toThrow("unable to restore VM 100 - VM 100 already exists");
  await expect(createVm(sim(), 100, { archive, force: 1 })).rejects.toThrow("protection mode enabled");
  await sim().api.put(`${vm(100)}/config`, { protection: 0 });
  await createVm(sim(), 100, { archive, force: 1 });

  expect(volumeIn(sim(), 100, "scsi0").data).toBe(data);
  expect(imagesOf(sim())).toHaveLength(1);
});

test("a clone whose task fails leaves neither a VM nor a volume", async () => {
  await createVm(sim(), 9000, { template: 1, scsi0: "data:1" });
  sim().faults.inject({ kind: "failed-task", match: /clone/ });
  const api = sim().api.withToken(sim().apiToken);
  await expect(api.post(`${vm(9000)}/clone`, { newid: 100, full: 1 })).rejects.toThrow("clone failed: ");
  expect(findGuest(sim().cluster, 100)).toBeUndefined();
  expect(imagesOf(sim())).toEqual(["pve1 data:9000/base-9000-disk-0.raw"]);
});
