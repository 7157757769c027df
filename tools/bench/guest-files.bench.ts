// Copies files into a VM through its agent. The plugin's memory should not grow with their size.
import { randomBytes } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { startSimulator } from "../../simulator";
import { guestOs } from "../../simulator/qemu";
import { linkPackages, writeTranspiledProgram, writeTranspiledProject } from "../project/node";
import { connectionVariables, Project } from "../project/project";
import { script } from "../support/script";
import { ensureEngine } from "../toolchain/engine";
import { heading, judge, numbersFrom } from "./support/report";
import { pluginUsage } from "./support/usage";

const LIMIT_MB = 200;

const PROGRAM = `
const { vmId } = new proxmox.VirtualMachine("vm", {
  vmId: 100,
  agent: { enabled: true },
  disks: { scsi0: { storage: "data", size: "1G" } },
});
new proxmox.guest.File("blob", { vmId, path: "/opt/blob", source: new pulumi.asset.FileAsset("blob") });`;

script(async () => {
  const simulator = await startSimulator();
  const project = new Project(await ensureEngine(), connectionVariables(simulator));
  const { folder } = project;
  heading("The plugin's peak memory while it copies a file into a VM");
  try {
    writeTranspiledProject(folder, "bench");
    writeTranspiledProgram(folder, PROGRAM);
    linkPackages(folder);
    await project.createStack();
    for (const megabytes of numbersFrom("MEGABYTES", [20, 64])) {
      const content = randomBytes(megabytes * 1e6);
      writeFileSync(join(folder, "blob"), content);
      const { peakMegabytes } = await pluginUsage(folder, (env) => project.up({ env }));
      if (!guestOs(simulator.cluster, 100).disk.files.get("/opt/blob")?.content.equals(content))
        throw new Error("The file did not arrive intact.");
      judge(`\`guest.File\` of ${megabytes} MB`, peakMegabytes, "at most", LIMIT_MB, " MB");
    }
  } finally {
    project.dispose();
    await simulator.stop();
  }
});
