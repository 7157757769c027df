import { storagesOf, volumesOf } from "../../simulator/storage";
import { useSimulator } from "../support/simulator";
import { Stack, ref, secret } from "../support/stack";
import {
  SSH_KEY,
  byHand,
  clone,
  configOf,
  dataIn,
  guestOf,
  guestVolumes,
  makeTemplate,
  vm,
  volumeIn,
} from "../support/vms";

const sim = useSimulator({ nodes: 2 });
const userData = "#cloud-config\npackages: [git]\n";
const web = (cloudInit, inputs = {}) => ({ web: clone({ cloudInit, ...inputs }) });
const said = (run) => JSON.stringify(run.preview.warnings);

const images = () =>
  volumesOf(sim().cluster)
    .all()
    .filter(({ volid }) => volid.includes("pulumi-cloudinit"));
const imageText = (slot = "ide2", vmid = 100) =>
  volumesOf(sim().cluster)
    .get(guestOf(sim(), vmid).node, volumeIn(sim(), slot, vmid))
    .data.bytes.toString();
const pveDrives = () => guestVolumes(sim()).filter(({ volid }) => volid.includes("vm-100-cloudinit"));

async function running(program = web({ userData }), template = {}) {
  await makeTemplate(sim(), { ide2: "data:cloudinit", boot: "order=scsi0", ...template });
  const stack = new Stack(sim());
  return { stack, run: await stack.up(program) };
}

test("the image takes the drive's slot, holds declared and inherited settings, and goes with the VM", async () => {
  const ipConfig = { net0: { ipv4: "192.0.2.11/24", gateway4: "192.0.2.1" } };
  const inherited = { ciuser: "ops", sshkeys: encodeURIComponent(SSH_KEY), cipassword: "inherited" };
  const { stack, run } = await running(web({ userData: secret(`${userData}# hush\n`), ipConfig }), inherited);
  const mac = stack.outputs("web").networks.net0.macAddress.toLowerCase();
  for (const text of ["packages: [ git ]", "name: ops", SSH_KEY, "hostname: web", "192.0.2.11/24", mac, "lab.test"]) {
    expect(imageText()).toContain(text);
  }
  expect(said(run)).toContain("Declare cloudInit.password");
  expect([configOf(sim()).boot, pveDrives(), stack.outputs("web").cdroms]).toEqual(["order=scsi0", [], {}]);
  expect(stack.plainState()).not.toContain("hush");

  await stack.expectImportable();
  await stack.destroy();
  expect(images()).toEqual([]);
});

test("changing or removing the data updates the running VM in place", async () => {
  const { stack } = await running(web({ userData }, { disks: { scsi0: { size: "12G" } } }));
  const [{ pid }, data] = [guestOf(sim()).process, dataIn(sim(), "scsi0")];
  const changed = await stack.up(web({ userData: "packages: [vim]", password: "hunter22" }));
  expect(changed.steps.web.op).toBe("update");
  expect(said(changed)).toContain("new instance");
  expect(imageText()).toMatch(/vim[^]*password: \$6\$/);
  expect(imageText()).not.toContain("hunter22");
  expect(images()).toHaveLength(1);

  expect(said(await stack.up(web(undefined)))).toContain("PVE's own cloud-init drive");
  expect(volumeIn(sim(), "ide2")).toMatch(/^data:100\/vm-100-cloudinit/);
  expect([images(), guestOf(sim()).pending]).toEqual([[], {}]);

  await stack.up(web({ vendorData: "#!/bin/sh\ntrue\n" }));
  expect([pveDrives(), guestOf(sim()).pending]).toEqual([[], {}]);
  expect([guestOf(sim()).process.pid, dataIn(sim(), "scsi0")]).toEqual([pid, data]);
});

test("an unrelated change uploads nothing, a rename does, and onChange restarts", async () => {
  const { stack } = await running();
  const uploads = () => stack.writes().filter((line) => line.endsWith("/upload")).length;
  expect(said(await stack.up(web({ userData }, { description: "x" })))).not.toContain("new instance");
  expect(uploads()).toBe(1);
  await stack.up(web({ userData }, { name: "renamed" }));
  expect(imageText()).toContain("hostname: renamed");
  const { pid } = guestOf(sim()).process;
  await stack.up(web({ userData: "packages: [vim]", onChange: "reboot" }));
  expect(guestOf(sim()).process.pid).not.toBe(pid);
});

test("the VM migrates with its image, even while the data is unknown in preview", async () => {
  const { stack } = await running(web({ userData }, { node: "pve1" }));
  const [{ pid }, before] = [guestOf(sim()).process, imageText()];
  await stack.up(web({ userData }, { node: "pve2" }));
  expect([guestOf(sim()).node, imageText() === before, images().map(({ node }) => node)]).toEqual([
    "pve2",
    true,
    ["pve2"],
  ]);
  expect(guestOf(sim()).process.pid).toBeGreaterThanOrEqual(pid);

  const other = vm({ vmId: 101, started: false });
  const program = { other, ...web({ userData, metaData: ref("other", "smbios.uuid") }, { node: "pve1" }) };
  const { steps, warnings } = await stack.preview(program);
  expect([steps.web.op, warnings.join()]).toEqual(["update", expect.stringContaining("metaData is not known yet")]);
});

test("after a failed migration, the next up finishes with the image in place", async () => {
  const { stack } = await running(web({ userData }, { node: "pve1" }));
  sim().faults.inject({ kind: "failed-task", match: /migrate/ });
  await expect(stack.apply(web({ userData }, { node: "pve2" }))).rejects.toThrow("migration aborted");
  await stack.up(web({ userData }, { node: "pve1" }));
  expect(imageText()).toContain("git");
});

test("a shared storage is preferred, and imageStorage moves the image", async () => {
  storagesOf(sim().cluster).add("isos", "nfs", { content: "iso" });
  const { stack } = await running();
  expect(volumeIn(sim(), "ide2")).toMatch(/^isos:/);
  await stack.up(web({ userData }, { node: "pve2" }));
  await stack.up(web({ userData, imageStorage: "local" }));
  expect(images().map(({ volid, node }) => [volid, node])).toEqual([[volumeIn(sim(), "ide2"), "pve2"]]);
  await expect(stack.preview(web({ userData, imageStorage: "data" }))).rejects.toThrow("Use one of: isos, local");
});

test.each([
  ["ejected", () => byHand(sim(), { ide2: "none,media=cdrom" })],
  ["deleted", () => volumesOf(sim().cluster).remove(images()[0])],
  ["replaced by PVE's drive", () => byHand(sim(), { ide2: "data:cloudinit" })],
])("an image that was %s by hand is drift, and is mended", async (_, harm) => {
  const { stack } = await running(web({ userData }, { started: false }));
  await harm();
  await stack.refresh();
  expect((await stack.up()).steps.web).toEqual({ op: "update", paths: ["cloudInit.userData"] });
  expect([imageText().includes("git"), pveDrives()]).toEqual([true, []]);
});

test("a VM without a drive gets one, with an announced restart", async () => {
  const { stack } = await running({ web: clone() }, { ide2: undefined });
  expect(said(await stack.up(web({ userData })))).toContain("will restart");
  expect([imageText().includes("git"), configOf(sim()).boot]).toEqual([true, "order=scsi0"]);
});

test("a declared drive keeps its meaning beside the image", async () => {
  const { stack } = await running(web({ userData, drive: { slot: "scsi1", storage: "data2" } }));
  expect(imageText("scsi1")).toContain("git");
  await stack.up(web({ drive: { slot: "scsi1", storage: "data2" } }));
  expect(volumeIn(sim(), "scsi1")).toMatch(/^data2:/);
});

test("a clone never shares its source's image", async () => {
  const source = web({ userData }, { template: true });
  const { stack } = await running(source);
  const copy = vm({ vmId: 101, clone: { vmId: 100 } });
  expect(said(await stack.up({ ...source, copy }))).toContain("not inherited");
  expect(volumeIn(sim(), "ide2", 101)).toContain("vm-101-cloudinit");
  await stack.up(source);
  expect(images()).toHaveLength(1);
});

test("a snapshot keeps its image until the VM is destroyed", async () => {
  const { stack } = await running();
  await sim().api.post("/nodes/pve1/qemu/100/snapshot", { snapname: "before" });
  await stack.up(web({}));
  expect(images()).toHaveLength(1);
  await stack.destroy();
  expect(images()).toEqual([]);
});

test("invalid YAML fails in preview with its line", async () => {
  await makeTemplate(sim());
  const program = web({ userData: "#cloud-config\r\npackages:\r\n  - git\r\n runcmd: []\r\n" });
  await expect(new Stack(sim()).preview(program)).rejects.toThrow(/cloudInit.userData is not valid YAML.*line 4/);
});

test("an update lists the image's storage once", async () => {
  const { stack } = await running();
  const listings = () =>
    sim()
      .providerRequests()
      .filter(({ path }) => path.endsWith("/content")).length;
  const before = listings();
  await stack.apply(web({ userData: "packages: [vim]" }));
  expect(listings() - before).toBe(1);
});

test("a fixed instance-id is not announced as a new instance", async () => {
  const metaData = "instance-id: web\n";
  const { stack } = await running(web({ userData, metaData }));
  for (const change of [{ userData: "packages: [vim]" }, { userData, user: "other" }]) {
    const warnings = said(await stack.up(web({ ...change, metaData })));
    expect([warnings.includes("at its next boot"), warnings.includes("new instance")]).toEqual([true, false]);
  }
});

test("a migration that a snapshot's image would fail is refused before anything is ejected", async () => {
  const { stack } = await running(web({ userData }, { node: "pve1" }));
  await sim().api.post("/nodes/pve1/qemu/100/snapshot", { snapname: "before" });
  await expect(stack.preview(web({ userData }, { node: "pve2" }))).rejects.toThrow('its snapshot "before" holds');
});

test("a clone with data of its own lands on another node than its template's image", async () => {
  storagesOf(sim().cluster).add("nas", "nfs", { content: "images" });
  const source = web({ userData }, { template: true, node: "pve1" });
  const { stack } = await running(source, { scsi0: "nas:10", ide2: "nas:cloudinit" });
  const copy = (vmId, cloudInit) => vm({ vmId, node: "pve2", clone: { vmId: 100 }, cloudInit });
  await stack.up({ ...source, own: copy(101, { userData: "packages: [vim]" }), plain: copy(102, undefined) });
  expect([imageText("ide2", 101).includes("vim"), imageText().includes("git")]).toEqual([true, true]);
  expect(volumeIn(sim(), "ide2", 102)).toMatch(/^nas:102\/vm-102-cloudinit/);
  await stack.up(source);
  expect(images().map(({ volid }) => volid)).toEqual([volumeIn(sim(), "ide2")]);
});

describe("an imported VM", () => {
  async function imported() {
    await running(web({ userData }, { node: "pve1" }));
    const stack = new Stack(sim());
    const { inputs } = await stack.import("VirtualMachine", "web", "100");
    const program = (cloudInit, more = {}) => ({
      web: vm({ ...inputs, cloudInit: { ...inputs.cloudInit, ...cloudInit }, ...more }),
    });
    return { stack, program };
  }

  test("keeps its image untouched, says what cannot reach it, and takes it along when destroyed", async () => {
    const { stack, program } = await imported();
    const before = imageText();
    expect(said(await stack.up(program({ user: "other" })))).toContain("does not reach the guest");
    expect(imageText()).toBe(before);
    await expect(stack.preview(program({}, { node: "pve2" }))).rejects.toThrow("Declare that data");
    await stack.destroy();
    expect(images()).toEqual([]);
  });

  test.each([
    ["where it is", {}, "pve1"],
    ["along with a migration", { node: "pve2" }, "pve2"],
  ])("has its image replaced %s once the program declares data", async (_, more, node) => {
    const { stack, program } = await imported();
    await stack.up(program({ userData: "packages: [vim]" }, more));
    expect([imageText().includes("vim"), images().map((image) => image.node)]).toEqual([true, [node]]);
  });
});

test.each([
  [{ userData, ipConfig: { net0: { ipv4: "192.0.2.11/24" } } }],
  [{ networkData: "network:\n  version: 2\n  ethernets:\n    eth0: { addresses: [192.0.2.11/24] }\n" }],
])("the guest boots with the address in %j", async (cloudInit) => {
  const { stack } = await running(web(cloudInit, { waitFor: { ipv4: true } }));
  expect(stack.outputs("web").ipv4Address).toBe("192.0.2.11");
});

test("a login that may not delete the image is told so, and its VM is destroyed all the same", async () => {
  const { api } = sim();
  await makeTemplate(sim(), { ide2: "data:cloudinit" });
  await api.post("/access/roles", { roleid: "Images", privs: "Datastore.Audit,Datastore.AllocateTemplate" });
  await api.post("/access/users", { userid: "ci@pve" });
  const token = await api.post("/access/users/ci@pve/token/ci", { privsep: 0 });
  const roles = {
    "/vms": "PVEVMAdmin",
    "/sdn": "PVESDNUser",
    "/storage/data": "PVEDatastoreUser",
    "/storage/local": "Images",
  };
  for (const [path, role] of Object.entries(roles))
    await api.put("/access/acl", { path, roles: role, users: "ci@pve" });

  const stack = new Stack(sim(), { apiToken: `ci@pve!ci=${token.value}` });
  await stack.up(web({ userData }));
  await stack.up(web({ userData: "packages: [vim]" }));
  expect(imageText()).toContain("vim");
  expect((await stack.destroy()).warnings.join()).toContain("takes Datastore.Allocate");
  expect([guestOf(sim()), images().length]).toEqual([undefined, 1]);
});

test("the image of a VM that was deleted by hand goes with a destroy", async () => {
  const { stack } = await running(web({ userData }, { started: false }));
  await sim().api.delete(`/nodes/${guestOf(sim()).node}/qemu/100`);
  await stack.destroy();
  expect(images()).toEqual([]);
});

test.each([
  ["lost-after", /upload/],
  ["failed-task", /upload/],
  ["lost-after", /PUT .*config/],
])(
  "a fault (%s at %s) in an update leaves, after at most one more up, one image with the new data",
  async (kind, match) => {
    const { stack } = await running();
    sim().faults.inject({ kind, match });
    await stack
      .apply(web({ userData: secret("packages: [vim] # hush") }))
      .catch((error) => expect(error.message).not.toContain("hush"));
    await stack.up();
    expect([imageText().includes("vim"), images().length, configOf(sim()).boot]).toEqual([true, 1, "order=scsi0"]);
    expect(stack.plainState()).not.toContain("hush");
  },
);

test.each([
  [
    "a setting that PVE has but the image lacks",
    /upload/,
    { userData, user: "other" },
    { userData, user: "other" },
    /name: other/,
  ],
  ["data that the program has taken back", /PUT .*config/, { userData: "packages: [vim]" }, { userData }, /git/],
])("after a failed update, the next up mends %s", async (_, match, failing, next, expected) => {
  const { stack } = await running();
  sim().faults.inject({ kind: "500", match });
  await expect(stack.apply(web(failing))).rejects.toThrow("500");
  await stack.refresh();
  await stack.up(web(next));
  expect(imageText()).toMatch(expected);
});

test("a VM without disks takes inline data, and needs a storage for PVE's drive to come back", async () => {
  const stack = new Stack(sim());
  const edge = (cloudInit) => ({ edge: vm({ vmId: 100, cloudInit: { user: "ops", ...cloudInit } }) });
  await stack.up(edge({ userData }));
  expect(imageText()).toContain("name: ops");

  await expect(stack.preview(edge({}))).rejects.toThrow("cloudInit.drive.storage is required");
  await stack.up(edge({ drive: { storage: "data" } }));
  expect([pveDrives().length, images()]).toEqual([1, []]);
});
