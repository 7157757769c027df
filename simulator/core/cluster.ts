import type { Certificate, KeyPair } from "./certificate";
import { type Clock, wallClock } from "./clock";
import { ApiError, failure } from "./errors";
import { Locks } from "./locks";
import type { Major } from "./params";
import type { Profile } from "./profile";
import { Tasks } from "./tasks";

export interface ClusterOptions {
  /** How many nodes, named `pve1` and up. One by default. */
  nodes?: number;
  pve?: Major;
  /** A folder of `VMID.qemu.conf` and `VMID.lxc.conf` files to load. */
  guestsDir?: string;
  clock?: Clock;
  profile?: Profile;
}

export interface Node {
  readonly name: string;
  /** Counts from 1. */
  readonly id: number;
  readonly address: string;
  online: boolean;
  cpus: number;
  memoryBytes: number;
  /** Served to new connections instead of the cluster's own certificate. */
  customCertificate?: KeyPair;
}

/** One installation of PVE. Modules keep their state in it through `defineState`. */
export class Cluster {
  readonly pve: Major;
  readonly clock: Clock;
  readonly profile: Profile;
  readonly nodes: readonly Node[];
  readonly tasks = new Tasks(this);
  readonly locks = new Locks(this);
  readonly bootedAt: number;
  /** Exceptions that were not PVE's: mistakes in the simulator itself. */
  readonly bugs: unknown[] = [];
  quorate = true;
  private readonly sleepers = new Set<AbortController>();
  private halted = false;

  constructor(
    readonly options: ClusterOptions,
    readonly certificate: Certificate,
  ) {
    this.pve = options.pve ?? 9;
    this.clock = options.clock ?? wallClock;
    this.profile = options.profile ?? {};
    this.bootedAt = this.clock.now();
    this.nodes = Array.from({ length: options.nodes ?? 1 }, (_, index) => ({
      name: `pve${index + 1}`,
      id: index + 1,
      address: `192.0.2.${10 + index}`,
      online: true,
      cpus: 32,
      memoryBytes: 128 * 1024 ** 3,
    }));
  }

  findNode(name: string): Node | undefined {
    return this.nodes.find((node) => node.name === name);
  }

  node(name: string): Node {
    const node = this.findNode(name);
    if (!node) throw failure(`no such cluster node '${name}'`);
    return node;
  }

  requireQuorum(): void {
    if (!this.quorate) throw failure("cluster not ready - no quorum?");
  }

  /** The time in seconds, as PVE reports it. */
  epoch(): number {
    return Math.floor(this.clock.now() / 1000);
  }

  /** How long the named piece of work takes under the profile. */
  duration(name: string, defaultMs: number): number {
    return this.profile.durations?.[name] ?? defaultMs * (this.profile.scale ?? 1);
  }

  /** Rejects when `signal` aborts or the simulator stops. Within a request, it blocks a worker. */
  async sleep(ms: number, signal?: AbortSignal): Promise<void> {
    const sleeper = new AbortController();
    const interrupt = (): void => sleeper.abort();
    if (this.halted || signal?.aborted) throw failure("received interrupt");
    if (ms <= 0) return;
    this.sleepers.add(sleeper);
    signal?.addEventListener("abort", interrupt);
    try {
      await this.clock.sleep(ms, sleeper.signal);
    } catch {
      throw failure("received interrupt");
    } finally {
      this.sleepers.delete(sleeper);
      signal?.removeEventListener("abort", interrupt);
    }
  }

  /** Does something after a delay, as one of PVE's daemons would. Its failures go unheard. */
  later(ms: number, work: () => unknown): void {
    this.sleep(ms)
      .then(work)
      .catch((error: unknown) => this.reportIfBug(error));
  }

  reportIfBug(error: unknown): void {
    if (error instanceof ApiError) return;
    this.bugs.push(error);
    console.error("Internal error in the simulator:", error);
  }

  halt(): void {
    this.halted = true;
    for (const sleeper of this.sleepers) sleeper.abort();
  }
}

/** Declares a module's state. It is made on first use, once for each cluster. */
export function defineState<T extends object>(create: (cluster: Cluster) => T): (cluster: Cluster) => T {
  const states = new WeakMap<Cluster, T>();
  return (cluster) => {
    const state = states.get(cluster) ?? create(cluster);
    states.set(cluster, state);
    return state;
  };
}
