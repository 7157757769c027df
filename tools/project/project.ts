import type { ChildProcess } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { listFiles, readText } from "../support/files";
import { type Finished, killTree, run, type RunOptions } from "../support/process";
import { isolatedEnvironment } from "../toolchain/environment";
import { type Events, readEvents } from "./events";

export type Result = Finished & Events;

export interface CommandOptions extends Omit<RunOptions, "cwd"> {
  /** More arguments for the CLI. */
  args?: string[];
}

export interface StoredResource {
  urn: string;
  type: string;
  id?: string;
  inputs?: Record<string, unknown>;
  outputs?: Record<string, unknown>;
  initErrors?: string[];
}

export interface ExportedStack {
  version: number;
  deployment: { resources?: StoredResource[]; pending_operations?: unknown[] };
}

/** How to reach PVE, as `pulumi-proxmox simulate --json` prints it. */
export interface Connection {
  endpoint: string;
  apiToken: string;
  fingerprint: string;
}

export function connectionVariables({ endpoint, apiToken, fingerprint }: Connection): NodeJS.ProcessEnv {
  return { PROXMOX_VE_ENDPOINT: endpoint, PROXMOX_VE_API_TOKEN: apiToken, PROXMOX_VE_FINGERPRINTS: fingerprint };
}

export const stackName = "dev";

/** The real Pulumi CLI, in a temporary folder with a file backend of its own. */
export class Project {
  readonly folder: string;
  /** Changes apply to later commands. */
  readonly env: NodeJS.ProcessEnv;
  private readonly scratch = realpathSync(mkdtempSync(join(tmpdir(), "pulumi-proxmox-")));
  private readonly children = new Set<ChildProcess>();
  private operations = 0;

  constructor(engine: string, env: NodeJS.ProcessEnv = {}) {
    this.folder = join(this.scratch, "project");
    mkdirSync(this.folder);
    this.env = { ...isolatedEnvironment(engine, this.scratch), ...env };
  }

  /** Runs any program in the project's folder and environment. */
  run(command: string, args: string[], options: CommandOptions = {}): Promise<Finished> {
    return run(command, [...args, ...(options.args ?? [])], {
      ...options,
      cwd: this.folder,
      env: { ...this.env, ...options.env },
      onStart: (child) => {
        this.children.add(child);
        options.onStart?.(child);
      },
    });
  }

  pulumi(args: string[], options?: CommandOptions): Promise<Finished> {
    return this.run("pulumi", ["--non-interactive", ...args], options);
  }

  async createStack(): Promise<void> {
    await this.pulumi(["stack", "init", stackName]);
  }

  async setConfig(plain: Record<string, string>, secret: Record<string, string> = {}): Promise<void> {
    const flags = (flag: string, values: object): string[] =>
      Object.entries(values).flatMap(([key, value]) => [flag, `${key}=${value}`]);
    await this.pulumi(["config", "set-all", ...flags("--plaintext", plain), ...flags("--secret", secret)]);
  }

  preview(options?: CommandOptions): Promise<Result> {
    return this.operate(["preview"], options);
  }

  up(options?: CommandOptions): Promise<Result> {
    return this.operate(["up", "--yes", "--skip-preview"], options);
  }

  refresh(options?: CommandOptions): Promise<Result> {
    return this.operate(["refresh", "--yes", "--skip-preview"], options);
  }

  destroy(options?: CommandOptions): Promise<Result> {
    return this.operate(["destroy", "--yes", "--skip-preview"], options);
  }

  /** Imports the resources unprotected, in one call, and resolves with the code that Pulumi wrote for them. */
  async import(
    resources: { type: string; name: string; id: string }[],
    options?: CommandOptions,
  ): Promise<Result & { code: string }> {
    const [list, code] = [join(this.scratch, "import.json"), join(this.scratch, "imported.txt")];
    writeFileSync(list, JSON.stringify({ resources }));
    rmSync(code, { force: true });
    const args = ["import", "--yes", "--skip-preview", "--protect=false", "--file", list, "--out", code];
    const result = await this.operate(args, options);
    return { ...result, code: readText(code) ?? "" };
  }

  /** The stack's outputs, secrets in clear. */
  async outputs(): Promise<Record<string, unknown>> {
    const { stdout } = await this.pulumi(["stack", "output", "--json", "--show-secrets"]);
    return JSON.parse(stdout) as Record<string, unknown>;
  }

  async exportStack({ showSecrets = false } = {}): Promise<ExportedStack> {
    const { stdout } = await this.pulumi(["stack", "export", ...(showSecrets ? ["--show-secrets"] : [])]);
    return JSON.parse(stdout) as ExportedStack;
  }

  async importStack(stack: ExportedStack): Promise<void> {
    const path = join(this.scratch, "stack.json");
    writeFileSync(path, JSON.stringify(stack));
    await this.pulumi(["stack", "import", "--file", path]);
  }

  /** The state file's text, at the cost of no CLI call. Secrets in it are encrypted. */
  stateText(): string {
    const stacks = join(this.scratch, ".pulumi/stacks");
    const name = listFiles(stacks).find((path) => path.endsWith(`${stackName}.json`));
    return readFileSync(join(stacks, name ?? `${stackName}.json`), "utf8");
  }

  /** The stored resources, the stack itself first, at the cost of no CLI call. */
  resources(): StoredResource[] {
    const state = JSON.parse(this.stateText()) as { checkpoint: { latest?: ExportedStack["deployment"] } };
    return state.checkpoint.latest?.resources ?? [];
  }

  /** Kills whatever still runs, and deletes the project with its state. */
  dispose(): void {
    this.children.forEach(killTree);
    rmSync(this.scratch, { recursive: true, force: true, maxRetries: 3 });
  }

  private async operate(args: string[], options?: CommandOptions): Promise<Result> {
    const log = join(this.scratch, `events-${++this.operations}.jsonl`);
    const finished = await this.pulumi([...args, "--event-log", log], options);
    return { ...finished, ...readEvents(log) };
  }
}
