import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { serveSsh } from "../../../simulator/ssh";
import { storagesOf } from "../../../simulator/storage";
import { inRoot } from "../../../tools/paths";
import { type EngineStack, engineStack } from "../../support/engine";
import { startTestSimulator, type TestSimulator } from "../../support/simulator";
import { Stack } from "../../support/stack";

let sim: TestSimulator;
let stack: EngineStack;
let trace: string;

/** `mark` is another provider's resource. It leaves a line in a file for whatever is really done to it. */
const program = (edits: { edited?: boolean; more?: string } = {}) => `
const config = new pulumi.Config();
const edited = ${Boolean(edits.edited)};
const root = new proxmox.Provider("root", {
  endpoint: "${sim.endpoints.elm}", fingerprints: ["${sim.fingerprint}"], username: "root@pam", password: config.requireSecret("root"),
});
const mark = (name, inputs, options = {}) => new pulumi.CustomResource("marker:index:Mark", name, inputs, options);
const disk = { storage: "data", size: "1G" };
const site = new pulumi.ComponentResource("my:index:Site", "site");
const web = new proxmox.VirtualMachine("web", {
  vmId: 100, node: "oak", cpu: { cores: edited ? 2 : 1 }, onDiskRemoval: "destroy",
  disks: edited ? { scsi0: disk } : { scsi0: disk, scsi1: disk },
  cloudInit: { password: config.requireSecret("root") },
}, { parent: site });
const db = new proxmox.VirtualMachine("db", { vmId: 101, node: edited ? "elm" : "oak", disks: { scsi0: { ...disk, storage: "nfs" } } }, { provider: root });
new proxmox.ha.Guest("db", { vmId: db.vmId });
const old = new proxmox.VirtualMachine("old", { vmId: edited ? 103 : 102, node: "oak", started: false, disks: { scsi0: disk } });
mark("mark", { of: old.vmId }, { parent: old });
if (!edited) mark("dropped", { of: web.vmId });
if (edited) {
  const added = new pulumi.ComponentResource("my:index:Site", "added");
  new proxmox.storage.File("snippet", { node: "oak", storage: "local", content: "snippets", text: "hello" }, { parent: added });
  new proxmox.storage.Download("image", { node: "oak", storage: "local", url: "https://example.invalid/disk.qcow2.xz" });
  mark("fresh", { of: web.vmId });
}
${edits.more ?? ""}`;

/** The program runs while the rehearsal's folder exists, so it can search that for the secret. */
const SEARCH_FOR_SECRET = `
config.requireSecret("root").apply((secret) => {
  const folder = require("url").fileURLToPath(process.env.PULUMI_BACKEND_URL);
  const search = (text) => require("child_process").spawnSync("grep", ["-rqF", "-e", text, folder]).status === 0;
  if (!folder.includes("rehearsal") || !search("vm-100-disk-0") || search(secret)) throw new Error("The secret is on disk.");
});`;

const rehearse = (...args: string[]) =>
  stack.run(inRoot("bin/pulumi-proxmox"), ["rehearse", ...args], { mayFail: true });

const realFiles = () => [
  stack.stateText(),
  readFileSync(join(stack.folder, "Pulumi.dev.yaml"), "utf8"),
  readFileSync(trace, "utf8"),
];
let before: { files: string[]; writes: string[] };

beforeAll(async () => {
  sim = await startTestSimulator({ members: ["oak", "elm", "ash"].map((name) => ({ name })) });
  storagesOf(sim.cluster).add("nfs", "nfs", { content: "images" });
  const { environment } = await serveSsh(sim.cluster);
  stack = await engineStack({ connection: sim, env: environment, secretConfig: { root: sim.password } });
  trace = join(stack.folder, "trace.txt");
  const launcher = `#!/bin/sh\nexec "${process.execPath}" "${join(__dirname, "marker-plugin.cjs")}"\n`;
  writeFileSync(join(stack.folder, "pulumi-resource-marker"), launcher, { mode: 0o755 });
  const settings = JSON.parse(readFileSync(join(stack.folder, "Pulumi.yaml"), "utf8"));
  settings.plugins.providers.push({ name: "marker", path: "." });
  // The rehearsal's own backend must outrank the project's.
  settings.backend = { url: stack.env.PULUMI_BACKEND_URL };
  writeFileSync(join(stack.folder, "Pulumi.yaml"), JSON.stringify(settings));
  Object.assign(stack.env, { MARKER_TRACE: trace, TMPDIR: join(stack.folder, "..") });
  stack.setProgram(program());
  await stack.up();
  before = { files: realFiles(), writes: new Stack(sim).writes() };
});
afterEach(() => {
  expect({ files: realFiles(), writes: new Stack(sim).writes() }).toEqual(before);
  expect(readdirSync(stack.env.TMPDIR).filter((name) => name.includes("rehearsal"))).toEqual([]);
});
afterAll(() => sim.stop());

test("an update is told in the cluster's terms, changes nothing real, and writes no secret in clear", async () => {
  stack.setProgram(program({ edited: true, more: SEARCH_FOR_SECRET }));
  const { exitCode, stdout } = await rehearse();
  expect({ exitCode, stdout }).toEqual({
    exitCode: 0,
    stdout: expect.stringContaining("the second preview was empty"),
  });
  expect(stdout).toMatch(/VM 100 \(web\) stopped on oak[^]*VM 100 \(web\) started on oak/);
  expect(stdout).toContain("VM 100 (web) lost a disk: data:100/vm-100-disk-1.raw was ERASED");
  expect(stdout).toContain("VM 101 (db) moved from oak to elm, live");
  expect(stdout).toMatch(
    /VM 103 \(old\) was rebuilt on oak, in place of 102[^]*VM 102 \(old\) was DESTROYED, and with it data:102/,
  );
  expect(stdout).toMatch(/create +storage.File snippet/);
  for (const line of [
    "mark: the real run would update",
    "fresh: the real run would create",
    "dropped: the real run would delete",
  ])
    expect(stdout).toContain(line);
  expect(
    (await sim.api.get("/nodes/oak/storage/local/content")).filter(({ volid }) => /snippet\b|image/.test(volid)),
  ).toEqual([]);
});

test("a destroy is rehearsed, and other providers delete nothing", async () => {
  const { exitCode, stdout } = await rehearse("--destroy", "--json");
  const { events, leftAlone, errors } = JSON.parse(stdout);
  expect([exitCode, errors, leftAlone.length]).toEqual([0, [], 2]);
  expect(events.flatMap(({ event, vmId }) => (event === "destroyed" ? [vmId] : [])).sort()).toEqual([100, 101, 102]);
});

test("an outage moves HA's guests, and fails the changes to what is on the node", async () => {
  stack.setProgram(program({ edited: true }));
  const { exitCode, stdout } = await rehearse("--offline", "oak", "--json");
  const { outage, errors, passed } = JSON.parse(stdout);
  expect([exitCode, passed]).toEqual([1, false]);
  expect(outage.filter(({ vmId }) => vmId === 101).map(({ event }) => event)).toEqual(["stopped", "moved", "started"]);
  expect(errors.join()).toMatch(/oak/);
});

test("from a snapshot it sends no request, and names what needs another provider's new resource", async () => {
  await stack.run(inRoot("bin/pulumi-proxmox"), ["snapshot"]);
  const requests = sim.requests.length;
  stack.setProgram(
    program({ more: `new proxmox.Pool("late", {}, { dependsOn: mark("first", {}) }); new proxmox.Pool("early");` }),
  );
  const { exitCode, stdout } = await rehearse("--from", "cluster.json", "--json");
  expect([exitCode, sim.requests.length]).toEqual([1, requests]);
  expect(JSON.parse(stdout)).toMatchObject({
    errors: [],
    changes: [{ op: "create", resource: "Pool early" }],
    notRehearsed: [{ resource: "Pool late", needs: "marker:index:Mark first" }],
  });
});
