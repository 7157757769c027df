import type { Certificate } from "./certificate";
import { type Clock, wallClock } from "./clock";
import { ApiError, failure } from "./errors";
import { Locks } from "./locks";
import { FIGURES_LAST_MS, Node } from "./node";
import type { Major } from "./params";
import type { Profile } from "./profile";
import { copyState } from "./state-copy";
import { Tasks } from "./tasks";

export interface ClusterOptions {
  /** How many nodes, named `pve1` and up. One by default. */
  nodes?: number;
  /** The nodes themselves, in place of `nodes`. */
  members?: readonly { name: string; address?: string; cpus?: number; memoryBytes?: number }[];
  /** The cluster's name; `lab` by default. */
  name?: string;
  pve?: Major;
  /** A folder of `VMID.qemu.conf` and `VMID.lxc.conf` files to load. */
  guestsDir?: string;
  /** Told of whatever is left out while loading. */
  warn?: (message: string) => void;
  clock?: Clock;
  profile?: Profile;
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
  /** False takes quorum from every node at once. */
  quorate = true;
  /** The modules' state, by the function that makes it. */
  readonly states = new Map<unknown, object>();
  /** Set in the view of a node that is no member. */
  private readonly loneNode?: Node;
  private readonly sleepers = new Set<AbortController>();
  private readonly stopping = new AbortController();

  constructor(
    readonly options: ClusterOptions,
    readonly certificate: Certificate,
  ) {
    this.pve = options.pve ?? 9;
    this.clock = options.clock ?? wallClock;
    this.profile = options.profile ?? {};
    this.bootedAt = this.clock.now();
    this.nodes = Array.from({ length: options.members?.length ?? options.nodes ?? 1 }, (_, index) =>
      Object.assign(new Node(this, index + 1), options.members?.[index]),
    );
  }

  findNode(name: string): Node | undefined {
    return this.nodes.find((node) => node.name === name);
  }

  node(name: string): Node {
    const node = this.findNode(name);
    if (!node) throw failure(`no such cluster node '${name}'`);
    return node;
  }

  /** The cluster as one node knows it. */
  viewOf(node: string): Cluster {
    return this.node(node).absence?.view ?? this;
  }

  /** What a node keeps when it leaves: the cluster file system as it is now, and no quorum. */
  copyFor(loneNode: Node): Cluster {
    const view = Object.create(this) as Cluster;
    return Object.assign(view, { loneNode, quorate: false, states: copyState(this.states), locks: new Locks(view) });
  }

  isMember(name: string): boolean {
    return this.loneNode ? this.loneNode.name === name : !this.node(name).absence;
  }

  /** Whether the node's status daemon has reported lately. Its figures outlive a node that has died. */
  hasFiguresOf(name: string): boolean {
    const { reportsStatus, absence } = this.node(name);
    if (this.isMember(name)) return reportsStatus;
    const since = (this.loneNode?.absence ?? absence)?.since ?? 0;
    return reportsStatus && this.clock.now() - since < FIGURES_LAST_MS;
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
    if (this.stopping.signal.aborted || signal?.aborted) throw failure("received interrupt");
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
    this.stopping.abort();
    for (const sleeper of this.sleepers) sleeper.abort();
  }
}

/** Declares a module's state. It is made on first use, once for each cluster. */
export function defineState<T extends object>(create: (cluster: Cluster) => T): (cluster: Cluster) => T {
  return (cluster) => {
    const state = (cluster.states.get(create) as T | undefined) ?? create(cluster);
    cluster.states.set(create, state);
    return state;
  };
}
