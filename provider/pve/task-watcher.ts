import type { Clock, Operation } from "./api";
import type { Connection } from "./connection";
import { isRecord, unexpectedReply } from "./errors";
import { Joint } from "./joint";
import { intervalAfter } from "./poll";
import { taskPath } from "./task-log";
import { parseUpid } from "./upid";
import { url } from "./url";

/** From this many tasks on a node, one list of those that still run is cheaper than asking after each. */
const SHARED_FROM = 3;
/** The more tasks share that list, the more often it is read: up to this many times as often as one task's status. */
const MOST_HASTE = 4;
/** PVE's list can go on showing a task whose parent process was recycled, so each is still asked after now and then. */
const DIRECT_EVERY_MS = 10_000;
/** Long enough for a node to reboot: giving up would leave the task's result unknown. */
const TASK_PATIENCE_MS = 10 * 60_000;

interface Watch {
  upid: string;
  seenRunningAt: number;
  /** The node's list no longer shows it. */
  unlisted: boolean;
  wake?: () => void;
}

interface NodeWatches {
  watches: Set<Watch>;
  survey?: Joint<void>;
}

/** Finds out when tasks end, with requests that all tasks of a node share. */
export class TaskWatcher {
  private readonly nodes = new Map<string, NodeWatches>();

  constructor(
    private readonly connection: Connection,
    private readonly clock: Clock,
  ) {}

  /** Resolves to the task's exit status. `onRunning` is called each time it is found still running. */
  async exitStatus(upid: string, operation: Operation, onRunning?: () => Promise<void>): Promise<string> {
    const name = parseUpid(upid)?.node ?? "";
    const node = this.nodes.get(name) ?? { watches: new Set() };
    this.nodes.set(name, node);
    const startedAt = this.clock.now();
    const watch: Watch = { upid, seenRunningAt: startedAt, unlisted: false };
    node.watches.add(watch);
    try {
      for (let askedAt = startedAt; ; await onRunning?.()) {
        await this.untilDue(watch, node, startedAt, operation.signal);
        if (!watch.unlisted && node.watches.size >= SHARED_FROM && this.clock.now() - askedAt < DIRECT_EVERY_MS) {
          if (!node.survey?.running) node.survey = new Joint((joint) => this.survey(name, node.watches, joint));
          await node.survey.join(operation);
          if (!watch.unlisted) continue;
        }
        const exitStatus = await this.ask(upid, operation);
        if (exitStatus !== undefined) return exitStatus;
        askedAt = watch.seenRunningAt = this.clock.now();
        watch.unlisted = false;
      }
    } finally {
      node.watches.delete(watch);
    }
  }

  /** Another task's survey may put this one's turn off, or end the wait early. */
  private async untilDue(
    watch: Watch,
    { watches }: NodeWatches,
    startedAt: number,
    signal: AbortSignal,
  ): Promise<void> {
    for (;;) {
      signal.throwIfAborted();
      const haste = watches.size >= SHARED_FROM ? Math.min(watches.size, MOST_HASTE) : 1;
      const interval = intervalAfter((watch.seenRunningAt - startedAt) / haste);
      const remaining = watch.seenRunningAt + interval - this.clock.now();
      if (watch.unlisted || remaining <= 0) return;
      const alarm = new AbortController();
      // Without a reason, each abort would make an error with a stack trace.
      const wake = (watch.wake = (): void => alarm.abort("woken"));
      signal.addEventListener("abort", wake);
      await this.clock.sleep(remaining, alarm.signal).catch(() => undefined);
      signal.removeEventListener("abort", wake);
    }
  }

  private async survey(node: string, watches: ReadonlySet<Watch>, operation: Operation): Promise<void> {
    const covered = [...watches];
    // If it fails, each task is asked after by itself, with patience and a proper error.
    const running = await this.running(node, {}, operation, 0).catch(() => undefined);
    if (operation.signal.aborted) return;
    for (const watch of covered) {
      if (running?.includes(watch.upid)) {
        watch.seenRunningAt = this.clock.now();
      } else {
        watch.unlisted = true;
        watch.wake?.();
      }
    }
  }

  /** The ids of the tasks that run on a node. */
  async running(node: string, filter: { vmid?: number }, operation: Operation, patienceMs?: number): Promise<string[]> {
    const path = url`/nodes/${node}/tasks`;
    const params = { source: "active", limit: 1000, ...filter };
    const { data } = await this.connection.send({ method: "GET", path, params, patienceMs }, operation);
    if (!Array.isArray(data)) throw unexpectedReply(path, "a list of tasks");
    return data.flatMap((row) => (isRecord(row) && !row.endtime ? [String(row.upid)] : []));
  }

  private async ask(upid: string, operation: Operation): Promise<string | undefined> {
    const path = `${taskPath(upid)}/status`;
    const { data } = await this.connection.send({ method: "GET", path, patienceMs: TASK_PATIENCE_MS }, operation);
    if (isRecord(data) && data.status === "running") return undefined;
    if (isRecord(data) && data.status === "stopped" && typeof data.exitstatus === "string") return data.exitstatus;
    throw unexpectedReply(path, "a task's status");
  }
}
