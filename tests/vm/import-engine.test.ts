import { existsSync, readdirSync } from "node:fs";
import { inRoot } from "../../tools/paths";
import { engineStack } from "../support/engine";
import { useSimulator } from "../support/simulator";
import { expectCompiles } from "../support/type-check";
import { configOf, makeTemplate } from "../support/vms";

const type = "proxmox:index:VirtualMachine";
const writesTo = (sim) => sim.providerRequests().filter(({ method }) => method !== "GET");

describe("a hand-made VM", () => {
  const sim = useSimulator();

  test("is imported by its id with its ISO as a CD-ROM, and another spelling of the id gets the right one", async () => {
    const [{ volid }] = await sim().api.get("/nodes/pve1/storage/local/content", { content: "iso" });
    await sim().api.post("/nodes/pve1/qemu", { vmid: 100, name: "web", scsi0: "data:8", ide2: `${volid},media=cdrom` });
    const stack = await engineStack({ connection: sim() });
    const refused = await stack.pulumi(["import", "--yes", type, "web", "pve1/100"], { mayFail: true });
    expect(refused.output).toContain("Use the id 100.");

    const { code } = await stack.import([{ type, name: "web", id: "100" }]);
    expect(code).toMatch(/cdroms: \{\s+ide2: \{\s+file: "local:iso/);
    expect(code).not.toMatch(/__|digest|uuid|macAddress/);
    stack.setProgram(code);
    await stack.expectEmptyPreview({ refresh: true });
    expect(writesTo(sim())).toEqual([]);
  });

  test("is adopted by the import option, though its declaration names a source", async () => {
    await makeTemplate(sim());
    await sim().api.post("/nodes/pve1/qemu/9000/clone", { newid: 100, name: "web", full: 1 });
    const config = configOf(sim());
    const web = (options) =>
      `new proxmox.VirtualMachine("web", { clone: { name: "ubuntu" }, cpu: { cores: 2 } }, ${options});`;
    const stack = await engineStack({ connection: sim(), program: web('{ import: "100" }') });
    expect((await stack.up()).steps.map(({ op }) => op)).not.toContain("replace");
    stack.setProgram(web("{}"));
    await stack.expectEmptyPreview({ refresh: true });
    expect([configOf(sim()), writesTo(sim())]).toEqual([config, []]);
  });
});

const guestsDir = inRoot("../shared/real-configs");

(existsSync(guestsDir) ? describe : describe.skip)("published VM configs (skipped without ../shared)", () => {
  const sim = useSimulator({ guestsDir });

  test("import as TypeScript that compiles and previews empty, with no write", async () => {
    const ids = readdirSync(guestsDir).flatMap((file) => /^(\d+)\.qemu\.conf$/.exec(file)?.[1] ?? []);
    const stack = await engineStack({ connection: sim() });
    const { code, warnings } = await stack.import(ids.map((id) => ({ type, name: `vm${id}`, id })));
    expect(warnings).toEqual([]);
    expect(code.match(/new proxmox.VirtualMachine/g)).toHaveLength(ids.length);
    await expectCompiles(stack, code);
    stack.setProgram(code);
    await stack.expectEmptyPreview();
    await stack.expectEmptyPreview({ refresh: true });
    expect(writesTo(sim())).toEqual([]);
  });
});
