import type { Clock, ConnectionSettings, Version } from "./api";
import { Trust } from "./trust";
import { Connection } from "./connection";
import { LoadLimits } from "./load";
import { SharedReads } from "./shared-reads";
import { Tasks } from "./tasks";
import { Limits } from "./throttle";
import { VmIds } from "./vmids";

/** What all operations on one cluster have in common. */
export class ClusterState {
  readonly trust: Trust;
  readonly connection: Connection;
  readonly reads: SharedReads;
  readonly tasks: Tasks;
  readonly load: LoadLimits;
  readonly vmIds: VmIds;
  readonly locks = new Limits(1);
  readonly values = new Map<symbol, unknown>();
  version?: Version;

  constructor(
    readonly settings: ConnectionSettings,
    readonly clock: Clock,
  ) {
    this.trust = new Trust(settings);
    this.connection = new Connection(settings, clock, this.trust);
    this.reads = new SharedReads(
      clock,
      async (...args) => (await this.connection.send(...args)).data,
      () => this.connection.membership.disproved,
    );
    this.tasks = new Tasks(this.connection, clock);
    this.load = new LoadLimits(settings.concurrency);
    this.vmIds = new VmIds(settings.vmIdRange);
  }
}
