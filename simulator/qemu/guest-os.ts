import { type Cluster, defineState, failure, guestCloned, guestDestroyed } from "../core";
import type { Config, Guest } from "../guests/guest";
import { findGuest, setRunning } from "../guests/store";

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
  exec: (command: string[], input?: string) => ExecResult | undefined;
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
    exec: () => ({ exitcode: 0 }),
  };
  return { defaults, byVmid: new Map<number, GuestOs>() };
});

/** Scripts and observes the system inside one VM, which need not exist yet. A clone behaves as its source does. */
export class GuestOs {
  /** Starts and resets. A live migration is none. */
  boots = 0;
  /** Times that it lost power without shutting down. */
  hardStops = 0;
  /** The commands that the agent was asked to run, oldest first. */
  readonly executions: { command: string[]; startedAt: number; result: ExecResult }[] = [];
  readonly files = new Map<string, string>();
  /** The config on its cloud-init drive when it last booted. */
  cloudInit?: Config;
  bootedAt = 0;
  own: Partial<Behaviour> = {};

  constructor(
    private readonly cluster: Cluster,
    private readonly vmid: number,
  ) {}

  get behaviour(): Behaviour {
    return { ...systems(this.cluster).defaults, ...this.own };
  }

  get uptimeMs(): number {
    return this.cluster.clock.now() - this.bootedAt;
  }

  script(behaviour: Partial<Behaviour>): this {
    Object.assign(this.own, behaviour);
    return this;
  }

  boot(cloudInit: Config | undefined): void {
    this.boots += 1;
    this.bootedAt = this.cluster.clock.now();
    this.cloudInit = cloudInit;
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
