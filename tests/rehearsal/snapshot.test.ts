import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { PassThrough } from "node:stream";
import { commands } from "../../provider/cli/commands";
import { runCommandLine } from "../../provider/cli/dispatch";
import { guestTexts } from "../../provider/cli/rehearse/state";
import { readSnapshot } from "../../provider/cli/snapshot/file";
import { Terminal } from "../../provider/cli/terminal";
import { withKnownSecrets } from "../../simulator/copy";
import { storagesOf, volumesOf } from "../../simulator/storage";
import { connectionVariables } from "../../tools/project/project";
import { tokenWith } from "../access/logins";
import { exchange } from "../support/raw-api";
import { startTestSimulator, type TestSimulator, useSimulator } from "../support/simulator";
import { declare, Stack } from "../support/stack";
import { runCli } from "../support/terminal";
import { importable, loginOf } from "./support";

const sim = useSimulator({ name: "home", members: [{ name: "oak", cpus: 4 }, { name: "elm" }] });
const TEMPLATE = { ostemplate: "local:vztmpl/debian-tiny.tar.gz", storage: "data" };
let folder: string;
let file: string;
let copy: TestSimulator | undefined;

const snapshot = (apiToken = sim().apiToken) =>
  runCli(["snapshot", "--out", file], { env: { ...connectionVariables(sim()), PROXMOX_VE_API_TOKEN: apiToken } });
const startCopy = async () => (copy = await startTestSimulator({ copy: await readSnapshot(file) }));

beforeEach(async () => {
  folder = mkdtempSync(join(tmpdir(), "snapshot-"));
  file = join(folder, "cluster.json");
  const { api, cluster } = sim();
  storagesOf(cluster).add("tank", "zfspool", { content: "images,rootdir" });
  await api.post("/pools", { poolid: "prod" });
  await api.post("/nodes/oak/qemu", {
    vmid: 100,
    name: "web",
    pool: "prod",
    scsi0: "tank:8",
    net0: "virtio,bridge=vmbr1",
  });
  await api.post("/nodes/oak/qemu/100/snapshot", { snapname: "before" });
  await api.post("/nodes/oak/qemu/100/status/start");
  await api.put("/nodes/oak/qemu/100/config", { cores: 2 });
  await api.post("/nodes/elm/lxc", { vmid: 101, hostname: "proxy", ...TEMPLATE });
});
afterEach(async () => {
  await copy?.stop();
  copy = undefined;
  rmSync(folder, { recursive: true });
});

test("package repositories that could not be read are not made up", async () => {
  await snapshot();
  const { replies, ...head } = await readSnapshot(file);
  delete replies["/nodes/oak/apt/repositories"];
  const { api } = (copy = await startTestSimulator({ copy: { ...head, replies } }));
  expect((await api.get("/nodes/oak/apt/repositories")).files).toEqual([]);
  expect((await api.get("/nodes/elm/apt/repositories")).files).not.toEqual([]);
});

test("only reads, and the copy has the nodes, storages, power, pending changes and snapshots", async () => {
  const { exitCode, stderr } = await snapshot();
  expect([exitCode, stderr]).toEqual([0, expect.stringMatching(/Read 2 of 2\nWrote 2 nodes and 2 guests of PVE 9/)]);
  expect(new Stack(sim()).writes()).toEqual([]);

  const { api } = await startCopy();
  expect(await api.get("/cluster/status")).toMatchObject([{ name: "home" }, { name: "oak" }, { name: "elm" }]);
  expect(await api.get("/nodes")).toMatchObject([{ maxcpu: 4 }, { maxcpu: 32 }]);
  expect(await api.get("/storage/tank")).toMatchObject({ type: "zfspool" });
  expect(await api.get("/cluster/resources", { type: "vm" })).toMatchObject([
    { vmid: 100, node: "oak", status: "running", pool: "prod" },
    { vmid: 101, node: "elm", status: "stopped" },
  ]);
  expect(await api.get("/nodes/oak/qemu/100/pending")).toContainEqual({ key: "cores", pending: 2 });
  await api.post("/nodes/oak/qemu/100/snapshot/before/rollback");
  await api.post("/nodes/oak/qemu/100/status/start");
});

test("the copy has volume groups with what they hold, file systems, CPU models, and a subscription without its key", async () => {
  const { api } = sim();
  await api.post("/nodes/oak/disks/lvmthin", { name: "fast", device: "/dev/sdb", add_storage: true });
  await api.post("/nodes/oak/storage/fast/content", { vmid: 100, filename: "vm-100-disk-7", size: "4M" });
  await api.post("/nodes/elm/disks/directory", { name: "dumps", device: "/dev/sdc" });
  await api.post("/cluster/qemu/custom-cpu-models", { cputype: "avx", "reported-model": "qemu64" });
  await api.put("/nodes/oak/subscription", { key: "pve1c-0123456789" });
  await snapshot();
  await startCopy();
  for (const path of ["/nodes/oak/disks/lvm", "/nodes/oak/disks/lvmthin", "/nodes/elm/disks/directory"])
    expect(await copy.api.get(path)).toEqual(await api.get(path));
  expect(await copy.api.get("/cluster/qemu/custom-cpu-models/avx")).toMatchObject({ "reported-model": "qemu64" });
  expect(await copy.api.get("/nodes/oak/subscription")).toMatchObject({ status: "active", key: "**********" });
});

test("the file holds no secret", async () => {
  const { api } = sim();
  const base64 = (text: string) => Buffer.from(text).toString("base64");
  await api.post("/nodes/oak/qemu", { vmid: 102, cipassword: "$6$canary$hash", description: "Admin password: canary" });
  await api.post("/nodes/oak/qemu/102/snapshot", { snapname: "first" });
  await api.put("/nodes/elm/lxc/101/config", { env: "A=canary\0B=canary" });
  await api.put("/cluster/options", { http_proxy: "http://me:canary@proxy.test:3128" });
  await api.post("/cluster/sdn/ipams", { ipam: "box", type: "netbox", url: "https://box.test", token: "canary" });
  await api.post("/cluster/sdn/dns", { dns: "power", type: "powerdns", url: "https://dns.test", key: "canary" });
  await api.post("/cluster/acme/plugins", { id: "cf", type: "dns", api: "cf", data: base64("CF_Key=canary\n") });
  await api.post("/access/users", { userid: "old@pve", keys: "canary" });
  await api.post("/access/domains", {
    realm: "sso",
    type: "openid",
    "issuer-url": "https://sso.test",
    "client-id": "pve",
    "client-key": "canary",
  });
  await api.post("/cluster/notifications/endpoints/webhook", {
    name: "chat",
    method: "post",
    url: "https://chat.test/hooks/canary",
    header: `name=Authorization,value=${base64("canary")}`,
    body: base64("canary"),
  });

  await snapshot();
  const text = readFileSync(file, "utf8");
  expect(text).toContain("chat.test");
  for (const secret of ["canary", base64("canary"), sim().apiToken.split("=")[1]]) expect(text).not.toContain(secret);
  await startCopy();
});

test("what a stack's state knows of a guest takes the place of the masks in that guest alone", async () => {
  const { api } = sim();
  const description = "(Notes)\npassword: one\ntoken=two\n";
  await api.put("/nodes/elm/lxc/101/config", { env: "A=1\0B=x y\0C=3\0D=4", description });
  await api.post("/nodes/elm/lxc", { ...TEMPLATE, vmid: 102, env: "A=other" });
  await snapshot();
  const outputs = {
    description: description.trim(),
    environment: { plaintext: JSON.stringify(["A=1", "B=x y", "C=3"]) },
    rawConfig: [{ key: "lxc.environment", value: "C=ambiguous" }],
  };
  const texts = guestTexts([{ urn: "", type: "proxmox:index:Container", id: "101", outputs }]);
  copy = await startTestSimulator({ copy: withKnownSecrets(await readSnapshot(file), texts) });
  expect(await copy.api.get("/nodes/elm/lxc/101/config")).toMatchObject({
    description,
    env: "A=1\0B=x y\0C=**********\0D=**********",
  });
  expect(await copy.api.get("/nodes/elm/lxc/102/config")).toMatchObject({ env: "A=**********" });
});

test("a login with few privileges has the same in the copy, and is told what it could not read", async () => {
  const token = await tokenWith(sim(), {
    "/pool/prod": ["Pool.Audit", "VM.Audit", "VM.Allocate", "VM.Config.Options"],
  });
  const { stderr } = await snapshot(token);
  expect(stderr).toContain("Not copied: Other guests: ci@pve!deploy sees only those on which it has VM.Audit");
  expect(stderr).toMatch(/Not copied: The cluster's firewall: Permission check failed/);

  const stack = new Stack(await startCopy());
  expect(copy.apiToken).toMatch(/^ci@pve!deploy=/);
  await stack.apply({ vm: await stack.import("VirtualMachine", "vm", "100") });
  await expect(stack.apply({ vm: declare("VirtualMachine"), pool: declare("Pool") })).rejects.toThrow("/pool/pool");
});

test("a container with variables is closed to an auditor, and the copy does not pass it off as an empty one", async () => {
  const { api } = sim();
  await api.post("/nodes/elm/lxc", {
    ...TEMPLATE,
    vmid: 102,
    storage: "tank",
    hostname: "app",
    env: "A=1",
    tags: "edge",
  });
  await api.post("/nodes/elm/lxc/102/snapshot", { snapname: "first", description: "Before" });
  const apiToken = await tokenWith(sim(), { "/": ["VM.Audit", "Sys.Audit", "Datastore.Audit"] });
  const { stderr } = await snapshot(apiToken);
  expect(stderr).toContain("Guests' configs (102): Permission check failed (/vms/102, VM.Config.Options)");

  await startCopy();
  const [original, copied] = [await importable(loginOf(sim(), { apiToken })), await importable(loginOf(copy))];
  const guestsIn = (found: object) => Object.entries(found).filter(([key]) => key.startsWith("index:"));
  expect(Object.fromEntries(guestsIn(copied))).toEqual(Object.fromEntries(guestsIn(original)));
  expect(copied["index:Snapshot 102/first"]).toMatchObject({ description: expect.stringContaining("Before") });
  expect(await copy.api.get("/nodes/elm/lxc")).toContainEqual(expect.objectContaining({ vmid: 102, tags: "edge" }));
  await expect(copy.api.get("/nodes/elm/lxc/102/config")).rejects.toThrow("the copy lacks the config of guest 102");
});

test("a guest whose config went unanswered is not served as an empty one", async () => {
  await snapshot();
  const { replies, ...head } = await readSnapshot(file);
  delete replies["/nodes/oak/qemu/100/pending"];
  const { api } = (copy = await startTestSimulator({ copy: { ...head, replies } }));
  await expect(api.get("/nodes/oak/qemu/100/config")).rejects.toThrow("the copy lacks the config of guest 100");
  expect(await api.get("/nodes/oak/qemu")).toMatchObject([{ vmid: 100, status: "running" }]);
});

test("a storage that is gone is not made up, and a disk that is gone is named", async () => {
  const { api, cluster } = sim();
  await api.post("/nodes/oak/qemu", { vmid: 102, scsi0: "tank:1", scsi1: "data:1" });
  volumesOf(cluster).remove(volumesOf(cluster).find("oak", "data:102/vm-102-disk-0.raw"));
  await api.delete("/storage/tank");
  await snapshot();
  const gaps: string[] = [];
  copy = await startTestSimulator({ copy: await readSnapshot(file), warn: (gap) => gaps.push(gap) });
  expect(await importable(loginOf(copy))).toEqual(await importable(loginOf(sim())));
  expect(gaps).toEqual(["Guest 102: its storage does not list data:102/vm-102-disk-0.raw, but the copy has it"]);
});

test("what a login can only list is in the copy: a pool's storages, security groups and its own privileges", async () => {
  const { api } = sim();
  await api.put("/pools", { poolid: "prod", storage: "data2" });
  await api.post("/cluster/firewall/groups", { group: "web" });
  const apiToken = await tokenWith(sim(), { "/pool/prod": ["Pool.Audit", "VM.Audit"] });
  await snapshot(apiToken);
  await startCopy();
  expect(await importable(loginOf(copy))).toEqual(await importable(loginOf(sim(), { apiToken })));
  expect(await copy.api.get("/cluster/firewall/groups")).toMatchObject([{ group: "web" }]);
  const path = "/access/permissions";
  expect(await copy.api.get(path, { userid: "ci@pve!deploy" })).toEqual(
    await api.get(path, { userid: "ci@pve!deploy" }),
  );
});

test("permissions are listed for each path on the way to an entry of the ACL", async () => {
  await tokenWith(sim(), { "/": ["SDN.Audit"], "/sdn/zones/lab/net1": ["SDN.Use"] });
  expect(await sim().api.get("/access/permissions", { userid: "ci@pve" })).toMatchObject({
    "/sdn/zones": { "SDN.Audit": 1 },
    "/sdn/zones/lab": { "SDN.Audit": 1 },
  });
});

test("an offline node stays offline, and its guests keep their ids", async () => {
  sim().cluster.node("elm").online = false;
  const { stderr } = await snapshot();
  expect(stderr).toContain("Not copied: Guests' configs (101): their node does not answer");
  const { api } = await startCopy();
  expect(await api.get("/nodes")).toContainEqual(expect.objectContaining({ node: "elm", status: "offline" }));
  expect(await api.get("/cluster/nextid")).toBe("102");
});

test("a copy pretends downloads", async () => {
  await snapshot();
  const stack = new Stack(await startCopy());
  await stack.up({
    image: declare("storage:Download", { node: "oak", storage: "local", url: "https://example.invalid/a.iso.xz" }),
  });
  expect(stack.outputs("image").volumeId).toBe("local:iso/image.iso");
});

test("simulate --from serves the file, also one that Windows saved", async () => {
  await snapshot();
  writeFileSync(file, `\uFEFF${readFileSync(file, "utf8").replaceAll("\n", "\r\n")}`);
  const output = new PassThrough();
  const terminal = new Terminal(output, output, new PassThrough(), {});
  const exit = runCommandLine(commands, ["simulate", "--json", "--from", file], terminal);
  const { endpoint, apiToken } = JSON.parse(String(await once(output, "data")));
  const { body } = await exchange(`${endpoint}/api2/json/nodes/oak/qemu`, "GET", {
    Authorization: `PVEAPIToken=${apiToken}`,
  });
  expect(body.data).toMatchObject([{ name: "web" }]);
  process.emit("SIGTERM");
  expect(await exit).toBe(0);
});

test.each([
  ['{"format": 2}', "has format 2, and this version reads format 1. Upgrade"],
  ['{"format": 1, "rep', "is not JSON, or was cut short"],
  ['{"resources": []}', "is not a snapshot of a cluster"],
  ["null", "is not a snapshot of a cluster"],
])("simulate --from refuses %s", async (text, message) => {
  writeFileSync(file, text);
  expect(await runCli(["simulate", "--from", file])).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining(message),
  });
});
