import { type Cluster, defineState } from "../core";

const WORKERS = 3;

/** The three processes of one daemon. A handler keeps its worker for as long as it runs. */
class Workers {
  private busy = 0;
  private readonly queue: (() => void)[] = [];

  async run<T>(work: () => Promise<T>): Promise<T> {
    if (this.busy < WORKERS) this.busy += 1;
    else await new Promise<void>((resolve) => this.queue.push(resolve));
    try {
      return await work();
    } finally {
      const next = this.queue.shift();
      if (next) next();
      else this.busy -= 1;
    }
  }
}

const daemons = defineState(() => new Map<string, Workers>());

export function workersOf(cluster: Cluster, node: string, daemon: "pveproxy" | "pvedaemon"): Workers {
  const key = `${node}/${daemon}`;
  const workers = daemons(cluster).get(key) ?? new Workers();
  daemons(cluster).set(key, workers);
  return workers;
}
