import { cpSync, existsSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { type Runtime, runtimeSetting } from "../../../provider/cli/init/runtime";
import { LAUNCHER_FOLDER, launcherFiles } from "../../../provider/cli/init/launcher";
import { bundle } from "../../build/bundle";
import { inRoot } from "../../paths";
import { linkPackages } from "../../project/node";
import { type Connection, connectionVariables, Project } from "../../project/project";
import { writeIfChanged } from "../../support/files";
import { ensureEngine } from "../../toolchain/engine";

const PROGRAMS = "node_modules/.bin";

/** Makes the folder the project that `init` writes for the runtime. */
export function writeProject(folder: string, program: string, runtime: Runtime = "sucrase"): void {
  const settings = {
    name: "bench",
    runtime: runtimeSetting(runtime, false),
    main: "index.ts",
    plugins: { providers: [{ name: "proxmox", path: LAUNCHER_FOLDER }] },
  };
  writeFileSync(join(folder, "Pulumi.yaml"), JSON.stringify(settings));
  writeFileSync(join(folder, "package.json"), "{}");
  cpSync(inRoot("examples/clone/tsconfig.json"), join(folder, "tsconfig.json"));
  writeFileSync(join(folder, "index.ts"), program);
  for (const { path, content } of launcherFiles(folder, { withBun: runtime === "bun" }))
    writeIfChanged(path, content, 0o755);
}

/** Pulumi's own host searches node_modules for plugins, and would follow a link through the whole checkout. */
function installPackage(folder: string): void {
  linkPackages(folder);
  const installed = join(folder, "node_modules/pulumi-proxmox");
  rmSync(installed);
  for (const path of ["package.json", "dist/sdk", "dist/quick-start.cjs"])
    cpSync(inRoot(path), join(installed, path), { recursive: true });
  symlinkSync(inRoot("node_modules/tsx"), join(folder, "node_modules/tsx"));
}

/** A stack of the program. Without a connection, its provider is the one that does nothing. */
export async function withStack<T>(
  program: string,
  connection: Connection | undefined,
  work: (project: Project) => Promise<T>,
): Promise<T> {
  const project = new Project(await ensureEngine(), connection && connectionVariables(connection));
  try {
    installPackage(project.folder);
    if (!connection) await installIdleProvider(join(project.folder, PROGRAMS));
    writeProject(project.folder, program);
    await project.createStack();
    return await work(project);
  } finally {
    project.dispose();
  }
}

/** The `bin` of the other checkout that `make bench BASELINE=...` names. */
export function findBaseline(): string | undefined {
  const { BASELINE } = process.env;
  if (!BASELINE) return undefined;
  const programs = resolve(BASELINE, "bin");
  if (existsSync(join(programs, "pulumi-resource-proxmox"))) return programs;
  throw new Error(`BASELINE must be a checkout in which "make build" has run, and ${programs} has no plugin.`);
}

/** Makes the project start the plugin in another folder. */
export function usePlugin({ folder }: Project, programs: string): void {
  rmSync(join(folder, PROGRAMS));
  symlinkSync(programs, join(folder, PROGRAMS));
}

async function installIdleProvider(linkToBin: string): Promise<void> {
  const { code } = await bundle("tools/bench/support/idle-provider.ts", { minify: true });
  rmSync(linkToBin);
  writeIfChanged(join(linkToBin, "pulumi-resource-proxmox"), `#!/usr/bin/env node\n${code}`, 0o755);
}
