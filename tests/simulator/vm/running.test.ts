import { findGuest } from "../../../simulator/guests/store";
import { guestOs } from "../../../simulator/qemu";
import { useSimulator } from "../../support/simulator";
import { createVm, imagesOf, runVm, vm } from "./support";

const sim = useSimulator();
const os = () => guestOs(sim().cluster, 100);
const guest = () => findGuest(sim().cluster, 100);
const WITH_AGENT = { agent: 1, net0: "virtio=BC:24:11:00:00:01,bridge=vmbr0" };

async function addresses() {
  const { result } = await sim().api.get(`${vm(100)}/agent/network-get-interfaces`);
  return result.flatMap((card) => card["ip-addresses"].map((address) => address["ip-address"]));
}

test("the agent reports the cloud-init address of the last boot, not of the config", async () => {
  await runVm(sim(), 100, { ...WITH_AGENT, ide2: "data:cloudinit", ipconfig0: "ip=192.0.2.5/24" });
  await sim().api.put(`${vm(100)}/config`, { ipconfig0: "ip=192.0.2.6/24" });
  expect(await addresses()).toEqual(["127.0.0.1", "::1", "192.0.2.5", "fe80::be24:11ff:fe00:1"]);

  await sim().api.post(`${vm(100)}/status/reboot`);
  expect(guest().process).toBeUndefined();
  await sim().clock.sleep(2000);

  expect(await addresses()).toContain("192.0.2.6");
  expect(os().boots).toBe(2);
});

test("a clone of a slow template has no agent at first, then no lease, then one", async () => {
  guestOs(sim().cluster, 9000).script({ bootMs: 10_000, addressMs: 20_000 });
  await createVm(sim(), 9000, { ...WITH_AGENT, template: 1 });
  await sim().api.post(`${vm(9000)}/clone`, { newid: 100 });
  await sim().api.post(`${vm(100)}/status/start`);

  await expect(addresses()).rejects.toThrow("QEMU guest agent is not running");
  sim().clock.advance(10_000);
  expect(await addresses()).not.toContain("198.51.100.10");
  sim().clock.advance(10_000);
  expect(await addresses()).toContain("198.51.100.10");
});

test("a command's result is there once it has run for its time", async () => {
  os().script({ exec: (command) => ({ exitcode: 2, stdout: command.join(" "), ms: 5000 }) });
  await runVm(sim(), 100, WITH_AGENT);
  const { pid } = await sim().api.post(`${vm(100)}/agent/exec`, { command: ["cloud-init", "status"] });
  const status = () => sim().api.get(`${vm(100)}/agent/exec-status`, { pid });

  expect(await status()).toEqual({ exited: 0 });
  sim().clock.advance(5000);
  expect(await status()).toMatchObject({ exited: 1, exitcode: 2, "out-data": "cloud-init status" });
});

test("a guest that ignores a shutdown stops only by force, which applies its pending changes", async () => {
  os().script({ ignoresShutdown: true });
  await runVm(sim(), 100);
  await sim().api.put(`${vm(100)}/config`, { cores: 2 });
  await expect(sim().api.post(`${vm(100)}/status/shutdown`)).rejects.toThrow("powerdown failed - got timeout");
  expect(guest().config.cores).toBeUndefined();

  await sim().api.post(`${vm(100)}/status/shutdown`, { forceStop: 1 });

  expect([guest().process, guest().config.cores, os().hardStops]).toEqual([undefined, "2", 1]);
});

test("memory and CPUs are plugged in live once hotplug allows it, but never the boot disk out", async () => {
  await runVm(sim(), 100, { hotplug: "memory,cpu,disk", numa: 1, memory: 1024, cores: 4, vcpus: 1, scsi0: "data:1" });
  await sim().api.put(`${vm(100)}/config`, { memory: 2048, vcpus: 3 });
  expect(guest()).toMatchObject({ config: { memory: "2048", vcpus: "3" } });

  await expect(sim().api.put(`${vm(100)}/config`, { delete: "scsi0" })).rejects.toThrow(
    "can't unplug bootdisk 'scsi0'",
  );
  expect([...guest().pendingDelete.keys()]).toEqual(["scsi0"]);
});

test("a hibernated VM is locked, and a start resumes it without a boot", async () => {
  await runVm(sim(), 100, { scsi0: "data:1" });
  await sim().api.post(`${vm(100)}/status/suspend`, { todisk: 1 });
  await expect(sim().api.put(`${vm(100)}/config`, { cores: 2 })).rejects.toThrow("VM is locked (suspended)");

  await sim().api.post(`${vm(100)}/status/start`);

  expect([guest().config.lock, os().boots, imagesOf(sim()).length]).toEqual([undefined, 1, 1]);
});
