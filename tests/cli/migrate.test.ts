import { existsSync, mkdtempSync, readFileSync, readdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { connectionVariables } from "../../tools/project/project";
import { VM_V7, VM_V8 } from "../migration/proxmoxve";
import {
  BPG,
  TELMATE,
  pulumiResource,
  pulumiStack,
  terraformResource,
  terraformState,
  urnOf,
} from "../migration/states";
import { secret } from "../support/program";
import { useSimulator } from "../support/simulator";
import { runCli } from "../support/terminal";

let folder: string;
const inFolder = (name: string) => join(folder, name);
const written = (name = "import.json") => JSON.parse(readFileSync(inFolder(name), "utf8"));
beforeEach(() => void (folder = mkdtempSync(join(tmpdir(), "migrate-"))));
afterEach(() => rmSync(folder, { recursive: true }));

function migrate(state: object | string, args: string[] = [], session = {}) {
  writeFileSync(inFolder("state"), typeof state === "string" || Buffer.isBuffer(state) ? state : JSON.stringify(state));
  const files = ["--out", inFolder("import.json"), "--handover", inFolder("handover.json")];
  return runCli(["migrate", inFolder("state"), ...files, ...args], session);
}
const report = async (state: object, args: string[] = [], session = {}) =>
  JSON.parse((await migrate(state, ["--json", ...args], session)).stdout);
const names = async (state: object, ...args: string[]) =>
  (await report(state, ["--dry-run", ...args])).resources.map(({ name }) => name);

const bpg = (kind: string, name: string, attributes: object, more = {}) =>
  terraformResource(`proxmox_virtual_environment_${kind}`, name, attributes, more);
const each = (...keys: [key: string | number, vmid: number][]) => ({
  instances: keys.map(([key, vmid]) => ({ index_key: key, attributes: { id: `${vmid}` } })),
});
const web = terraformState(bpg("vm", "web", { id: "100" }));

describe("a Terraform state", () => {
  test("gives names from modules, count and for_each", async () => {
    const state = terraformState(
      bpg("vm", "worker", {}, each([0, 100], [1, 101])),
      bpg("vm", "this", {}, { module: 'module.site["eu.1"].module.db', ...each(["Primär", 102]) }),
      bpg("container", "proxmox", { id: "103" }),
      bpg("vm", "サーバ", { id: "104" }),
      bpg("pool", "worker", { pool_id: "k8s" }),
      bpg("vm", "template", { id: "9000" }, { mode: "data" }),
      terraformResource("random_password", "root", { result: "hunter2hunter2" }),
    );
    const { exitCode, stdout, stderr } = await migrate(state);
    expect(exitCode).toBe(0);
    expect(written().resources).toEqual([
      { type: "proxmox:index:VirtualMachine", name: "worker-0", id: "100" },
      { type: "proxmox:index:VirtualMachine", name: "worker-1", id: "101" },
      { type: "proxmox:index:VirtualMachine", name: "site-eu-1-db-primar", id: "102" },
      { type: "proxmox:index:Container", name: "proxmox-103", id: "103" },
      { type: "proxmox:index:VirtualMachine", name: "vm-104", id: "104" },
      { type: "proxmox:index:Pool", name: "pool-worker", id: "k8s" },
    ]);
    expect(stdout).toMatch(/ 102 +module.site\["eu.1"\].module.db.proxmox_virtual_environment_vm.this\["Primär"\]$/m);
    expect(stderr).toMatch(/Nothing was looked up in PVE[^]*Left out 1 of other providers[^]*terraform state rm/);
    expect(existsSync(inFolder("handover.json"))).toBe(false);
  });

  test("may be the output of terraform show -json", async () => {
    const resource = {
      mode: "managed",
      type: "proxmox_vm_qemu",
      name: "node",
      index: 0,
      values: { id: "pve1/qemu/100" },
    };
    const modules = [{ address: "module.k8s", resources: [resource] }];
    expect(await names({ format_version: "1.0", values: { root_module: { child_modules: modules } } })).toEqual([
      "k8s-node-0",
    ]);
  });

  test("gives each object one resource, with what others manage on the side", async () => {
    const grant = { path: "/vms", role_id: "PVEAuditor" };
    const { resources, notes } = await report(
      terraformState(
        bpg("user", "ann", { user_id: "ann@pve", password: "hunter2hunter2", acl: [grant, { ...grant, path: "/" }] }),
        bpg("acl", "audit", { ...grant, user_id: "ann@pve" }),
        terraformResource("proxmox_vm_qemu", "db", { id: "pve1/qemu/100", hastate: "started" }, { provider: TELMATE }),
        bpg("pool_membership", "db", { pool_id: "k8s", vm_id: 100 }),
        bpg("firewall_rules", "in", {}),
        bpg("firewall_rules", "out", {}),
        bpg("sdn_applier", "apply", {}),
      ),
    );
    expect(resources.map(({ name, id }) => `${name} ${id}`)).toEqual([
      "access-user-ann ann@pve",
      "access-acl-audit /vms:PVEAuditor:ann@pve",
      "db 100",
      "rule-set-in cluster",
      "access-acl-pveauditor-ann-pve /:PVEAuditor:ann@pve",
      "ha-guest-100 100",
    ]);
    expect(notes.map(({ message }) => message).join()).toMatch(
      /Drop it.*comes with its guest.*same firewall.RuleSet as .*\.in\..*its password/,
    );
    expect(JSON.stringify([resources, notes])).not.toContain("hunter2");
  });

  test("lists what it cannot carry over, writes the rest, and exits with 1", async () => {
    const instances = [
      { attributes: { id: "100" }, status: "tainted" },
      { attributes: { id: "101" }, deposed: "00f1" },
    ];
    const state = terraformState(bpg("vm", "web", {}, { instances }), bpg("constructor", "x", {}), bpg("dns", "y", {}));
    const { exitCode, stderr } = await migrate(state);
    expect(exitCode).toBe(1);
    expect(written().resources).toHaveLength(1);
    expect(stderr).toMatch(/vm.web: .*did not finish making it/);
    expect(stderr).toMatch(/vm.web is not carried over. It was replaced[^]*no counterpart[^]*has no nodeName/);
  });

  test("with several providers is moved one at a time on request", async () => {
    const state = terraformState(
      bpg("vm", "a", { id: "100" }),
      bpg("vm", "b", { id: "101" }, { provider: `${BPG}.lab` }),
    );
    expect((await migrate(state)).stderr).toContain("several providers (proxmox, proxmox.lab)");
    expect(await names(state, "--provider", "proxmox.lab")).toEqual(["b"]);
    expect(await migrate(state, ["--provider", "lab"])).toMatchObject({ exitCode: 2 });
  });
});

describe("a Pulumi stack", () => {
  const USER = "proxmoxve:Permission/user:User";
  const stack = pulumiStack([
    pulumiResource(VM_V7, "Web_1", { id: "100", protect: true }),
    pulumiResource(VM_V8, "template", { id: "9000", external: true }),
    pulumiResource(USER, "ann", { id: "ann@pve", protect: true, outputs: { userId: secret("ann@pve") } }),
    pulumiResource("random:index/randomPassword:RandomPassword", "root", { id: "none" }),
  ]);
  const flags = () =>
    written("handover.json")
      .deployment.resources.slice(2)
      .map((r) => [r.retainOnDelete, r.protect]);

  test("gets a private copy in which the old provider deletes nothing", async () => {
    expect((await migrate(stack)).stderr).toMatch(
      /1\. pulumi stack import --file .*handover.json[^]*2\. pulumi import/,
    );
    expect(written().resources.map(({ name, id }) => `${name} ${id}`)).toEqual([
      "web-1 100",
      "access-user-ann ann@pve",
    ]);
    const untouched = [undefined, undefined];
    expect(flags()).toEqual([[true, undefined], untouched, [true, undefined], untouched]);
    expect(statSync(inFolder("handover.json")).mode & 0o777).toBe(0o600);
  });

  test("leaves its guests to their aliases on request, protected as they were", async () => {
    const { resources, aliased } = await report(stack, ["--alias-guests"]);
    expect(resources).toEqual([
      { type: "proxmox:access:User", name: "access-user-ann", id: "ann@pve", from: urnOf(USER, "ann") },
    ]);
    expect(aliased).toEqual([urnOf(VM_V7, "Web_1")]);
    expect(flags()[0]).toEqual([true, true]);
    expect(await migrate(web, ["--alias-guests"])).toMatchObject({ exitCode: 2 });
  });

  test("points out the secrets that an import would write as text", async () => {
    const inputs = { description: secret("hunter2"), initialization: { userAccount: { password: secret("hunter2") } } };
    const { notes } = await report(pulumiStack([pulumiResource(VM_V8, "web", { id: "100", inputs })]));
    expect(notes[0].message).toMatch(/^An import writes as plain text what was secret: description\. /);
  });

  test("says so where an id is encrypted", async () => {
    const { problems } = await report(JSON.parse(JSON.stringify(stack).replaceAll("plaintext", "ciphertext")));
    expect(problems).toEqual([{ from: urnOf(USER, "ann"), message: expect.stringContaining("--show-secrets") }]);
  });
});

describe("with a connection", () => {
  const sim = useSimulator();

  test("leaves out what is gone, points out a guest of another name, and only reads", async () => {
    await sim().api.post("/nodes/pve1/qemu", { vmid: 100, name: "mail" });
    const state = terraformState(bpg("vm", "web", { id: "100", name: "web" }), bpg("vm", "db", { id: "101" }));
    const { resources, problems, notes } = await report(state, [], { env: connectionVariables(sim()) });
    expect(resources.map(({ id }) => id)).toEqual(["100"]);
    expect(problems[0].message).toContain("VirtualMachine 101: It no longer exists");
    expect(notes[0].message).toContain('is named "mail" now');
    expect(
      new Set(
        sim()
          .providerRequests()
          .map(({ method }) => method),
      ),
    ).toEqual(new Set(["GET"]));
  });

  test("a wrong login is one error and no file, unless it stays offline", async () => {
    const env = { ...connectionVariables(sim()), PROXMOX_VE_API_TOKEN: "root@pam!none=0" };
    expect(await migrate(web, [], { env })).toMatchObject({ exitCode: 1, stderr: expect.stringMatching(/^error: /m) });
    expect(readdirSync(folder)).toEqual(["state"]);
    expect(await migrate(web, ["--offline"], { env })).toMatchObject({ exitCode: 0 });
  });
});

test("reads what Windows writes", async () => {
  const text = `\uFEFF${JSON.stringify(terraformState(bpg("vm", "büro", { id: "100" })), null, 2).replaceAll("\n", "\r\n")}`;
  for (const bytes of [Buffer.from(text), Buffer.from(text, "utf16le"), Buffer.from(text, "utf16le").swap16()])
    expect(await names(bytes)).toEqual(["buro"]);
});

test.each([
  ["", /is empty/],
  ['{\n"password": "hunter2",,}', /is not valid JSON \(line 2\)/],
  ['password = "hunter2"', /is not valid JSON/],
  ["null", /is neither/],
  ['{"resources": []}', /is neither/],
  ['{"version": 3, "checkpoint": {}}', /Pulumi's backend/],
  ['{"version": 3, "backend": {}, "modules": []}', /terraform state pull/],
  ['{"version": 3, "modules": []}', /0\.11 or older/],
  ['{"encrypted_data": "AA"}', /tofu state pull/],
  ['{"format_version": "1.2", "planned_values": {}}', /a Terraform plan/],
  ['{"version": 3, "deployment": null}', /has no resource of/],
  ['{"version": 4, "resources": [null, {"type": 3, "instances": 7}]}', /has no resource of/],
])("refuses %j without quoting it", async (text, cause) => {
  const { exitCode, stderr } = await migrate(text);
  expect([exitCode, stderr]).toEqual([1, expect.stringMatching(cause)]);
  expect(stderr).not.toContain("hunter2");
  expect(readdirSync(folder)).toEqual(["state"]);
});

test("names a missing file, and needs one", async () => {
  expect((await runCli(["migrate", inFolder("none")])).stderr).toMatch(/none does not exist/);
  expect((await runCli(["migrate", folder])).stderr).toMatch(/is a folder/);
  expect((await runCli(["migrate"])).exitCode).toBe(2);
});

test("overwrites only when told to, and never its input", async () => {
  writeFileSync(inFolder("import.json"), "{}");
  expect((await migrate(web)).stderr).toMatch(/exists, so nothing was written/);
  expect(written()).toEqual({});
  await migrate(web, [], { answers: [[/Overwrite/, "y"]] });
  expect(written().resources).toHaveLength(1);
  expect((await runCli(["migrate", inFolder("state"), "--out", inFolder("state"), "--force"])).exitCode).toBe(2);
});

describe("a stack of `pulumi package add terraform-provider`", () => {
  const bridged = (name: string, stored: object) =>
    pulumiResource(`proxmox:index/${name}:${name[0].toUpperCase()}${name.slice(1)}`, name, stored);
  const stack = pulumiStack([
    bridged("virtualEnvironmentVm", { id: "100" }),
    bridged("vmQemu", { id: "pve1/qemu/101" }),
    bridged("virtualEnvironmentPool", { id: "k8s", outputs: { poolId: "k8s" } }),
    bridged("sdnZoneVlan", { id: "missing ID", outputs: { sdnZoneVlanId: "lan" } }),
    pulumiResource("proxmox:index:Pool", "ours", { id: "ours" }),
  ]);

  test("is imported, and only the old resources are retained", async () => {
    const { resources, problems } = await report(stack);
    expect([problems, resources.map(({ type, id }) => `${type} ${id}`)]).toEqual([
      [],
      [
        "proxmox:index:VirtualMachine 100",
        "proxmox:index:VirtualMachine 101",
        "proxmox:index:Pool k8s",
        "proxmox:sdn:VlanZone lan",
      ],
    ]);
    const retained = written("handover.json").deployment.resources.filter(({ retainOnDelete }) => retainOnDelete);
    expect(retained.map(({ id }) => id)).toEqual(["100", "pve1/qemu/101", "k8s", "missing ID"]);
  });

  test("has no guests that move by alias", async () => {
    expect(await migrate(stack, ["--alias-guests"])).toMatchObject({ stderr: expect.stringContaining("be imported") });
  });
});
