import type { KeyPair } from "./certificate";
import type { Cluster } from "./cluster";

/** How long the other nodes go on showing what a node last reported. */
export const FIGURES_LAST_MS = 5 * 60_000;

/** One host of the cluster, and the ways in which it can fail. */
export class Node {
  readonly name: string;
  readonly address: string;
  cpus = 32;
  memoryBytes = 128 * 1024 ** 3;
  /** Served to new connections instead of the cluster's own certificate. */
  customCertificate?: KeyPair;
  /** True stops its API alone. It stays a member, and its guests run on. */
  apiDown = false;
  /** False leaves it without figures, so that its status is `unknown`, as it is just after a boot. */
  reportsStatus = true;
  /** With `cutOff`: its corosync was stopped, so its cluster status still shows every node online, and quorum. */
  statusFrozen = false;
  /** Set while it is no member: since when, and the cluster as it last saw it. */
  absence?: { since: number; view: Cluster };
  private powered = true;
  private isolated = false;

  constructor(
    private readonly cluster: Cluster,
    /** Counts from 1. */
    readonly id: number,
  ) {
    this.name = `pve${id}`;
    this.address = `192.0.2.${9 + id}`;
  }

  /** Whether it has power. */
  get online(): boolean {
    return this.powered;
  }

  set online(powered: boolean) {
    this.powered = powered;
    this.noteMembership();
  }

  /** True drops its corosync packets. Its API still answers, without quorum and from what it last knew. */
  get cutOff(): boolean {
    return this.isolated;
  }

  set cutOff(isolated: boolean) {
    this.isolated = isolated;
    this.noteMembership();
  }

  get answers(): boolean {
    return this.powered && !this.apiDown;
  }

  private noteMembership(): void {
    if (this.powered && !this.isolated) this.absence = undefined;
    else this.absence ??= { since: this.cluster.clock.now(), view: this.cluster.copyFor(this) };
  }
}
