// The state in state-without-evidence.json was written before state recorded the cluster and each guest's evidence.
import { restoreCluster } from "../compatibility/released";
import { container, osTemplate } from "../containers/support";
import { startTestSimulator } from "../support/simulator";
import { Stack, declare, ref } from "../support/stack";
import { vm } from "../support/vms";
import stored from "./state-without-evidence.json";
import { card, deleteByHand, disk, guestIds, outcomeOf, portraitOf, useWorld, world } from "./support";

useWorld();

const program = (text = "first") => ({
  lab: declare("Pool", { comment: text }),
  db: declare("storage:Volume", { node: "pve1", ...disk() }),
  box: container({ description: text }),
  web: vm({
    vmId: 101,
    node: "pve1",
    description: text,
    smbios: { uuid: "0b8f4f4e-6f0c-4b7e-9d0a-3c1f6a5d2e11" },
    networks: card({ macAddress: "BC:24:11:00:00:01" }),
    disks: { scsi0: disk("1G", { format: "qcow2" }) },
  }),
  nightly: declare("Snapshot", { vmId: ref("web", "vmId"), description: text }),
  firewall: declare("firewall:Options", { vmId: ref("web", "vmId"), enabled: true, dhcp: text === "first" }),
});

beforeEach(async () => {
  await restoreCluster(world.sim, stored as never);
  world.stack.state = structuredClone(stored.state);
});

test("it previews empty, before and after a refresh, and nothing is written", async () => {
  await world.stack.expectSettled(program());
  await world.stack.apply(program());
  expect(world.stack.writes()).toEqual([]);
});

test("it can be destroyed at once", async () => {
  await world.stack.destroy();
  expect([guestIds(), await world.sim.api.get("/pools")]).toEqual([[], []]);
});

const next = [
  ["a refresh", () => world.stack.refresh()],
  ["an update", () => world.stack.apply(program("second"))],
];

test.each(next)("after %s it tells its guests from strangers", async (_, command) => {
  const { sim, stack } = world;
  await command();
  for (const vmid of [100, 101]) await deleteByHand(vmid);
  sim.clock.advance(3_600_000);
  await sim.api.post("/nodes/pve1/lxc", { vmid: 100, hostname: "theirs", ostemplate: osTemplate, rootfs: "data:4" });
  await sim.api.post("/nodes/pve1/qemu", { vmid: 101, name: "theirs" });
  await sim.api.post("/nodes/pve1/qemu/101/snapshot", { snapname: "nightly" });
  await sim.api.put("/nodes/pve1/qemu/101/firewall/options", { enable: 1 });
  const before = [portraitOf(100), portraitOf(101)];
  await outcomeOf(stack.destroy());
  expect([portraitOf(100), portraitOf(101)]).toEqual(before);
  expect(await sim.api.get("/nodes/pve1/qemu/101/firewall/options")).toMatchObject({ enable: 1 });
});

test.each(next)("after %s it tells its cluster from another", async (_, command) => {
  await command();
  const other = await startTestSimulator({ certificate: undefined });
  try {
    await other.api.post("/pools", { poolid: "lab" });
    const stack = Object.assign(new Stack(other), { state: { lab: world.stack.state.lab } });
    await outcomeOf(stack.destroy());
    expect([stack.writes(), Object.keys(stack.state)]).toEqual([[], ["lab"]]);
  } finally {
    await other.stop();
  }
});
