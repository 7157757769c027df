import type { Readable } from "node:stream";

export type Param = string | number | boolean | readonly string[];
/** Undefined values are left out, booleans are sent as 0 and 1, and arrays as repeated keys. */
export type Params = Readonly<Record<string, Param | undefined>>;
export type WriteMethod = "POST" | "PUT" | "DELETE";

export interface Clock {
  now(): number;
  /** Rejects with the signal's reason when it aborts. */
  sleep(ms: number, signal?: AbortSignal): Promise<void>;
}

export interface ConnectionSettings {
  /** The endpoint as the user wrote it, then its fallbacks. */
  endpoints: readonly string[];
  apiToken?: string;
  username?: string;
  password?: string;
  otp?: string;
  /** A session that something else has opened. */
  authTicket?: string;
  csrfPreventionToken?: string;
  /** "1.2" or "1.3"; nothing older is ever spoken. */
  minTls?: string;
  caCertificate?: string;
  fingerprints?: readonly string[];
  insecure?: boolean;
  headers?: Readonly<Record<string, string>>;
  /** How many heavy tasks may run at once on one node or storage. */
  concurrency?: number;
  /** Believe any node, with quorum or not. For a diagnosis, which must work when nothing else does. */
  withoutQuorum?: boolean;
  vmIdRange?: { min?: number; max?: number };
}

/** One piece of work for a user, such as creating a resource: how it is stopped and how it reports. */
export interface Operation {
  signal: AbortSignal;
  /** Replaces the line that says what is going on now. */
  status: (message: string) => void;
  warn: (message: string) => void;
  /** Told of each request that PVE has answered: "GET /pools". */
  onReply?: (request: string) => void;
}

export interface WriteOptions {
  /** Sending it twice does no harm, so a lost reply is retried instead of thrown as `UnknownOutcomeError`. */
  repeatable?: boolean;
}

export interface TaskOptions extends WriteOptions {
  /** Shown as status, with the task's progress appended: "cloning ubuntu-2404". */
  label: string;
  /** Stop the task in PVE when the operation is aborted, and wait for it to clean up. */
  stopOnAbort?: boolean;
  /** False where the task may have acted before a lock timed out, so that the caller must look before it retries. */
  retryLocks?: boolean;
  /** Called when PVE has started a task, for a caller that must know it after an abort too. */
  onStart?: (upid: string) => void;
}

export interface TaskResult {
  /** Undefined when PVE finished within the request. */
  upid?: string;
  /** The warning lines of a task that ended with `WARNINGS: n`. They have been shown to the user. */
  warnings: string[];
}

export interface Upload {
  /** The form's fields, in the order that PVE needs. */
  fields: Readonly<Record<string, string>>;
  fileName: string;
  size: number;
  /** Called once for each attempt. */
  open: () => Readable;
}

export interface Version {
  /** "9.2.11" */
  version: string;
  /** "9.2" */
  release: string;
  repoid: string;
  /** Set by a simulated copy of a cluster, which fetches nothing and takes any download for granted. */
  pretendsDownloads?: number;
}

export type GuestType = "qemu" | "lxc";

/** A row of `/cluster/resources`. Name, status and template can be absent or ten seconds old. */
export interface GuestEntry {
  vmid: number;
  type: GuestType;
  node: string;
  pool?: string;
  tags?: string;
  lock?: string;
  hastate?: string;
  name?: string;
  status?: string;
  template?: number;
  maxmem?: number;
}

/** Which node a read does not wait for: one that the cluster reports offline, or any that does not answer. */
export type Impatience = "offline" | "silent";

export interface PollOptions {
  /** What is awaited, for the status line and the timeout's error: "the guest agent". */
  what: string;
  timeoutMs: number;
  /** The last observation and what to do about it, appended to the timeout's error. */
  hint?: () => string;
  maxIntervalMs?: number;
  /** Leaves the status line to the caller. */
  quiet?: boolean;
}

/**
 * The API of one cluster, as one operation sees it. Paths lie under `/api2/json`; build them with `url`.
 * Passing faults (lost connections on reads, 595, lock timeouts, expired tickets, no quorum) are retried with visible
 * status. Only a node with quorum is asked, and a request for a node that is offline throws `NodeOfflineError`.
 * A write that may or may not have happened throws `UnknownOutcomeError`: look before you send it again.
 */
export interface Pve extends Operation {
  readonly clock: Clock;
  /** Who is logged in: `root@pam`, or `ops@pve!ci` for a token. */
  readonly principal: string;
  /** The endpoint, then its fallbacks. */
  readonly endpoints: readonly URL[];

  get<T = unknown>(path: string, params?: Params): Promise<T>;
  /** Undefined only when PVE says that the object does not exist. A 403 or any other 500 stays an error. */
  getIfExists<T = unknown>(path: string, params?: Params): Promise<T | undefined>;
  /**
   * A read that all operations share. It never predates a finished write of this process, nor is over 10 s old.
   * Where only one guest's part of it is wanted, writes to other guests do not count.
   */
  getShared<T = unknown>(path: string, params?: Params, about?: { guest: number }): Promise<T>;
  /** Like `getShared`, but it outlives writes: for what they rarely change. */
  getStable<T = unknown>(path: string, params?: Params): Promise<T>;
  /** The whole reply, for the few routes that put `changes` or `digest` beside `data`. */
  getEnvelope<T = unknown>(path: string, params?: Params): Promise<T>;

  post<T = unknown>(path: string, params?: Params, options?: WriteOptions): Promise<T>;
  put<T = unknown>(path: string, params?: Params, options?: WriteOptions): Promise<T>;
  delete<T = unknown>(path: string, params?: Params, options?: WriteOptions): Promise<T>;

  /** Sends a write and waits for its task, if it has one. A failure throws `TaskError`, with the end of the log. */
  task(method: WriteMethod, path: string, params: Params, options: TaskOptions): Promise<TaskResult>;
  waitForTask(upid: string, options: TaskOptions): Promise<TaskResult>;
  taskLog(upid: string): Promise<string[]>;
  /** Waits until the node runs no task that fits, whatever their results. For use after a lost reply. */
  waitForIdle(node: string, filter: { vmid?: number; types?: readonly string[] }): Promise<void>;
  upload(path: string, upload: Upload, options: TaskOptions): Promise<TaskResult>;

  /** Calls `probe` until it returns a value: at once, then at growing intervals. Throws `WaitTimeoutError`. */
  poll<T>(probe: () => Promise<T | undefined>, options: PollOptions): Promise<T>;
  /** Runs work that loads a node or a storage, at most `concurrency` at a time on each. Not re-entrant. */
  throttled<T>(load: { node: string; storages?: readonly string[] }, work: () => Promise<T>): Promise<T>;
  /** Runs work while no other operation of this process holds the same name. Not re-entrant. */
  exclusive<T>(name: string, work: () => Promise<T>): Promise<T>;
  /** One value for each cluster and key, for state that operations share, such as a batch of staged edits. */
  perCluster<T>(key: symbol, create: () => T): T;
  /** The same cluster under another signal, for clean-up that must run after an abort. */
  withSignal(signal: AbortSignal): Pve;
  /** The same, but its reads do not wait for a node that is down: they throw what `isNodeDown` knows. */
  impatient(withNode?: Impatience): Pve;
  /** Accepts one more certificate for the rest of this run. */
  trustCertificate(pem: string): void;
  /** Also accepts, for the rest of this run, what a public authority or `caCertificate` issued for one of these names. */
  trustDomains(domains: readonly string[]): void;

  /** From now on, an endpoint's claim of quorum counts only if HA's status agrees. Call it before any change. */
  confirmQuorum(): Promise<void>;
  /** Runs a read, and believes that it found nothing only once the endpoint's quorum is confirmed. */
  provenRead<T>(read: () => Promise<T | undefined>): Promise<T | undefined>;
  /** The nodes that are no members now. It costs no request of its own, unless `fresh`. */
  offlineNodes(options?: { fresh?: boolean }): Promise<readonly string[]>;
  /** Asked once. */
  version(): Promise<Version>;
  /** Every guest that the login may see, from a shared read. */
  guests(): Promise<GuestEntry[]>;
  /** Undefined only with proof that nothing holds the id. A guest that the login may not see is an error. */
  locate(vmid: number, options?: { fresh?: boolean }): Promise<GuestEntry | undefined>;
  /**
   * A free id within `vmIdRange` that this process has not handed out or reserved, and that owns no
   * volume. PVE reserves nothing, so a rival may still take it first: then ask again.
   */
  allocateVmId(): Promise<number>;
  /** Keeps an id from `allocateVmId`. */
  reserveVmId(vmid: number): void;
}
