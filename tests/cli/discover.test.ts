import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { useSimulator } from "../support/simulator";
import { Stack } from "../support/stack";
import { runCli } from "../support/terminal";

const sim = useSimulator({ nodes: 2 });
let folder: string;
let file: string;

function discover(...args: string[]) {
  const { endpoint, apiToken, fingerprint } = sim();
  const env = { PROXMOX_VE_ENDPOINT: endpoint, PROXMOX_VE_API_TOKEN: apiToken, PROXMOX_VE_FINGERPRINTS: fingerprint };
  return runCli(["discover", "--out", file, ...args], { env });
}
const report = async (...args: string[]) => JSON.parse((await discover("--json", "--dry-run", ...args)).stdout);
const names = async (...args: string[]) => (await report(...args)).resources.map(({ name }) => name);

beforeEach(async () => {
  folder = mkdtempSync(join(tmpdir(), "discover-"));
  file = join(folder, "import.json");
  const { api } = sim();
  await api.post("/pools", { poolid: "prod" });
  await api.post("/nodes/pve1/qemu", { vmid: 100, name: "Web.example.com", pool: "prod", tags: "edge;blue" });
  await api.post("/nodes/pve2/qemu", { vmid: 101, name: "db", pool: "prod" });
  await api.post("/nodes/pve1/qemu", { vmid: 102 });
  await api.post("/nodes/pve1/lxc", {
    vmid: 103,
    hostname: "proxy",
    tags: "edge",
    ostemplate: "local:vztmpl/debian-tiny.tar.gz",
    storage: "data",
  });
});
afterEach(() => rmSync(folder, { recursive: true }));

test("lists the guests, writes the import file, shows progress and only reads", async () => {
  const { exitCode, stdout, stderr } = await discover();
  expect(exitCode).toBe(0);
  expect(JSON.parse(readFileSync(file, "utf8")).resources).toEqual([
    { type: "proxmox:index:VirtualMachine", name: "web-example-com", id: "100" },
    { type: "proxmox:index:VirtualMachine", name: "db", id: "101" },
    { type: "proxmox:index:VirtualMachine", name: "vm-102", id: "102" },
    { type: "proxmox:index:Container", name: "proxy", id: "103" },
  ]);
  expect(stdout).toMatch(/^db +VirtualMachine +101 +pve2$/m);
  expect(stderr).toMatch(/Read 4 of 4\n.*pulumi import --file/s);
  expect(
    sim()
      .providerRequests()
      .filter(({ method }) => method !== "GET"),
  ).toEqual([]);
});

test("filters by node, pool, tag and name", async () => {
  expect(await names("--node", "pve2")).toEqual(["db"]);
  expect(await names("--pool", "prod")).toEqual(["web-example-com", "db"]);
  expect(await names("--tag", "EDGE", "--pool", "prod")).toEqual(["web-example-com"]);
  expect(await names("--name", "web.*", "--name", "pro?y")).toEqual(["web-example-com", "proxy"]);
  expect(await names("--name", "d.")).toEqual([]);
  expect(existsSync(file)).toBe(false);
});

test("gives guests names that stay apart as variables", async () => {
  const guests = { 200: "db", 201: "app-1", 202: "app1", 203: "proxmox", 204: "3cx", 205: "db-101" };
  for (const [vmid, name] of Object.entries(guests)) await sim().api.post("/nodes/pve2/qemu", { vmid, name });
  expect(await names("--node", "pve2")).toEqual([
    "db-101",
    "db-200",
    "app-1-201",
    "app1-202",
    "proxmox-203",
    "vm-3cx",
    "db-101-2",
  ]);
});

test("--all lists what imports with an empty preview, without what is built in", async () => {
  await sim().api.post("/cluster/ha/resources", { sid: "vm:101", state: "ignored" });
  await sim().api.put("/cluster/options", { language: "de" });
  const { resources, problems } = await report("--all");
  const listed = resources.map(({ type, id }) => `${type.replace("proxmox:", "")} ${id}`);
  expect(problems).toEqual([]);
  expect(listed).toEqual(
    expect.arrayContaining(["index:Pool prod", "ha:Guest 101", "storage:Directory data", "cluster:Options cluster"]),
  );
  expect(listed.join()).not.toMatch(/Role|Sendmail|Matcher|AcmePlugin|Directory local|Volume/);
  expect(await names("--kind", "notifications", "--built-in")).toHaveLength(2);

  const stack = new Stack(sim());
  const program = {};
  for (const { type, name, id } of resources)
    program[name] = await stack.import(type.replace("proxmox:", ""), name, id);
  expect((await stack.preview(program)).steps).toEqual({});
});

test("what belongs to a guest follows the filters", async () => {
  for (const sid of ["vm:100", "vm:101"]) await sim().api.post("/cluster/ha/resources", { sid, state: "ignored" });
  expect(await names("--kind", "guests,ha.Guest", "--name", "db")).toEqual(["db", "db-ha"]);
});

test("warns where Pulumi would turn a text into a reference", async () => {
  await sim().api.put("/nodes/pve1/qemu/102/config", { ciuser: "db" });
  expect((await report()).references).toEqual([
    { resource: "vm-102", path: "cloudInit.user", value: "db", target: "db" },
  ]);
  expect((await discover()).stderr).toContain('vm-102: cloudInit.user is "db"');
});

test("gives other objects their own name, and a longer one where that is shared", async () => {
  const { api } = sim();
  await api.post("/pools", { poolid: "db" });
  await api.post("/pools", { poolid: "ops" });
  await api.post("/access/groups", { groupid: "ops" });
  await api.post("/access/users", { userid: "ann@pve" });
  await api.put("/access/acl", { path: "/vms", roles: "PVEAuditor", users: "ann@pve" });
  expect((await names("--kind", "guests,Pool,access.Group,access.User,access.Acl")).slice(4).sort()).toEqual([
    "ann",
    "ann-pveauditor",
    "db-pool",
    "ops-group",
    "ops-pool",
    "prod",
  ]);
});

test("writes code with the real references and no accidental one, and never over earlier code", async () => {
  const { api } = sim();
  await api.put("/nodes/pve1/qemu/102/config", { ciuser: "db", description: "prod", ide2: "none,media=cdrom" });
  await api.post("/nodes/pve2/qemu/101/firewall/rules", { type: "in", action: "ACCEPT", comment: "101" });
  const { stderr } = await discover("--kind", "guests,Pool,firewall.RuleSet");
  const code = readFileSync(join(folder, "discovered.ts"), "utf8");
  expect(stderr).toContain("--generate-code=false");
  expect(code.match(/\w+: \w+\.\w+/g)).toEqual(["pool: prod.name", "pool: prod.name", "vmId: db.vmId"]);
  expect(code.match(/^const \w+/gm)).toEqual(["const prod", "const db"]);
  expect(code).toContain("cdroms: { ide2: { /* a drive with no image in it */ } }");

  await discover("--force", "--kind", "Pool");
  expect(readFileSync(join(folder, "discovered.ts"), "utf8")).toBe(code);
  expect(readFileSync(join(folder, "discovered-2.ts"), "utf8")).toContain('new proxmox.Pool("prod"');
});

test("leaves out the guests of an offline node, says so and fails", async () => {
  sim().cluster.node("pve2").online = false;
  const { exitCode, stderr } = await discover();
  expect([exitCode, JSON.parse(readFileSync(file, "utf8")).resources.length]).toEqual([1, 3]);
  expect(stderr).toContain("Guest 101 is left out, because its node pve2 is offline.");
});

test("keeps a file that exists, and names mistakes", async () => {
  writeFileSync(file, "mine");
  expect((await discover()).stderr).toMatch(/--force/);
  expect(readFileSync(file, "utf8")).toBe("mine");
  expect((await discover("--node", "pve9")).stderr).toContain('There is no node "pve9". The nodes are pve1, pve2.');
  expect((await discover("--kind", "BackupJob")).stderr).toContain("Did you mean cluster.BackupJob?");
});
