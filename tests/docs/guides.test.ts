import { cpSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { firstProgram } from "../../provider/cli/init/program";
import { inRoot } from "../../tools/paths";
import { linkPackages, writeTranspiledProject } from "../../tools/project/node";
import { emptyProject, ensureBuilt } from "../support/engine";
import { fencesOf } from "./pages";

const [{ code: program }] = fencesOf("docs/getting-started.md", /^ts$/);

test("the first program of the manual is the one that init writes", () => {
  expect(program).toBe(firstProgram({ vmid: 9000, name: "ubuntu-2404" }));
});

test("the script for testing a program takes that one through the simulator, with the sample checks", async () => {
  await ensureBuilt();
  const project = await emptyProject();
  writeTranspiledProject(project.folder, "lab");
  project.setProgram(program);
  linkPackages(project.folder);
  cpSync(inRoot("examples/guests"), join(project.folder, "templates"), { recursive: true });
  const [script] = fencesOf("docs/testing.md", /^bash$/);
  const checks = fencesOf("docs/testing.md", /^sh$/).at(-1);
  writeFileSync(
    join(project.folder, "simulate.sh"),
    script.code.replace("# Your own checks go here.", () => checks.code),
  );

  const { output } = await project.run("bash", ["simulate.sh"]);
  expect(output).toMatch(/2 created[^]*2 unchanged[^]*"name":"first"[^]*2 deleted/);
  expect(output).not.toMatch(/error|warning/i);
});

test("the sample unit test passes for a right program, and gives the provider's message for a wrong one", async () => {
  await ensureBuilt();
  const project = await emptyProject();
  writeTranspiledProject(project.folder, "lab");
  linkPackages(project.folder);
  writeFileSync(join(project.folder, "web.test.ts"), fencesOf("docs/testing.md", /^ts$/)[0].code);
  const runWith = (slot: string) => {
    writeFileSync(
      join(project.folder, "index.ts"),
      `import * as proxmox from "pulumi-proxmox";
      const pool = new proxmox.Pool("prod");
      export const web = new proxmox.VirtualMachine("web", { pool: pool.name, disks: { ${slot}: { storage: "data", size: "8G" } } });`,
    );
    return project.run(inRoot("node_modules/.bin/tsx"), ["--test", "web.test.ts"], { mayFail: true });
  };
  expect(await runWith("scsi0")).toMatchObject({ exitCode: 0, output: expect.stringContaining("pass 1") });
  expect(await runWith("scsi_0")).toMatchObject({
    exitCode: 1,
    output: expect.stringContaining("disks.scsi_0 is not a valid key"),
  });
});
