import type { Cluster } from "./cluster";
import { failure } from "./errors";
import { strikes } from "./sabotage";

export interface LockOptions {
  timeoutMs?: number;
  shared?: boolean;
}

interface Claim {
  shared: boolean;
  granted: AbortController;
}

type Work<T> = () => T | Promise<T>;
type Release = () => void;

const LOCK_WAIT_MS = 10_000;

/** File locks and cluster file system locks. None is re-entrant. */
export class Locks {
  private readonly claims = new Map<string, Set<Claim>>();

  constructor(private readonly cluster: Cluster) {}

  /** A file lock on one node. */
  async flock<T>(node: string, file: string, options: LockOptions, work: Work<T>): Promise<T> {
    return holding(await this.acquireFlock(node, file, options), work);
  }

  /** For a lock that outlives a block, such as one that a request hands to its task. */
  async acquireFlock(node: string, file: string, options: LockOptions = {}): Promise<Release> {
    const release = await this.acquire(`${node}:${file}`, options);
    if (!release) throw failure(`can't lock file '${file}' - got timeout`);
    return release;
  }

  /** A lock across the cluster, such as `file-user_cfg`. */
  async cfs<T>(id: string, work: Work<T>): Promise<T> {
    if (!this.cluster.quorate) throw failure(`cfs-lock '${id}' error: no quorum!`);
    const release = await this.acquire(id, {});
    if (!release) throw failure(`cfs-lock '${id}' error: got lock request timeout`);
    return holding(release, work);
  }

  private async acquire(
    name: string,
    { timeoutMs = LOCK_WAIT_MS, shared = false }: LockOptions,
  ): Promise<Release | undefined> {
    if (strikes("lock-timeout")) return this.cluster.sleep(timeoutMs).then(() => undefined);
    const claims = this.claims.get(name) ?? new Set<Claim>();
    const claim = { shared, granted: new AbortController() };
    const release = (): void => {
      claims.delete(claim);
      grant(claims);
    };
    this.claims.set(name, claims.add(claim));
    grant(claims);
    const { signal } = claim.granted;
    if (!signal.aborted) await this.cluster.sleep(timeoutMs, signal).catch(() => undefined);
    if (signal.aborted) return release;
    release();
    return undefined;
  }
}

/** As with flock(2), a shared claim passes a waiting exclusive one. */
function grant(claims: ReadonlySet<Claim>): void {
  const holders = [...claims].filter(({ granted }) => granted.signal.aborted);
  for (const claim of claims) {
    if (claim.granted.signal.aborted || !holders.every(({ shared }) => shared && claim.shared)) continue;
    claim.granted.abort("granted");
    holders.push(claim);
  }
}

async function holding<T>(release: Release, work: Work<T>): Promise<T> {
  try {
    return await work();
  } finally {
    release();
  }
}
