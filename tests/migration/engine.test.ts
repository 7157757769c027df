import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { inRoot } from "../../tools/paths";
import * as old from "./proxmoxve";
import { TELMATE, pulumiResource, pulumiStack, terraformResource, terraformState, urnOf } from "./states";
import { type EngineStack, engineStack } from "../support/engine";
import { declare, secret, toTypeScript } from "../support/program";
import { useSimulator } from "../support/simulator";
import { configOf, guestOf, vm } from "../support/vms";

const sim = useSimulator();
const writes = () =>
  sim()
    .providerRequests()
    .filter(({ method, path }) => method !== "GET" && !path.endsWith("/agent/ping"));
const SECRETS = new RegExp(`${old.PASSWORD}|${old.NOTES}`);

async function stackWith(resources: object[], program = "") {
  const stack = await engineStack({ connection: sim(), program });
  const { deployment } = await stack.exportStack();
  await stack.importStack(pulumiStack(resources, deployment) as never);
  return stack;
}

/** Gives what the old plugin has been asked so far. */
function installOldPlugin(stack: EngineStack) {
  const [folder, log] = [join(stack.folder, "plugins"), join(stack.folder, "old-plugin.log")];
  mkdirSync(folder);
  writeFileSync(log, "");
  symlinkSync(inRoot("tests/migration/old-plugin.cjs"), join(folder, "pulumi-resource-proxmoxve"));
  Object.assign(stack.env, { PATH: stack.env.PATH + delimiter + folder, OLD_PLUGIN_LOG: log });
  return () => readFileSync(log, "utf8").split("\n").filter(Boolean).sort();
}

const migrate = (stack: EngineStack, ...args: string[]) =>
  stack.run(inRoot("bin/pulumi-proxmox"), ["migrate", ...args]);

async function importFile(stack: EngineStack) {
  await stack.pulumi(["import", "--yes", "--skip-preview", "--file", "import.json", "--out", "imported.txt"]);
  return readFileSync(join(stack.folder, "imported.txt"), "utf8");
}

test("guests of versions 7 and 8 become ours with no alias in the program, no write and no old plugin", async () => {
  const resources = [
    pulumiResource(old.VM_V7, "web", await old.formerVm(sim(), 100)),
    pulumiResource(old.VM_V8, "db", await old.formerVm(sim(), 101, "db")),
    pulumiResource(old.CONTAINER_V7, "proxy", await old.formerContainer(sim(), 200)),
    pulumiResource(old.CONTAINER_V8, "dns", await old.formerContainer(sim(), 201, "dns")),
  ];
  const program = {
    web: vm({ ...old.vmInputs(), description: secret(old.NOTES) }),
    db: vm(),
    proxy: declare("Container", old.containerInputs),
    dns: declare("Container"),
  };
  const stack = await stackWith(resources, toTypeScript(program));
  const configs = () => [100, 101, 200, 201].map((vmid) => configOf(sim(), vmid));
  const before = configs();

  const { output } = await stack.pulumi(["up", "--yes", "--diff"]);
  expect(output).toMatch(/4 to update[^]*4 updated/);
  expect(output).not.toMatch(/replace|warning|create/);
  expect(output + stack.stateText()).not.toMatch(SECRETS);
  expect(stack.resources().filter(({ type }) => type.includes("proxmoxve"))).toEqual([]);
  await stack.expectEmptyPreview({ refresh: true });
  expect(writes()).toEqual([]);
  expect(configs()).toEqual(before);

  await stack.destroy();
  expect([100, 101, 200, 201].flatMap((vmid) => guestOf(sim(), vmid) ?? [])).toEqual([]);
});

test("--refresh --run-program needs no old plugin either", async () => {
  const resources = [pulumiResource(old.VM_V7, "web", await old.formerVm(sim()))];
  const stack = await stackWith(resources, toTypeScript({ web: vm(old.vmInputs()) }));
  const { output } = await stack.up({ args: ["--refresh", "--run-program", "--diff"] });
  expect(output + stack.stateText()).not.toMatch(SECRETS);
  expect(stack.resources().filter(({ type }) => type.includes("proxmoxve"))).toEqual([]);
  await stack.expectEmptyPreview();
  expect(writes()).toEqual([]);
});

test("a guest that is gone or a stranger stays with the old provider in state, and the others move", async () => {
  const resources = [
    pulumiResource(old.VM_V8, "web", await old.formerVm(sim(), 100)),
    pulumiResource(old.VM_V8, "stranger", { ...(await old.formerVm(sim(), 101)), id: "100" }),
    pulumiResource(old.VM_V8, "gone", { ...(await old.formerVm(sim(), 102)), id: "103" }),
  ];
  const stack = await stackWith(resources, toTypeScript({ web: vm(), stranger: vm({ onBoot: false }), gone: vm() }));
  const { errors } = await stack.up({ args: ["--continue-on-error"], mayFail: true });
  expect(errors.join()).toMatch(/seems to be another guest/);
  expect(errors.join()).toMatch(/103 no longer exists/);
  const types = Object.fromEntries(stack.resources().map(({ urn, type }) => [urn.split("::").at(-1), type]));
  expect(types).toMatchObject({ web: "proxmox:index:VirtualMachine", stranger: old.VM_V8, gone: old.VM_V8 });
  expect(writes()).toEqual([]);
});

test("a whole stack moves by the guide's steps, under --refresh, and the old plugin deletes nothing", async () => {
  await sim().api.post("/pools", { poolid: "prod", comment: "live" });
  const poolType = "proxmoxve:index/poolLegacy:PoolLegacy";
  const pool = { id: "prod", inputs: { poolId: "prod" }, outputs: { poolId: "prod" }, protect: true };
  const dependencies = [urnOf(poolType, "prod")];
  const stack = await stackWith([
    pulumiResource(poolType, "prod", pool),
    pulumiResource(old.VM_V8, "web", { ...(await old.formerVm(sim(), 100)), dependencies }),
    pulumiResource(old.VM_V7, "db", { ...(await old.formerVm(sim(), 101, "db")), dependencies }),
  ]);
  const oldCalls = installOldPlugin(stack);

  await stack.pulumi(["stack", "export", "--file", "old.json"]);
  await migrate(stack, "old.json", "--alias-guests");
  await stack.pulumi(["stack", "import", "--file", "handover.json"]);
  const code = await importFile(stack);
  // A guest whose name was mistyped is forgotten, not destroyed.
  stack.setProgram(`${code}\nnew proxmox.VirtualMachine("web", ${JSON.stringify(old.vmInputs())});`);
  const { output } = await stack.up({ args: ["--refresh"] });
  expect(output).toMatch(/PoolLegacy prod .*\[retain\]/);
  expect(oldCalls()).toEqual(["read 100", "read 101", "read prod"]);
  expect(
    stack
      .resources()
      .flatMap(({ id, type }) => (type.startsWith("proxmox") ? `${type} ${id}` : []))
      .sort(),
  ).toEqual(["proxmox:index:Pool prod", "proxmox:index:VirtualMachine 100"]);
  expect(stack.stateText()).not.toMatch(/retainOnDelete|proxmoxve/);
  await stack.expectEmptyPreview();
  expect(writes()).toEqual([]);
});

test("a Terraform state goes through pulumi import to an empty preview", async () => {
  const { api } = sim();
  await Promise.all([old.formerVm(sim(), 100), old.formerVm(sim(), 101, "db"), old.formerContainer(sim())]);
  await api.post("/access/users", { userid: "ann@pve" });
  await api.put("/access/acl", { path: "/vms/100", roles: "PVEVMUser", users: "ann@pve" });
  await api.post("/nodes/pve1/qemu/100/firewall/rules", {
    type: "in",
    action: "ACCEPT",
    proto: "tcp",
    dport: "22",
    enable: 1,
  });
  const instances = ["web", "db"].map((name, index) => ({
    index_key: name,
    attributes: { id: `${100 + index}`, name },
  }));
  const bpg = (kind: string, ...rest: [string, object, object?]) =>
    terraformResource(`proxmox_virtual_environment_${kind}`, ...rest);
  const state = terraformState(
    bpg("vm", "this", {}, { module: "module.app", instances }),
    terraformResource("proxmox_lxc", "proxy", { id: "pve1/lxc/200", hastate: "" }, { provider: TELMATE }),
    bpg("user", "ann", { id: "ann@pve", user_id: "ann@pve", acl: [{ path: "/vms/100", role_id: "PVEVMUser" }] }),
    bpg("firewall_rules", "ssh", { id: "rule-1822", node_name: "pve1", vm_id: 100, container_id: null }),
    bpg("file", "debian", { id: "local:vztmpl/debian-tiny.tar.gz", node_name: "pve1" }),
    bpg("download_file", "unused", {}, { instances: [] }),
    bpg("network_linux_bridge", "lan", { id: "pve1:vmbr0", node_name: "pve1", name: "vmbr0" }),
    bpg("dns", "pve1", { id: "pve1_dns", node_name: "pve1" }),
    terraformResource("proxmox_storage_directory", "data", { id: "data" }),
  );
  const stack = await engineStack({ connection: sim() });
  writeFileSync(join(stack.folder, "terraform.tfstate"), JSON.stringify(state));
  await migrate(stack, "terraform.tfstate");
  const code = await importFile(stack);
  expect(code).toContain('new proxmox.VirtualMachine("app-web"');
  expect(code.match(/new proxmox\./g)).toHaveLength(10);
  stack.setProgram(code);
  await stack.expectEmptyPreview({ refresh: true });
  expect(writes()).toEqual([]);
});

test("a guest can be imported under its own name into the stack that holds it", async () => {
  const stack = await stackWith([pulumiResource(old.VM_V8, "web", await old.formerVm(sim()))]);
  const oldCalls = installOldPlugin(stack);
  await stack.pulumi(["stack", "export", "--file", "old.json"]);
  await migrate(stack, "old.json");
  await stack.pulumi(["stack", "import", "--file", "handover.json"]);
  stack.setProgram(await importFile(stack));
  await stack.up();
  expect(stack.resources().filter(({ id }) => id === "100")).toMatchObject([{ type: "proxmox:index:VirtualMachine" }]);
  expect([...oldCalls(), ...writes()]).toEqual([]);
});
