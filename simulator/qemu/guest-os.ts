import { randomUUID } from "node:crypto";
import { type Cluster, defineState, failure, guestCloned, guestDestroyed } from "../core";
import type { Config, Guest } from "../guests/guest";
import { findGuest, setRunning } from "../guests/store";
import { SystemDisk } from "../inside/disk";
import { ruleFor } from "../inside/rules";

export interface GuestInterface {
  name: string;
  mac: string;
  /** With their prefix length: `192.0.2.5/24`. */
  addresses: string[];
}

export interface ExecResult {
  exitcode: number;
  stdout?: string;
  stderr?: string;
  /** How long the command runs. */
  ms?: number;
}

/** A script that the provider asked a guest to run. */
export interface Script {
  script: string;
  stdin: string;
  interpreter: string[];
  environment: Record<string, string>;
}

export interface ScriptRun extends Script {
  result: ExecResult;
  startedAt: number;
  /** Which of the guest's boots it began in. */
  boot: number;
}

/** What a system makes up at a boot when it lacks them. */
export const IDENTITY_FILES = ["/etc/machine-id", "/etc/ssh/ssh_host_ed25519_key.pub"];

/** How the system inside a VM behaves. Times count from the start of the VM. */
export interface Behaviour {
  agentInstalled: boolean;
  /** When the agent first answers. */
  bootMs: number;
  /** When the NICs get addresses beyond the link-local ones. */
  addressMs: number;
  /** What the agent reports. `usual` is what it would report by default. */
  interfaces: (now: { usual: GuestInterface[]; uptimeMs: number; boots: number }) => GuestInterface[];
  ignoresShutdown: boolean;
  /** The power button does nothing until the system has booted. */
  deafWhileBooting: boolean;
  shutdownMs: number;
  refusesUnplug: boolean;
  /** Undefined means that there is no such program. */
  exec: (command: string[], input: string | undefined, os: GuestOs) => ExecResult | undefined;
  /** Undefined leaves the script to the rules of `scriptCommands`. */
  run: (script: Script, os: GuestOs) => ExecResult | undefined;
  /** The agent's commands that its settings forbid, such as "guest-exec". */
  blockedCommands: string[];
  /** When it switches itself off, as an installer does. */
  powerOffMs?: number;
}

const systems = defineState((cluster) => {
  const bootMs = cluster.duration("guest-boot", 1000);
  const defaults: Behaviour = {
    agentInstalled: true,
    bootMs,
    addressMs: bootMs,
    interfaces: ({ usual }) => usual,
    ignoresShutdown: false,
    deafWhileBooting: false,
    shutdownMs: cluster.duration("guest-shutdown", 500),
    refusesUnplug: false,
    exec: (command, _, os) => os.followRules(command.join(" ")),
    run: () => undefined,
    blockedCommands: [],
  };
  return { defaults, byVmid: new Map<number, GuestOs>() };
});

/** Scripts and observes the system inside one guest, which need not exist yet. A clone behaves as its source does. */
export class GuestOs {
  /** Starts and resets. A live migration is none. */
  boots = 0;
  /** Times that it lost power without shutting down. */
  hardStops = 0;
  /** The commands that the agent was asked to run, oldest first. */
  readonly executions: { command: string[]; startedAt: number; result: ExecResult }[] = [];
  /** The processes whose end the agent has not told yet, by their id. */
  readonly processes = new Map<number, { startedAt: number; result: ExecResult }>();
  /** The scripts that it has begun, oldest first, and by their id those that have not been cleared away. */
  readonly scripts: ScriptRun[] = [];
  readonly jobs = new Map<string, ScriptRun>();
  readonly disk: SystemDisk;
  /** The config on its cloud-init drive when it last booted. */
  cloudInit?: Config;
  bootedAt = 0;
  own: Partial<Behaviour> = {};
  private fromDisk: Partial<Behaviour> = {};
  private readonly bootTimes: number[] = [];

  constructor(
    private readonly cluster: Cluster,
    readonly vmid: number,
  ) {
    this.disk = new SystemDisk(cluster, vmid);
  }

  get isWindows(): boolean {
    return this.guest().config.ostype?.startsWith("w") ?? false;
  }

  get behaviour(): Behaviour {
    return { ...systems(this.cluster).defaults, ...this.fromDisk, ...this.own };
  }

  get uptimeMs(): number {
    return this.cluster.clock.now() - this.bootedAt;
  }

  script(behaviour: Partial<Behaviour>): this {
    Object.assign(this.own, behaviour);
    return this;
  }

  /** Like `script`, from the next boot on, for whichever guest boots this disk or a copy of it. */
  scriptDisk(behaviour: Partial<Behaviour>): this {
    this.disk.setPart("behaviour", { ...this.disk.part<object>("behaviour"), ...behaviour });
    return this;
  }

  run(script: Script): ScriptRun {
    const result = this.behaviour.run(script, this) ?? this.followRules(script.script);
    const run = { ...script, result, startedAt: this.cluster.clock.now(), boot: this.boots };
    this.scripts.push(run);
    return run;
  }

  followRules(command: string): ExecResult {
    const { exitCode = 0, stdout, stderr, seconds = 0, files = {} } = ruleFor(this.cluster, command) ?? {};
    for (const [path, text] of Object.entries(files)) this.disk.write(path, text);
    return { exitcode: exitCode, stdout, stderr, ms: seconds * 1000 };
  }

  /** Whether a script has had that much time before now, or before the next boot. */
  hasRunFor({ startedAt, boot }: ScriptRun, ms: number): boolean {
    return (this.bootTimes[boot] ?? this.cluster.clock.now()) >= startedAt + ms;
  }

  boot(cloudInit: Config | undefined): void {
    this.boots += 1;
    this.bootedAt = this.cluster.clock.now();
    this.bootTimes.push(this.bootedAt);
    this.cloudInit = cloudInit;
    this.processes.clear();
    this.fromDisk = this.disk.part("behaviour") ?? {};
    for (const path of IDENTITY_FILES) if (!this.disk.files.has(path)) this.disk.write(path, `${randomUUID()}\n`);
    const { powerOffMs } = this.behaviour;
    const { process } = this.guest();
    if (powerOffMs !== undefined)
      this.cluster.later(powerOffMs, () => findGuest(this.cluster, this.vmid)?.process === process && this.powerOff());
  }

  /** The guest turns itself off. Pending changes stay pending. */
  powerOff(): void {
    setRunning(this.cluster, this.guest(), false);
  }

  private guest(): Guest {
    const guest = findGuest(this.cluster, this.vmid);
    if (!guest) throw failure(`no such VM ('${this.vmid}')`);
    return guest;
  }
}

export function guestOs(cluster: Cluster, vmid: number): GuestOs {
  const { byVmid } = systems(cluster);
  const os = byVmid.get(vmid) ?? new GuestOs(cluster, vmid);
  byVmid.set(vmid, os);
  return os;
}

/** Changes how every VM behaves, unless it has a script of its own. */
export function scriptAllGuests(cluster: Cluster, behaviour: Partial<Behaviour>): void {
  Object.assign(systems(cluster).defaults, behaviour);
}

guestCloned.on((cluster, { source, target }) => {
  const clone = guestOs(cluster, target);
  clone.own = { ...guestOs(cluster, source).own, ...clone.own };
});
guestDestroyed.on((cluster, { vmid }) => void systems(cluster).byVmid.delete(vmid));
