import { setMaxListeners } from "node:events";
import type {
  Clock,
  GuestEntry,
  Impatience,
  Operation,
  Params,
  PollOptions,
  Pve,
  TaskOptions,
  TaskResult,
  Upload,
  Version,
  WriteMethod,
  WriteOptions,
} from "./api";
import { isVmIdTaken, lackedQuorum } from "./classify";
import type { ClusterState } from "./cluster-state";
import { parseEndpoint } from "./endpoint";
import { isRecord, TaskError, unexpectedReply } from "./errors";
import { Backoff, passingFault } from "./faults";
import { GUEST_LIST, locate, parseGuestList, type GuestList } from "./guests";
import { isMissing } from "./missing";
import { poll } from "./poll";
import { secretsIn, type Request } from "./request";
import type { Freshness } from "./shared-reads";
import { readLog } from "./task-log";
import { parseUpid } from "./upid";
import { uploadRoute } from "./upload-route";

/** These last for as long as someone keeps a window open, and change nothing. */
const CONSOLE_TASKS = /^(vnc|spice|term)(proxy|shell)$/;

/** A cluster as one operation sees it. `Pve` documents the methods. */
export class Session implements Pve {
  readonly signal: AbortSignal;
  readonly clock: Clock;
  readonly principal: string;
  readonly status = (message: string): void => this.operation.status(message);
  readonly warn = (message: string): void => this.operation.warn(message);
  readonly onReply = (request: string): void => this.operation.onReply?.(request);

  constructor(
    private readonly cluster: ClusterState,
    private readonly operation: Operation,
    private readonly impatience?: Impatience,
  ) {
    this.signal = operation.signal;
    this.clock = cluster.clock;
    this.principal = cluster.connection.login.principal;
    // An operation may have any number of requests under way, each listening for its abort.
    setMaxListeners(0, this.signal);
  }

  get endpoints(): URL[] {
    return this.cluster.settings.endpoints.map((text) => new URL(parseEndpoint(text).url));
  }

  async get<T>(path: string, params?: Params): Promise<T> {
    return (await this.getEnvelope<{ data: T }>(path, params)).data;
  }

  async getIfExists<T>(path: string, params?: Params): Promise<T | undefined> {
    try {
      return (await this.get<T>(path, params)) ?? Promise.reject(unexpectedReply(path, "an object or a list"));
    } catch (error) {
      if (isMissing(error)) return undefined;
      throw error;
    }
  }

  async getShared<T>(path: string, params?: Params, about?: { guest: number }): Promise<T> {
    return (await this.cluster.reads.get(this.read(path, params), about ?? "shared", this)) as T;
  }

  async getStable<T>(path: string, params?: Params): Promise<T> {
    return (await this.cluster.reads.get(this.read(path, params), "stable", this)) as T;
  }

  async getEnvelope<T>(path: string, params?: Params): Promise<T> {
    return (await this.cluster.connection.send(this.read(path, params), this)) as T;
  }

  post<T>(path: string, params?: Params, options?: WriteOptions): Promise<T> {
    return this.write({ method: "POST", path, params, ...options });
  }

  put<T>(path: string, params?: Params, options?: WriteOptions): Promise<T> {
    return this.write({ method: "PUT", path, params, ...options });
  }

  delete<T>(path: string, params?: Params, options?: WriteOptions): Promise<T> {
    return this.write({ method: "DELETE", path, params, ...options });
  }

  task(method: WriteMethod, path: string, params: Params, options: TaskOptions): Promise<TaskResult> {
    return this.runTask({ method, path, params }, options);
  }

  async upload(path: string, upload: Upload, options: TaskOptions): Promise<TaskResult> {
    // A wrong login should show before gigabytes are sent.
    await this.version();
    const route = this.cluster.settings.withoutQuorum
      ? { path }
      : await uploadRoute(this, this.cluster.connection, path);
    let shown = { percent: 0, at: this.clock.now() };
    const onProgress = (sent: number): void => {
      const latest = { percent: Math.floor((100 * sent) / upload.size), at: this.clock.now() };
      if (latest.percent === shown.percent || latest.at - shown.at < 1000) return;
      shown = latest;
      this.status(`${options.label}: ${latest.percent}%`);
    };
    return this.runTask(
      { method: "POST", ...route, upload: { ...upload, open: () => upload.open(), onProgress } },
      options,
    );
  }

  waitForTask(upid: string, options: TaskOptions): Promise<TaskResult> {
    this.status(options.label);
    return this.cluster.tasks.wait(upid, options, this).finally(() => this.cluster.reads.noteWrite());
  }

  taskLog(upid: string): Promise<string[]> {
    return readLog(this.cluster.connection, upid, this);
  }

  async waitForIdle(node: string, { vmid, types }: { vmid?: number; types?: readonly string[] }): Promise<void> {
    const { watcher } = this.cluster.tasks;
    const running = await watcher.running(node, { vmid }, this);
    const fitting = running.filter((upid) => {
      const type = parseUpid(upid)?.type ?? "";
      return types?.includes(type) ?? !CONSOLE_TASKS.test(type);
    });
    if (fitting.length > 0) this.status(`waiting for tasks on ${node}`);
    await Promise.all(fitting.map((upid) => watcher.exitStatus(upid, this)));
    this.cluster.reads.noteWrite();
    // A task may have started another, as a reboot does.
    const followers = fitting.length > 0 ? await watcher.running(node, { vmid }, this) : [];
    if (followers.some((upid) => !running.includes(upid))) await this.waitForIdle(node, { vmid, types });
  }

  poll<T>(probe: () => Promise<T | undefined>, options: PollOptions): Promise<T> {
    return poll(this, probe, options);
  }

  throttled<T>(load: { node: string; storages?: readonly string[] }, work: () => Promise<T>): Promise<T> {
    return this.cluster.load.run(this, load.node, load.storages ?? [], work);
  }

  exclusive<T>(name: string, work: () => Promise<T>): Promise<T> {
    return this.cluster.locks.run(name, this.signal, work);
  }

  perCluster<T>(key: symbol, create: () => T): T {
    if (!this.cluster.values.has(key)) this.cluster.values.set(key, create());
    return this.cluster.values.get(key) as T;
  }

  withSignal(signal: AbortSignal): Pve {
    return new Session(this.cluster, { signal, status: this.status, warn: this.warn });
  }

  impatient(withNode: Impatience = "silent"): Pve {
    return new Session(this.cluster, this.operation, withNode);
  }

  confirmQuorum(): Promise<void> {
    return this.cluster.connection.membership.confirm(this);
  }

  async provenRead<T>(read: () => Promise<T | undefined>): Promise<T | undefined> {
    const { membership } = this.cluster.connection;
    const { disproved } = membership;
    const found = await read();
    if (found !== undefined) return found;
    await this.confirmQuorum();
    return membership.disproved === disproved ? undefined : read();
  }

  offlineNodes({ fresh = false } = {}): Promise<readonly string[]> {
    if (fresh) this.cluster.connection.membership.forget();
    return this.cluster.connection.membership.offlineNodes(this);
  }

  trustCertificate(pem: string): void {
    this.cluster.trust.accept(pem);
  }

  trustDomains(domains: readonly string[]): void {
    this.cluster.trust.acceptDomains(domains);
  }

  async version(): Promise<Version> {
    const version = this.cluster.version ?? (await this.getStable("/version"));
    if (!isRecord(version) || typeof version.version !== "string") throw unexpectedReply("/version", "a version");
    return (this.cluster.version = version as unknown as Version);
  }

  async guests(): Promise<GuestEntry[]> {
    return [...(await this.guestList("shared")).entries];
  }

  locate(vmid: number, options?: { fresh?: boolean }): Promise<GuestEntry | undefined> {
    return locate(this, vmid, (fresh) => this.guestList(fresh ? "fresh" : { guest: vmid }), options?.fresh ?? false);
  }

  allocateVmId(): Promise<number> {
    // It knows the ids that this process has used without a new list.
    return this.cluster.vmIds.allocate(this, () => this.guestList("stable"));
  }

  reserveVmId(vmid: number): void {
    this.cluster.vmIds.reserve(vmid);
  }

  private read(path: string, params?: Params): Request {
    return { method: "GET", path, params, impatient: this.impatience };
  }

  private async guestList(freshness: Freshness): Promise<GuestList> {
    return parseGuestList(await this.cluster.reads.get(GUEST_LIST, freshness, this));
  }

  private async write<T>(request: Request): Promise<T> {
    return (await this.changing(request, () => this.cluster.connection.send(request, this))).data as T;
  }

  private async runTask(call: Request, options: TaskOptions): Promise<TaskResult> {
    const request = { ...call, repeatable: options.repeatable, retryLocks: options.retryLocks };
    const backoff = new Backoff(this.clock, this);
    for (;;) {
      this.status(options.label);
      const upid = await this.write(request);
      if (upid === null || upid === "") return { warnings: [] };
      if (typeof upid !== "string" || !parseUpid(upid)) throw unexpectedReply(request.path, "the id of a task");
      options.onStart?.(upid);
      try {
        return await this.changing(request, () => this.cluster.tasks.wait(upid, options, this, secretsIn(call.params)));
      } catch (error) {
        const fault = error instanceof TaskError ? passingFault(error, request) : undefined;
        if (!fault || !(await backoff.pause(fault))) throw error;
      }
    }
  }

  /** Whatever becomes of a change, what was read before it is out of date. */
  private async changing<T>(request: Request, change: () => Promise<T>): Promise<T> {
    const { params } = request;
    try {
      return await change();
    } catch (error) {
      if (lackedQuorum(error)) this.cluster.connection.membership.forget();
      if (isVmIdTaken(error)) this.cluster.vmIds.noteLostRace(Number(params?.newid ?? params?.vmid));
      throw error;
    } finally {
      this.cluster.reads.noteWrite(request);
    }
  }
}
