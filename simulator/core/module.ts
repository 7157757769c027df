import type { Caller } from "./caller";
import type { Cluster } from "./cluster";
import type { Route } from "./route";

export interface SimulatorModule {
  routes: readonly Route[];
  /** Runs for each fresh cluster, before it serves. */
  start?: (cluster: Cluster) => void | Promise<void>;
  stop?: (cluster: Cluster) => void | Promise<void>;
}

/** Lets modules react to one another without importing one another. Listen at the top level of a file. */
export class Hook<Event, Result = void | Promise<void>> {
  private readonly listeners: ((cluster: Cluster, event: Event) => Result)[] = [];

  on(listener: (cluster: Cluster, event: Event) => Result): void {
    this.listeners.push(listener);
  }

  collect(cluster: Cluster, event: Event): Result[] {
    return this.listeners.map((listener) => listener(cluster, event));
  }

  async emit(cluster: Cluster, event: Event): Promise<void> {
    for (const listener of this.listeners) await listener(cluster, event);
  }
}

export interface ResourceRow {
  id: string;
  type: string;
  [key: string]: unknown;
}

/** The rows of `/cluster/resources` that the caller may see. Pools list their members from these too. */
export const resourceRows = new Hook<Caller, ResourceRow[]>();
export const guestCloned = new Hook<{ source: number; target: number }>();
export const guestDestroyed = new Hook<{ vmid: number; type: "qemu" | "lxc"; purge: boolean }>();
