import { catalogue } from "../../provider/catalogue";
import { Provider } from "../../provider/lifecycle";
import { declare, useStack } from "../support/stack";
import { byHand, configOf, guestOf, vm } from "../support/vms";
import { NOTES, PASSWORD, containerInputs, formerContainer, formerVm, vmInputs } from "./proxmoxve";

const context = useStack();

/** The state that the engine hands us after an alias. */
function alias(type: string, { id, inputs, outputs }) {
  context().stack.state.web = { token: `proxmox:index:${type}`, id, inputs, state: outputs, dependencies: [] };
}

async function aliasedVm() {
  const former = await formerVm(context().sim);
  alias("VirtualMachine", former);
  return former;
}

const errorOf = (run: Promise<unknown>) => run.then(String, (error) => error.message);

test("a running VM is taken over without a write, with its password and its address", async () => {
  const { sim, stack } = context();
  await aliasedVm();
  const before = configOf(sim);
  const { preview, warnings } = await stack.up({ web: vm({ ...vmInputs(), waitFor: { ipv4: true } }) });
  expect(preview.steps).toEqual({ web: { op: "update", paths: [] } });
  expect([...preview.warnings, ...warnings, ...stack.writes()]).toEqual([]);
  expect(configOf(sim)).toEqual(before);
  expect(stack.outputs("web")).toMatchObject({ vmId: 100, ipv4Address: "192.0.2.100", tags: ["prod"], onBoot: true });
  expect(stack.outputs("web")).not.toHaveProperty("nodeName");
});

test("a container is taken over without a write, reports its address, and can be destroyed", async () => {
  const { sim, stack } = context();
  alias("Container", await formerContainer(sim));
  await sim.clock.sleep(60_000);
  const { preview } = await stack.up({ web: declare("Container", containerInputs) });
  expect(preview.steps).toEqual({ web: { op: "update", paths: [] } });
  expect([...preview.warnings, ...stack.writes()]).toEqual([]);
  expect(preview.outputs("web").ipv4Address).toMatch(/^\d+\./);
  expect(stack.plainState()).not.toContain(PASSWORD);
  await stack.destroy();
  expect(guestOf(sim, 200)).toBeUndefined();
});

test("what was secret stays so, although the program no longer declares it", async () => {
  const { stack } = context();
  await aliasedVm();
  await stack.up({ web: vm() });
  await stack.refresh();
  expect(stack.outputs("web").description).toBe(NOTES);
  expect(stack.plainState()).not.toMatch(new RegExp(`${NOTES}|${PASSWORD}`));
  expect(stack.plainState()).toContain('"user":"ops"');
  expect(stack.writes()).toEqual([]);
});

test("a refresh that runs the program takes it over just as well", async () => {
  const { stack } = context();
  await aliasedVm();
  expect((await stack.refresh()).steps).toEqual({});
  expect(stack.plainState()).not.toMatch(new RegExp(`${NOTES}|${PASSWORD}`));
  await stack.up({ web: vm(vmInputs()) });
  expect(stack.plainState()).not.toMatch(new RegExp(`${NOTES}|${PASSWORD}`));
  expect(stack.writes()).toEqual([]);
});

test("where the program differs, the preview shows the fields and the restart", async () => {
  const { sim, stack } = context();
  await aliasedVm();
  const { preview } = await stack.up({ web: vm({ cpu: { cores: 4 }, cloudInit: { password: "another" } }) });
  expect(preview.steps.web).toEqual({ op: "update", paths: ["cloudInit.password", "cpu.cores"] });
  expect(preview.warnings.join()).toContain("will restart for cpu.cores");
  expect(configOf(sim)).toMatchObject({ cores: "4", keyboard: "en-us", description: expect.stringContaining(NOTES) });
});

test("a field that is later left out returns to what it was at the takeover, and devices stay", async () => {
  const { sim, stack } = context();
  await aliasedVm();
  const { scsi0, net0 } = configOf(sim);
  await stack.up({ web: vm({ onBoot: false, disks: vmInputs().disks, networks: vmInputs().networks }) });
  await stack.up({ web: vm() });
  expect(configOf(sim)).toMatchObject({ onboot: "1", scsi0, net0 });
});

test("a takeover never replaces", async () => {
  const { stack } = context();
  await aliasedVm();
  expect(await errorOf(stack.apply({ web: vm({ vmId: 101 }) }))).toMatch(/vmId differs .* never replaces/);
  expect(stack.writes()).toEqual([]);
});

test("nor does an engine that decides on a replacement without asking", async () => {
  const { inputs } = await formerVm(context().sim);
  const provider = new Provider(catalogue, { log() {} });
  const request = { urn: "urn:pulumi:dev::lab::proxmox:index:VirtualMachine::web", news: {} };
  expect((await provider.check({ ...request, olds: inputs })).failures).toEqual([]);
  expect((await provider.check({ ...request, olds: {} })).failures[0].reason).toContain("before 3.151");
});

test("a guest that was renamed is still recognised", async () => {
  const { sim, stack } = context();
  await aliasedVm();
  await byHand(sim, { name: "renamed" });
  await stack.up({ web: vm() });
  expect(stack.outputs("web").name).toBe("renamed");
});

describe("where the guest is gone", () => {
  beforeEach(async () => {
    await aliasedVm();
    await context().sim.api.post("/nodes/pve1/qemu/100/status/stop");
    await context().sim.api.delete("/nodes/pve1/qemu/100");
  });
  afterEach(() => expect(context().stack.writes()).toEqual([]));

  test("the error says how to forget it, whether or not a container has its id", async () => {
    const { sim, stack } = context();
    const gone = /100 no longer exists in PVE. Forget it with "pulumi state delete"/;
    expect(await errorOf(stack.preview({ web: vm() }))).toMatch(gone);
    await formerContainer(sim, 100);
    expect(await errorOf(stack.apply({ web: vm() }))).toMatch(gone);
  });

  test("a stranger with its id and its name is neither updated nor deleted", async () => {
    const { sim, stack } = context();
    await formerVm(sim);
    const refusal = /VM 100 \("web"\) has none of the UUID and MAC addresses .* left alone/;
    expect(await errorOf(stack.apply({ web: vm({ onBoot: false }) }))).toMatch(refusal);
    expect(await errorOf(stack.refresh())).toMatch(refusal);
    expect(await errorOf(stack.destroy())).toMatch(refusal);
  });

  test("a stranger is told by its name if state has no MAC address", async () => {
    const { sim, stack } = context();
    await formerVm(sim, 100, "mail");
    const stored = { nodeName: "pve1", name: "web" };
    alias("VirtualMachine", { id: "100", inputs: stored, outputs: stored });
    expect(await errorOf(stack.apply({ web: vm() }))).toMatch(/VM 100 \("mail"\) is not named as/);
  });
});

test("an id of another spelling is sent to the import", async () => {
  const { sim, stack } = context();
  alias("VirtualMachine", { ...(await formerVm(sim)), id: "pve1/qemu/100" });
  expect(await errorOf(stack.preview({ web: vm() }))).toMatch(/an alias cannot change an id.*migrate/);
});

test("an ignoreChanges that copies the other provider's value is named as the cause", async () => {
  const { stack } = context();
  await aliasedVm();
  const error = await errorOf(stack.preview({ web: vm({ bios: "efi" }, { ignoreChanges: ["disks"] }) }));
  expect(error).toMatch(/disks .*if ignoreChanges lists "disks", take it off/);
  expect(error).not.toMatch(/bios.*ignoreChanges/);
});

test("another spelling of the endpoint is no warning, and another endpoint is one", () => {
  const log = jest.fn();
  const provider = new Provider(catalogue, { log });
  const theirs = { endpoint: "https://pve1:8006/", insecure: "true", minTls: "1.3", version: "8.3.0" };
  expect(Object.values(provider.diffConfig(theirs, { endpoint: "pve1" }).details).some((d) => d.replace)).toBe(false);
  expect(log).not.toHaveBeenCalled();
  provider.diffConfig(theirs, { endpoint: "pve2" });
  provider.diffConfig(theirs, { endpoint: "pve2" });
  expect(log).toHaveBeenCalledTimes(1);
});
