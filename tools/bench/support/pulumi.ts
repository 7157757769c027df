import { rmSync } from "node:fs";
import { join } from "node:path";
import { bundle } from "../../build/bundle";
import { linkPackages, writeTranspiledProgram, writeTranspiledProject } from "../../project/node";
import { type Connection, connectionVariables, Project } from "../../project/project";
import { writeIfChanged } from "../../support/files";
import { ensureEngine } from "../../toolchain/engine";
import { pulumiProgram, type Workload } from "./workload";

/** A stack of the workload's VMs. Without a connection, its provider is the one that does nothing. */
export async function withStack<T>(
  workload: Workload,
  connection: Connection | undefined,
  work: (project: Project) => Promise<T>,
): Promise<T> {
  const project = new Project(await ensureEngine(), connection && connectionVariables(connection));
  try {
    writeTranspiledProject(project.folder, "bench");
    writeTranspiledProgram(project.folder, pulumiProgram(workload));
    linkPackages(project.folder);
    if (!connection) await installIdleProvider(join(project.folder, "node_modules/.bin"));
    await project.createStack();
    return await work(project);
  } finally {
    project.dispose();
  }
}

async function installIdleProvider(linkToBin: string): Promise<void> {
  const { code } = await bundle("tools/bench/support/idle-provider.ts", { minify: true });
  rmSync(linkToBin);
  writeIfChanged(join(linkToBin, "pulumi-resource-proxmox"), `#!/usr/bin/env node\n${code}`, 0o755);
}
