import { existsSync, readFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { loadGuests } from "../../simulator/guests/loader";
import { inRoot } from "../../tools/paths";
import { asRoot, declare, useStack } from "../support/stack";
import { byHand, clone, configOf, guestOf, makeTemplate, vm } from "../support/vms";

const setUp = useStack();
const load = (sim, vmid: number, text: string) => loadGuests(sim.cluster, [{ vmid, type: "qemu", text }]);

test("the imported code states what a person would: no defaults, generated ids, bookkeeping or secrets", async () => {
  const { sim, stack } = setUp();
  await sim.api.post("/nodes/pve1/qemu", {
    vmid: 100,
    name: "wiki",
    sockets: 1,
    cores: 4,
    bios: "seabios",
    scsi0: "data:8,backup=1,discard=on",
    ide2: "none,media=cdrom",
    ide0: "data:cloudinit",
    cipassword: "swordfish",
    net0: "virtio,bridge=vmbr0,firewall=0",
  });
  const { inputs } = await stack.import("VirtualMachine", "wiki", "100");
  expect(inputs).toEqual({
    vmId: 100,
    node: "pve1",
    name: "wiki",
    cpu: { cores: 4 },
    bootOrder: ["scsi0", "ide0", "net0"],
    disks: { scsi0: { storage: "data", size: "8G", discard: true } },
    cdroms: { ide2: {} },
    networks: { net0: { model: "virtio", bridge: "vmbr0" } },
    cloudInit: { drive: { slot: "ide0", storage: "data" } },
  });
});

test("a running VM is imported by the import option under a minimal declaration, with no write", async () => {
  const { sim, stack } = setUp();
  await sim.api.post("/nodes/pve1/qemu", { vmid: 100, name: "db", agent: 1, cores: 8, scsi0: "data:8" });
  await sim.api.post("/nodes/pve1/qemu/100/status/start");
  const { pid } = guestOf(sim).process;
  await stack.up({ db: vm({ agent: { enabled: true } }, { import: "100" }) });
  await stack.up({ db: vm({ agent: { enabled: true } }) });
  expect(stack.writes()).toEqual([]);
  expect(guestOf(sim).process.pid).toBe(pid);
});

test("a clone whose state was lost is imported under its first declaration, source and all", async () => {
  const { sim, stack } = setUp();
  await makeTemplate(sim);
  const inputs = { cpu: { cores: 4 }, disks: { scsi0: { size: "20G" } } };
  await stack.up({ web: clone(inputs) });
  const writes = stack.writes();
  stack.state = {};
  const { steps } = await stack.up({ web: clone(inputs, { import: "100" }) });
  expect(steps.web?.op).not.toBe("replace");
  expect(stack.writes()).toEqual(writes);
});

test("what an import wrote is not undone by leaving it out, until a program has stated it", async () => {
  const { sim, stack } = setUp();
  await sim.api.post("/nodes/pve1/qemu", { vmid: 100, cores: 8, net0: "virtio,bridge=vmbr0" });
  await stack.import("VirtualMachine", "db", "100");
  await byHand(sim, { cores: 6 });
  await stack.up({ db: vm() });
  expect(configOf(sim)).toMatchObject({ cores: "6", net0: expect.any(String) });
});

test("an ISO attached as a disk imports, and a change that PVE would refuse fails in the preview", async () => {
  const { sim, stack } = setUp();
  await load(sim, 100, "ide0: local:iso/boot.iso,media=disk,size=96M\n");
  const { inputs } = await stack.import("VirtualMachine", "mac", "100");
  expect(inputs.disks).toEqual({ ide0: { volume: "local:iso/boot.iso" } });
  await expect(stack.preview({ mac: vm({ disks: { ide0: { cache: "unsafe" } } }) })).rejects.toThrow(
    /disks.ide0 is an ISO image attached as a disk/,
  );
});

test.each([
  ["pve1/100", /Use the id 100/],
  ["qemu/100", /Use the id 100/],
  ["db", /Use the id 100/],
  ["101", /does not exist/],
])("the id %s is refused with the way out", async (id, error) => {
  const { sim, stack } = setUp();
  await sim.api.post("/nodes/pve1/qemu", { vmid: 100, name: "db" });
  await expect(stack.import("VirtualMachine", "db", id)).rejects.toThrow(error);
});

const folder = inRoot("../shared/real-configs");
const published = existsSync(folder) ? readdirSync(folder).filter((name) => name.endsWith(".qemu.conf")) : [];

describe("a published config imports clean, and an update changes only what it declares", () => {
  if (published.length === 0) test.skip("skipped without ../shared", () => {});
  else
    test.each(published)("%s", async (file) => {
      const { sim, stack } = setUp();
      const vmid = parseInt(file);
      await load(sim, vmid, readFileSync(join(folder, file), "utf8"));
      const { config, snapshots } = structuredClone(guestOf(sim, vmid));
      const { inputs } = await stack.import("VirtualMachine", "guest", String(vmid));
      await stack.expectSettled({ guest: declare("VirtualMachine", inputs) });
      expect(stack.writes()).toEqual([]);

      const devices = [inputs.disks, inputs.cdroms, inputs.networks, inputs.pciDevices, inputs.usbDevices];
      const slots = [...devices.flatMap((map) => Object.keys(map ?? {})), inputs.cloudInit?.drive?.slot ?? []].flat();
      const deviceKeys = Object.keys(config).filter((key) => /^(ide|sata|scsi|virtio|net|hostpci|usb)\d/.test(key));
      expect(slots.sort()).toEqual(deviceKeys.sort());

      await stack.up({ guest: declare("VirtualMachine", { ...inputs, cpu: { ...inputs.cpu, units: 77 } }) });
      expect(configOf(sim, vmid)).toEqual({ ...config, cpuunits: "77" });
      expect(JSON.stringify([...guestOf(sim, vmid).snapshots])).toBe(JSON.stringify([...snapshots]));

      // A field inside a property string, whose other parts must stay as they are.
      const slot = Object.keys(inputs.disks ?? {}).find((key) => !config[key].includes(":iso/"));
      if (!slot) return;
      stack.config = asRoot(sim);
      const disks = { ...inputs.disks, [slot]: { ...inputs.disks[slot], iops: 77 } };
      const outputs = stack.outputs("guest");
      await stack.up({ guest: declare("VirtualMachine", { ...inputs, cpu: { ...inputs.cpu, units: 77 }, disks }) });
      expect(configOf(sim, vmid)).toEqual({ ...config, cpuunits: "77", [slot]: expect.stringContaining("iops=77") });
      expect(stack.outputs("guest").disks[slot]).toMatchObject({ ...outputs.disks[slot], iops: 77 });
    });
});
