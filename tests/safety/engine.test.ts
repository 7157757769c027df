// The safety rules under the real engine, where its order of steps takes part. Each command serves several rules.
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { connectionVariables } from "../../tools/project/project";
import { listFiles } from "../../tools/support/files";
import { container, osTemplate } from "../containers/support";
import { leaks } from "../faults/leaks";
import { packed, useWeb } from "../storage/web";
import { engineStack } from "../support/engine";
import { killedAt } from "../support/interruptions";
import { startTestSimulator } from "../support/simulator";
import { declare, ref, secret, toTypeScript, unknownUntilUp } from "../support/stack";
import { clone, configOf, dataIn, makeTemplate, vm } from "../support/vms";
import {
  allData,
  card,
  deleteByHand,
  disk,
  guestIds,
  isRunning,
  portraitOf,
  staticAddress,
  stopByHand,
  useWorld,
  world,
} from "./support";

useWorld();
const web = useWeb();

const machine = (vmId: number, inputs = {}, options = {}) =>
  vm({ vmId, node: "pve1", disks: { scsi0: disk(), scsi1: disk() }, ...inputs }, options);
const everything = { args: ["--continue-on-error"], mayFail: true };

async function stackOf(program) {
  const stack = await engineStack({ connection: world.sim, program: toTypeScript(program) });
  await stack.up();
  return Object.assign(stack, { edit: (next) => stack.setProgram(toTypeScript(next)) });
}

test("renames, a failed replacement and a disk that is handed on lose nothing", async () => {
  const { sim } = world;
  await makeTemplate(sim);
  const rebuilt = (description) => clone({ vmId: undefined, description }, { replaceOnChanges: ["description"] });
  const firewall = declare("firewall:Options", { cluster: true, enabled: true });
  const stack = await stackOf({
    rebuilt: rebuilt("old"),
    giver: machine(201, { started: false }),
    named: machine(202, { name: "named" }),
    firewall,
    box: container({ vmId: 203 }),
  });
  const before = { rebuilt: portraitOf(100), named: portraitOf(202), data: dataIn(sim, "scsi1", 201) };
  await deleteByHand(203);

  const kept = {
    heir: machine(204, { started: false, disks: { scsi1: { volume: "data:201/vm-201-disk-1.raw" } } }),
    renamed: machine(202, { name: "named" }, { import: "202" }),
    renamedFirewall: firewall,
    box: container({ vmId: 203 }),
  };
  stack.edit({ rebuilt: rebuilt("new"), ...kept });
  sim.faults.inject({ kind: "failed-task", match: /qemu\/\d+\/status\/start/, times: Infinity });
  const replace = "--replace=urn:pulumi:dev::test::proxmox:index:Container::box";
  const { output } = await stack.up({ mayFail: true, args: [...everything.args, replace] });
  expect(output).toContain("Input/output error");
  sim.faults.clear();
  stack.edit({ rebuilt: rebuilt("old"), ...kept });
  await stack.up(everything);

  expect([portraitOf(100), portraitOf(202)]).toEqual([before.rebuilt, before.named]);
  expect(allData()).toContain(before.data);
  expect(guestIds()).toEqual(expect.arrayContaining([203]));
  expect(guestIds()).not.toContain(101);
  expect(await sim.api.get("/cluster/firewall/options")).toMatchObject({ enable: 1 });
});

test("the preview names what may be erased, and refuses a clone of what is deleted first", async () => {
  const addressed = { networks: card(), cloudInit: staticAddress };
  const stack = await stackOf({ open: machine(100), moved: machine(101), itself: machine(102, addressed) });
  const writes = world.stack.writes();
  const uncertain = { disks: unknownUntilUp({ scsi0: disk() }), onDiskRemoval: "destroy" };
  stack.edit({
    open: machine(100, uncertain),
    moved: machine(201),
    itself: machine(202, { ...addressed, disks: undefined, clone: { vmId: 102 } }, { dependsOn: ["open", "moved"] }),
  });
  const { warnings, errors } = await stack.preview({ mayFail: true });
  expect(warnings.filter((line) => line.includes("vm-100-disk-1")).join()).toMatch(/\bmay\b/i);
  expect(warnings.filter((line) => /eras/i.test(line)).join()).toMatch(/vm-101-disk-0.*vm-101-disk-1/s);
  expect([errors.join(), world.stack.writes()]).toEqual([expect.stringContaining("clone"), writes]);
});

test("a stopped VM keeps its place in a rule, and neither strangers nor another cluster are destroyed", async () => {
  const { sim } = world;
  const rules = [{ direction: "in", action: "ACCEPT", macro: "SSH", source: ref("web", "ipv4Address") }];
  const stack = await stackOf({
    lab: declare("Pool"),
    web: machine(101, { networks: card(), cloudInit: secret(staticAddress) }),
    admins: declare("firewall:RuleSet", { node: "pve1", rules }),
    box: container(),
    options: declare("firewall:Options", { vmId: ref("box", "vmId"), enabled: true }),
  });
  await stopByHand(101);
  await stack.up({ args: ["--refresh"] });
  expect(await sim.api.get("/nodes/pve1/firewall/rules")).toMatchObject([{ source: "192.0.2.10" }]);
  expect(leaks(stack.stateText(), ["192.0.2.10"])).toEqual([]);

  const other = await startTestSimulator({ certificate: undefined });
  try {
    await other.api.post("/pools", { poolid: "lab" });
    const resources = stack.resources().length;
    await stack.destroy({ ...everything, env: connectionVariables(other) });
    expect([await other.api.get("/pools"), stack.resources().length]).toEqual([[{ poolid: "lab" }], resources]);
  } finally {
    await other.stop();
  }

  await deleteByHand();
  await sim.api.post("/nodes/pve1/lxc", { vmid: 100, hostname: "theirs", ostemplate: osTemplate, rootfs: "data:4" });
  await sim.api.put("/nodes/pve1/lxc/100/firewall/options", { enable: 1 });
  await stack.destroy();
  expect(guestIds()).toEqual([100]);
  expect(await sim.api.get("/nodes/pve1/lxc/100/firewall/options")).toMatchObject({ enable: 1 });
});

test("a saved plan holds where an input is unknown, and a restart that is killed is finished elsewhere", async () => {
  const { sim, machine: home } = world;
  const program = (cores: number) => `
    const db = new proxmox.VirtualMachine("db", { node: "pve1", cpu: { cores: ${cores} } });
    new proxmox.VirtualMachine("web", { node: "pve1", description: pulumi.interpolate\`Uses \${db.vmId}\` });`;
  const stack = await engineStack({ connection: sim, program: program(1), env: { PULUMI_EXPERIMENTAL: "true" } });
  await stack.preview({ args: ["--save-plan=plan.json"] });
  await stack.up({ args: ["--plan=plan.json"] });
  expect(configOf(sim, 101).description).toMatch("Uses 100");

  stack.setProgram(program(2));
  await stack.up(killedAt(sim, ({ path }) => path.endsWith("/status/shutdown")));
  await sim.cluster.tasks.idle();
  expect(isRunning()).toBe(false);
  await stack.pulumi(["cancel", "--yes"]);
  await stack.up({ args: ["--stack", "dev"], env: { PULUMI_HOME: join(home.folder, "elsewhere") } });
  expect(isRunning()).toBe(true);
});

test("what a killed run had downloaded is gone after the next", async () => {
  const temporary = join(world.machine.folder, "temporary");
  mkdirSync(temporary);
  const url = web.serve("disk.raw.xz", packed("xz"));
  const program = toTypeScript({ image: declare("storage:Download", { node: "pve1", url }) });
  const stack = await engineStack({ connection: world.sim, program, env: { TMPDIR: temporary } });
  await stack.up(killedAt(world.sim, ({ path }) => path.endsWith("/upload")));
  await stack.pulumi(["cancel", "--yes"]);
  await world.sim.cluster.tasks.idle();
  await stack.up({ mayFail: true });
  expect(listFiles(temporary).filter((name) => name.startsWith("pulumi-proxmox"))).toEqual([]);
});
