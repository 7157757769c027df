import type { ChildProcess } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { LoggedRequest } from "../../simulator";
import { descendantsOf, signalProcess } from "../../tools/support/process";
import { BY_HAND } from "./raw-api";
import type { Run } from "./run";
import type { TestSimulator } from "./simulator";
import type { Stack } from "./stack";

export interface Interruption {
  how: "ctrl-c" | "kill";
  /** The provider's first request that fits. PVE still acts on it. */
  at: RegExp | ((request: LoggedRequest) => boolean);
}

/** Above the highest id that Linux and macOS give, so that the killed process counts as dead. */
const NO_SUCH_PROCESS = 2 ** 22 + 1;

/** Runs a command that is interrupted, and lets PVE finish what it began. Tells whether the moment came. */
export async function interrupt(stack: Stack, { how, at }: Interruption, command: () => Promise<unknown>) {
  const { faults, cluster } = stack.simulator;
  const { pid } = process;
  let running: Run | undefined;
  let struck = false;
  const match = (request: LoggedRequest) => {
    if (!running || struck || request.userAgent === BY_HAND) return false;
    struck = typeof at === "function" ? at(request) : at.test(`${request.method} ${request.path}`);
    if (struck) running[how === "kill" ? "kill" : "cancel"]();
    return false;
  };
  faults.inject({ kind: "500", match });
  stack.onStart = (run) => (running = run);
  if (how === "kill") Object.defineProperty(process, "pid", { value: NO_SUCH_PROCESS });
  try {
    await command();
  } catch (error) {
    if (!struck) throw error;
  } finally {
    Object.defineProperty(process, "pid", { value: pid });
    stack.onStart = running = undefined;
  }
  await cluster.tasks.idle();
  return struck;
}

/** The home folder of the machine that runs Pulumi, where a killed run leaves its traces. */
export class Machine {
  readonly folder = mkdtempSync(join(tmpdir(), "pulumi-proxmox-machine-"));
  private readonly before = { PULUMI_HOME: process.env.PULUMI_HOME };
  private homes = 0;

  constructor() {
    this.swap();
  }

  /** From now on the commands run elsewhere, as on a fresh CI runner. */
  swap() {
    process.env.PULUMI_HOME = join(this.folder, `home-${++this.homes}`);
  }

  dispose() {
    if (this.before.PULUMI_HOME === undefined) delete process.env.PULUMI_HOME;
    else Object.assign(process.env, this.before);
    rmSync(this.folder, { recursive: true, force: true });
  }
}

/** Options for a command of the real CLI that is killed, with its plugin, when PVE gets the first request that fits. */
export function killedAt({ faults }: TestSimulator, at: (request: LoggedRequest) => boolean) {
  let cli: ChildProcess | undefined;
  const match = (request: LoggedRequest) => {
    if (!cli || !at(request)) return false;
    for (const { pid } of [cli, ...descendantsOf(cli.pid)]) signalProcess(pid, "SIGKILL");
    cli = undefined;
    return false;
  };
  faults.inject({ kind: "500", match });
  return { mayFail: true, onStart: (child: ChildProcess) => void (cli = child) };
}
