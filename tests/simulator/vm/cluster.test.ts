import { findGuest } from "../../../simulator/guests/store";
import { guestOs } from "../../../simulator/qemu";
import { useSimulator } from "../../support/simulator";
import { addStorages, createVm, imagesOf, lastLog, runVm, vm, volumeIn } from "./support";

const sim = useSimulator({ nodes: 2 });
beforeEach(() => addStorages(sim()));

const migrate = (params = {}) => sim().api.post(`${vm(100)}/migrate`, { target: "pve2", ...params });

test("an offline migration carries every disk's data to the target storage and leaves nothing behind", async () => {
  await createVm(sim(), 100, { scsi0: "data:1", scsi1: "data:1", ide2: "data:cloudinit,format=raw" });
  await sim().api.put(`${vm(100)}/config`, { delete: "scsi1" });
  const data = () => ["scsi0", "unused0"].map((key) => volumeIn(sim(), 100, key).data.id);
  const before = data();

  await migrate({ targetstorage: "thin" });

  expect(data()).toEqual(before);
  expect(imagesOf(sim())).toEqual(["cloudinit", "disk-0", "disk-1"].map((name) => `pve2 thin:vm-100-${name}`));
  await expect(sim().api.get(`${vm(100)}/config`)).rejects.toThrow("'nodes/pve1/qemu-server/100.conf' does not exist");
});

test("a running VM with local disks moves only online and with its disks, and does not reboot", async () => {
  await runVm(sim(), 100, { scsi0: "data:1" });
  await expect(migrate()).rejects.toThrow("can't migrate running VM without --online");
  await expect(migrate({ online: 1 })).rejects.toThrow("migration aborted");
  expect(lastLog(sim())).toContain("without with-local-disks option");

  await migrate({ online: 1, "with-local-disks": 1 });

  expect(await sim().api.get(`${vm(100, "pve2")}/status/current`)).toMatchObject({ status: "running" });
  expect(guestOs(sim().cluster, 100).boots).toBe(1);
});

test.each([
  ["a local ISO", { ide2: "local:iso/test.iso,media=cdrom" }, "local cdrom image"],
  ["a USB device", { usb0: "host=1234:5678" }, "uses local devices: usb0"],
  ["a host disk", { scsi1: "/dev/sdb" }, "local file/device"],
])("%s blocks a migration, and only the log says why", async (_, options, reason) => {
  await createVm(sim(), 100, { scsi0: "data:1", ...options });
  await expect(migrate()).rejects.toThrow(/task failed: migration aborted$/);
  expect(lastLog(sim())).toContain(reason);
  expect(imagesOf(sim())).toEqual(["pve1 data:100/vm-100-disk-0.raw"]);
});

test("a migration that is stopped halfway leaves the VM unlocked on its node, and no copy", async () => {
  await createVm(sim(), 100, { scsi0: "data:1" });
  const { body } = await sim().api.send("POST", `${vm(100)}/migrate`, { target: "pve2", bwlimit: 1 });
  const task = sim().cluster.tasks.find(body.data);
  while (imagesOf(sim()).length < 2) await sim().clock.sleep(500);
  task.stop();

  expect(await task.done).toBe("migration aborted");
  expect(imagesOf(sim())).toEqual(["pve1 data:100/vm-100-disk-0.raw"]);
  expect(await sim().api.get(`${vm(100)}/config`)).not.toHaveProperty("lock");
});

test("the preconditions name local disks and devices", async () => {
  await createVm(sim(), 100, { scsi0: "data:1", scsi1: "ceph:1", usb0: "host=1234:5678" });
  expect(await sim().api.get(`${vm(100)}/migrate`)).toMatchObject({
    running: 0,
    allowed_nodes: ["pve2"],
    local_disks: [{ volid: "data:100/vm-100-disk-0.raw", drivename: "scsi0" }],
    local_resources: ["usb0"],
  });
});

test("only a template on shared storage can be cloned to another node", async () => {
  await createVm(sim(), 9000, { template: 1, scsi0: "data:1" });
  await createVm(sim(), 9001, { template: 1, scsi0: "ceph:1" });
  const clone = (source) => sim().api.post(`${vm(source)}/clone`, { newid: 100, target: "pve2" });

  await expect(clone(9000)).rejects.toThrow("can't clone VM to node 'pve2' (VM uses local storage)");
  await clone(9001);

  expect(findGuest(sim().cluster, 100)).toMatchObject({
    node: "pve2",
    config: { scsi0: "ceph:base-9001-disk-0/vm-100-disk-0,size=1G" },
  });
  expect(volumeIn(sim(), 100, "scsi0").data).toBe(volumeIn(sim(), 9001, "scsi0").data);
});

test("a clone to an id that another node holds fails in its task and spares the holder", async () => {
  await createVm(sim(), 9000, { template: 1 });
  await sim().api.post("/nodes/pve2/qemu", { vmid: 100, name: "holder" });
  await expect(sim().api.post(`${vm(9000)}/clone`, { newid: 100 })).rejects.toThrow(/task failed: .*File exists/);
  expect(findGuest(sim().cluster, 100).config.name).toBe("holder");
});

test("the resource list learns of a new VM and of its start only in the status daemon's next round", async () => {
  const row = async () => (await sim().api.get("/cluster/resources", { type: "vm" }))[0];
  await createVm(sim(), 100, { name: "web", tags: "a" });
  expect(await row()).toEqual({ id: "qemu/100", type: "qemu", vmid: 100, node: "pve1", status: "unknown", tags: "a" });

  sim().clock.advance(10_000);
  await sim().api.post(`${vm(100)}/status/start`);
  expect(await row()).toMatchObject({ name: "web", status: "stopped" });

  sim().clock.advance(10_000);
  expect(await row()).toMatchObject({ status: "running" });
});

test("a live migration numbers the local disks anew, in the order of their slots", async () => {
  await runVm(sim(), 100, { scsi0: "data:1", scsi1: "data:2" });
  await sim().api.post(`${vm(100)}/config`, { virtio0: "data:3" });
  await sim().api.post(`${vm(100)}/config`, { scsi2: "data:4" });
  const data = () => ["scsi2", "virtio0"].map((key) => volumeIn(sim(), 100, key).data.id);
  const before = data();

  await migrate({ online: 1, "with-local-disks": 1 });

  expect(await sim().api.get(`${vm(100, "pve2")}/config`)).toMatchObject({
    scsi2: "data:100/vm-100-disk-2.raw,format=raw,size=4G",
    virtio0: "data:100/vm-100-disk-3.raw,format=raw,size=3G",
  });
  expect(data()).toEqual(before);
});

test.each([
  ["thin:1", "tank", "cannot migrate from storage type 'lvmthin' to 'zfspool'"],
  ["tank:1", "thin", "cannot migrate from storage type 'zfspool' to 'lvmthin'"],
  ["data:1,format=qcow2", "thin", "unsupported format 'qcow2' for storage type lvmthin"],
])("the disk %s reaches %s on another node only while its VM runs", async (scsi0, targetstorage, reason) => {
  await sim().api.post("/storage", { storage: "tank", type: "zfspool", pool: "tank" });
  await createVm(sim(), 100, { scsi0 });
  await expect(migrate({ targetstorage })).rejects.toThrow("migration aborted");
  expect(lastLog(sim())).toContain(reason);

  await sim().api.post(`${vm(100)}/status/start`);
  await migrate({ targetstorage, online: 1, "with-local-disks": 1 });
  expect(imagesOf(sim())).toEqual([`pve2 ${targetstorage}:vm-100-disk-0`]);
});
