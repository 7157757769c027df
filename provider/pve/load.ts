import type { Pve } from "./api";
import { isRecord } from "./errors";
import { Limits } from "./throttle";

export const DEFAULT_CONCURRENCY = 8;

/** Bounds the heavy tasks on each node and on each storage. */
export class LoadLimits {
  private readonly limits: Limits;
  private readonly firstNodeOf = new Map<string, string>();

  constructor(concurrency = DEFAULT_CONCURRENCY) {
    this.limits = new Limits(concurrency);
  }

  async run<T>(pve: Pve, node: string, storages: readonly string[], work: () => Promise<T>): Promise<T> {
    // Everyone takes places in the same order, so that no two wait for each other.
    const names: string[] = [];
    for (const storage of [...new Set(storages)].sort()) names.push(await this.nameOf(pve, node, storage));
    names.push(`node ${node}`);

    const take = ([name, ...rest]: string[]): Promise<T> => {
      if (name === undefined) return work();
      if (this.limits.isFull(name)) pve.status(`waiting for other tasks on ${name}`);
      return this.limits.run(name, pve.signal, () => take(rest));
    };
    return take(names);
  }

  /** One name on two nodes is one storage only if it is shared. With one node there is no need to ask. */
  private async nameOf(pve: Pve, node: string, storage: string): Promise<string> {
    if (!this.firstNodeOf.has(storage)) this.firstNodeOf.set(storage, node);
    if (this.firstNodeOf.get(storage) === node) return `storage ${storage}`;
    const rows = await pve.getStable("/cluster/resources", { type: "storage" });
    const isShared = Array.isArray(rows) && rows.some((row) => isRecord(row) && row.storage === storage && row.shared);
    return isShared ? `storage ${storage}` : `storage ${storage} of ${node}`;
  }
}
