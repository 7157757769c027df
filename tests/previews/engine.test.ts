import { readFileSync } from "node:fs";
import { join } from "node:path";
import { engineStack } from "../support/engine";
import { useSimulator } from "../support/simulator";

const sim = useSimulator();

test("a second provider sees what the first plans, and alwaysRefresh shows a change by hand and little else", async () => {
  const program = (alwaysRefresh: boolean) => `
    const root = new proxmox.Provider("root", { username: "root@pam", alwaysRefresh: ${alwaysRefresh} });
    const pool = new proxmox.Pool("k8s");
    const iso = new proxmox.storage.File("own.iso", { node: "pve1", storage: "local", text: "x" });
    new proxmox.VirtualMachine("web", {
      pool: pool.name, started: false, cpu: { cores: 2 }, cdroms: { ide2: { file: iso.volumeId } },
      disks: { scsi0: { storage: "data", size: "1G", ssd: true }, scsi1: { storage: "data", size: "1G" } },
    }, { provider: root });`;
  const stack = await engineStack({
    connection: sim(),
    env: { PROXMOX_VE_PASSWORD: sim().password },
    program: program(false),
  });
  expect((await stack.preview()).warnings).toEqual([]);
  await stack.up();

  stack.setProgram(program(true));
  const writes = () =>
    sim().requests.filter(({ method, path }) => method !== "GET" && path !== "/access/ticket").length;
  const before = writes();
  await stack.up();
  expect(writes()).toBe(before);

  await sim().api.put("/nodes/pve1/qemu/100/config", { scsi0: "data:100/vm-100-disk-0.raw,size=1G,ssd=0" });
  const { steps, output } = await stack.preview({ args: ["--diff", "--suppress-outputs"] });
  expect(steps).toMatchObject([{ op: "update", name: "web", paths: ["disks.scsi0.ssd"] }]);
  expect(output).not.toContain("scsi1");
});

test("a taken name fails the preview, while --replace and a taint still replace under the same name", async () => {
  const own = `new proxmox.Pool("own", {}, { deleteBeforeReplace: true });`;
  const stranger = `new proxmox.Pool("prod");`;
  await sim().api.post("/pools", { poolid: "prod" });
  const stack = await engineStack({ connection: sim(), program: stranger });
  await expect(stack.preview()).rejects.toThrow("a create never adopts what it finds");
  await stack.pulumi(["preview", "--import-file", "import.json"]);
  const { resources } = JSON.parse(readFileSync(join(stack.folder, "import.json"), "utf8"));
  expect(resources).toMatchObject([{ name: "prod" }]);

  stack.setProgram(own);
  await stack.up();
  stack.setProgram(own + stranger);
  await expect(stack.preview()).rejects.toThrow("a create never adopts what it finds");

  stack.setProgram(own);
  const replaced = await stack.preview({ args: ["--replace", "**::own"] });
  expect(replaced.warnings).toEqual([expect.stringContaining('The replacement keeps the id "own"')]);
  const { urn } = stack.resources().find(({ id }) => id === "own");
  await stack.pulumi(["state", "taint", "--yes", urn]);
  expect((await stack.preview()).warnings).toEqual(replaced.warnings);
  await stack.up();
  await stack.expectEmptyPreview();
});

test("a name that another provider's update or replacement frees is not refused", async () => {
  const program = (vm: string, rest = "") => `
    const provider = new proxmox.Provider("other", {});
    const disks = { scsi0: { storage: "data", size: "1G", format: "qcow2" } };
    const web = new proxmox.VirtualMachine("web", { vmId: 200, started: false, disks, ${vm} }, { deleteBeforeReplace: true });
    ${rest}`;
  await sim().api.post("/pools", { poolid: "prod" });
  const stack = await engineStack({
    connection: sim(),
    env: { PROXMOX_VE_USERNAME: "root@pam", PROXMOX_VE_PASSWORD: sim().password },
    program: program(`pool: "prod"`),
  });
  await stack.up();

  const member = `new proxmox.PoolMember("m", { pool: "prod", vmId: web.vmId }, { provider });`;
  stack.setProgram(program("", member));
  expect((await stack.preview()).warnings).toContainEqual(expect.stringContaining("already exists"));

  await sim().api.post("/nodes/pve1/qemu/200/snapshot", { snapname: "clean" });
  const snapshot = `new proxmox.Snapshot("clean", { vmId: web.vmId }, { provider });`;
  stack.setProgram(program(`pool: "prod"`, snapshot));
  await expect(stack.preview()).rejects.toThrow("a create never adopts what it finds");
  const replaced = await stack.preview({ args: ["--replace", "**::web"] });
  expect(replaced.warnings).toContainEqual(expect.stringContaining("already exists"));
});
