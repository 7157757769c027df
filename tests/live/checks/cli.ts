import assert from "node:assert/strict";
import { linkPackages, writeTranspiledProgram, writeTranspiledProject } from "../../../tools/project/node";
import { Project } from "../../../tools/project/project";
import { ensureEngine } from "../../../tools/toolchain/engine";
import { toTypeScript } from "../../support/program";
import { type Check, expectFields } from "../bench";

async function expectEmptyPreview(project: Project, args: string[] = []) {
  const { steps, output } = await project.preview({ args: ["--diff", ...args] });
  assert(steps.length === 0, `The preview is not empty:\n${output}`);
}

/** The other checks call the provider in this process. This one goes through Pulumi, the SDK and the built plugin. */
export const cliCheck: Check = {
  name: "Pulumi CLI: up, refresh, import, destroy",
  async run(bench) {
    const template = await bench.makeTemplate(bench.storageFor("images"));
    const vmId = bench.nextId();
    const engine = await ensureEngine();
    const variables = Object.entries(bench.world.env).filter(([name]) => name.startsWith("PROXMOX_VE_"));
    const [owner, adopter] = [1, 2].map(() => new Project(engine, Object.fromEntries(variables)));
    try {
      for (const project of [owner, adopter]) {
        writeTranspiledProject(project.folder, "acceptance");
        writeTranspiledProgram(project.folder, "");
        linkPackages(project.folder);
        await project.createStack();
      }
      bench.step("up");
      const program = { copy: bench.vm(vmId, { clone: { vmId: template }, cpu: { cores: 2 } }) };
      writeTranspiledProgram(owner.folder, toTypeScript(program));
      await owner.up();
      expectFields(await bench.config(vmId), { cores: 2, vga: "serial0", net0: /firewall=1/ });
      await expectEmptyPreview(owner, ["--refresh"]);

      bench.step("up --refresh");
      await bench.edit(vmId, { cores: 1, tablet: 0 });
      await owner.up({ args: ["--refresh"] });
      expectFields(await bench.config(vmId), { cores: 2, tablet: 0 });

      bench.step("import");
      const { code } = await adopter.import([{ type: "proxmox:index:VirtualMachine", name: "copy", id: `${vmId}` }]);
      writeTranspiledProgram(adopter.folder, code);
      await expectEmptyPreview(adopter);

      bench.step("destroy");
      await owner.destroy();
    } finally {
      owner.dispose();
      adopter.dispose();
    }
  },
};
