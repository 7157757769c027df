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
