import type { Cluster } from "./cluster";
import { errorText, failure } from "./errors";
import { strikes } from "./sabotage";

export interface TaskIdentity {
  node: string;
  type: string;
  id: string | number;
  /** A user or a token. */
  user: string;
}

export type TaskBody = (task: Task) => void | Promise<void>;

const hex = (value: number): string => value.toString(16).toUpperCase().padStart(8, "0");
const PROGRESS_STEPS = 10;

export class Task {
  readonly upid: string;
  readonly pstart: number;
  readonly starttime: number;
  readonly lines: string[] = [];
  /** Resolves with the exit status. Never rejects. */
  readonly done: Promise<string>;
  exitstatus?: string;
  endtime?: number;
  private warnings = 0;
  private readonly interruption = new AbortController();

  constructor(
    private readonly cluster: Cluster,
    readonly identity: TaskIdentity,
    readonly pid: number,
    body: TaskBody,
  ) {
    const { node, type, id, user } = identity;
    this.starttime = cluster.epoch();
    this.pstart = 200_000 + pid;
    this.upid = `UPID:${node}:${hex(pid)}:${hex(this.pstart)}:${hex(this.starttime)}:${type}:${id}:${user}:`;
    this.done = this.run(body);
  }

  /** Aborts when someone stops the task. */
  get signal(): AbortSignal {
    return this.interruption.signal;
  }

  log(text: string): void {
    this.lines.push(...text.split("\n"));
  }

  /** Makes the task end with `WARNINGS: n`. */
  warn(text: string): void {
    this.warnings += 1;
    this.log(`WARN: ${text}`);
  }

  /** Work whose length the profile may change by `name`. It throws if the task is stopped or chosen to fail. */
  async spend(name: string, defaultMs: number): Promise<void> {
    await this.sleep(this.cluster.duration(name, defaultMs));
  }

  /** Like `spend`, and logs a line for every tenth of the way. */
  async progress(name: string, defaultMs: number, line: (fraction: number) => string): Promise<void> {
    const stepMs = this.cluster.duration(name, defaultMs) / PROGRESS_STEPS;
    this.log(line(0));
    for (let step = 1; step <= PROGRESS_STEPS; step++) {
      await this.sleep(stepMs);
      this.log(line(step / PROGRESS_STEPS));
    }
  }

  /** A wait of fixed length, such as a timeout. It throws as `spend` does. */
  async sleep(ms: number): Promise<void> {
    await this.cluster.sleep(ms, this.signal).catch(() => {
      throw failure("received interrupt");
    });
    if (strikes("failed-task")) throw failure("Input/output error");
  }

  stop(): void {
    this.interruption.abort();
  }

  private async run(body: TaskBody): Promise<string> {
    try {
      await this.cluster.sleep(this.cluster.duration("task-start", 20));
      await body(this);
      this.exitstatus = this.warnings > 0 ? `WARNINGS: ${this.warnings}` : "OK";
      this.log(`TASK ${this.exitstatus}`);
    } catch (error) {
      this.cluster.reportIfBug(error);
      this.exitstatus = errorText(error).trimEnd().replaceAll("\n", " ");
      this.log(`TASK ERROR: ${this.exitstatus}`);
    }
    this.endtime = this.cluster.epoch();
    return this.exitstatus;
  }
}

export class Tasks {
  private readonly byUpid = new Map<string, Task>();

  constructor(private readonly cluster: Cluster) {}

  start(identity: TaskIdentity, body: TaskBody): Task {
    const task = new Task(this.cluster, identity, 1000 + this.byUpid.size, body);
    this.byUpid.set(task.upid, task);
    return task;
  }

  find(upid: string): Task | undefined {
    return this.byUpid.get(upid);
  }

  /** Oldest first. */
  all(): Task[] {
    return [...this.byUpid.values()];
  }

  running(): Task[] {
    return this.all().filter(({ exitstatus }) => exitstatus === undefined);
  }

  /** Resolves once no task runs, not even one that another has started. */
  async idle(): Promise<void> {
    while (this.running().length > 0) await Promise.all(this.running().map(({ done }) => done));
  }
}
