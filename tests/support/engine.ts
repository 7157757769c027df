/**
 * Runs the real Pulumi CLI on a temporary project. Everything is asynchronous, so a simulator in this process keeps
 * serving.
 *
 *   const stack = await engineStack({ connection: simulator, program: `new proxmox.Pool("k8s");` });
 *   expect((await stack.up()).steps).toEqual([{ op: "create", type: "proxmox:index:Pool", name: "k8s", paths: [] }]);
 *   await stack.expectEmptyPreview({ refresh: true });
 *   stack.setProgram(`new proxmox.Pool("k8s", { comment: "new" });`);
 *   const { exitCode, errors } = await stack.up({ mayFail: true });
 *
 * - The first call installs the engine and rebuilds the plugin and the SDK, if they are missing or out of date.
 * - `program` is TypeScript, transpiled but not type-checked, with `pulumi` and `proxmox` imported. `example` names a
 *   folder of examples/ instead, which runs through Pulumi's own ts-node and costs a second more per call.
 * - `connection` is `{ endpoint, apiToken, fingerprint }`, and reaches the provider as PROXMOX_VE_* variables.
 * - `up`, `preview`, `refresh`, `destroy` and `import` are one CLI call each, and reject with the CLI's output unless
 *   `mayFail` is set. They resolve to `{ output, exitCode, steps, changes, warnings, errors }`; `import` adds `code`.
 *   Their options take more `args`, an `env`, and `onStart(child)` for a test that interrupts the CLI.
 * - `resources()`, `stateText()` and `plainOutputs()` read the state file and cost no CLI call. The other methods are
 *   in tools/project/project.ts.
 * - After the file's last test, whatever still runs is killed and the projects are deleted.
 * - ENGINE_VERBOSE=1 shows the CLI's output as it comes.
 */
import { inRoot } from "../../tools/paths";
import { copyProject, linkPackages, writeTranspiledProgram, writeTranspiledProject } from "../../tools/project/node";
import { type CommandOptions, type Connection, connectionVariables, Project } from "../../tools/project/project";
import { run } from "../../tools/support/process";
import { ensureEngine } from "../../tools/toolchain/engine";

export class EngineStack extends Project {
  setProgram(program: string) {
    writeTranspiledProgram(this.folder, program);
  }

  /** The stack's outputs, with secrets still encrypted. */
  plainOutputs() {
    return this.resources().find(({ type }) => type === "pulumi:pulumi:Stack")?.outputs ?? {};
  }

  /** One CLI call. With `refresh` the preview reads PVE first, and stores nothing. */
  async expectEmptyPreview({ refresh = false } = {}) {
    const { changes, steps, errors, output } = await this.preview({
      args: ["--diff", ...(refresh ? ["--refresh"] : [])],
    });
    if (steps.length + Object.keys(changes).length > 0) throw new Error(`The preview is not empty:\n${output}`);
    // The engine reports a plugin that does not end properly as an error, and still exits with 0.
    expect(errors).toEqual([]);
  }

  override run(command: string, args: string[], options: CommandOptions = {}) {
    const onOutput = process.env.ENGINE_VERBOSE ? (text: string) => process.stderr.write(text) : undefined;
    return super.run(command, args, { onOutput, ...options });
  }
}

interface Options {
  program?: string;
  example?: string;
  connection?: Connection;
  env?: NodeJS.ProcessEnv;
  /** The project's name, which is part of every URN. */
  name?: string;
  /** Stack configuration, such as `{ "proxmox:concurrency": "2" }`. Costs a CLI call. */
  config?: Record<string, string>;
  secretConfig?: Record<string, string>;
}

const open: Project[] = [];
afterAll(() => open.splice(0).forEach((project) => project.dispose()));

let built: Promise<unknown> | undefined;

export function ensureBuilt() {
  const build = [inRoot("tools/run.mjs"), inRoot("tools/build/main.ts"), "--follow-schema"];
  return (built ??= run(process.execPath, build));
}

/** An empty folder and an engine, for a test that lays out the project itself. */
export async function emptyProject({ connection, env }: Options = {}, engine?: string) {
  const variables = {
    PULUMI_NODEJS_TRANSPILE_ONLY: "true",
    ...(connection && connectionVariables(connection)),
    ...env,
  };
  const project = new EngineStack(engine ?? (await ensureEngine()), variables);
  open.push(project);
  return project;
}

export async function engineStack(options: Options) {
  const stack = await emptyProject(options);
  await ensureBuilt();
  if (options.example) {
    copyProject(inRoot("examples", options.example), stack.folder);
  } else {
    writeTranspiledProject(stack.folder, options.name ?? "test");
    stack.setProgram(options.program ?? "");
  }
  linkPackages(stack.folder);
  await stack.createStack();
  if (options.config || options.secretConfig) await stack.setConfig(options.config ?? {}, options.secretConfig);
  return stack;
}
