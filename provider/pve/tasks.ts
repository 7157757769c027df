import { adviceFor } from "./advice";
import type { Clock, Operation, TaskOptions, TaskResult } from "./api";
import type { Connection } from "./connection";
import { messageOf, PveError, TaskError, UnknownOutcomeError } from "./errors";
import { redact } from "./request";
import { endOfLog, percentIn, readLog, taskPath } from "./task-log";
import { TaskWatcher } from "./task-watcher";
import { parseUpid } from "./upid";

/** The kinds of task that copy data, and log how far they are. */
const REPORTS_PROGRESS = /clone|move|migrate|restore|download|qmcreate|qmconfig|vzdump/;
const PROGRESS_EVERY_MS = 2000;
/** PVE kills a task 5 s after it was told to stop. */
const STOP_TIMEOUT_MS = 10_000;

/** Follows tasks to their end: progress, warnings, failure and abort. */
export class Tasks {
  readonly watcher: TaskWatcher;

  constructor(
    private readonly connection: Connection,
    private readonly clock: Clock,
  ) {
    this.watcher = new TaskWatcher(connection, clock);
  }

  async wait(upid: string, options: TaskOptions, operation: Operation, secrets: string[] = []): Promise<TaskResult> {
    const exitStatus = redact(await this.outcome(upid, options, operation), secrets);
    if (exitStatus === "OK") return { upid, warnings: [] };

    // The outcome is known by now, and must not be lost for want of the log.
    const lines = await readLog(this.connection, upid, operation).catch(() => []);
    const log = lines.map((line) => redact(line, secrets));
    if (!isSuccess(exitStatus)) {
      const advice = adviceFor(exitStatus, this.connection.login.principal);
      throw new TaskError({ label: options.label, upid, exitStatus, log: endOfLog(log), advice });
    }
    const warnings = log.flatMap((line) => /\bWARN(?:ING)?: (.*)/.exec(line)?.[1] ?? []);
    if (warnings.length === 0) warnings.push(`the task ended with ${exitStatus}; see the log of ${upid}`);
    for (const warning of warnings) operation.warn(`${options.label}: ${warning}`);
    return { upid, warnings };
  }

  private async outcome(upid: string, { label, stopOnAbort }: TaskOptions, operation: Operation): Promise<string> {
    let shown = label;
    let covered = false;
    const reporter: Operation = {
      signal: operation.signal,
      warn: operation.warn,
      status(fault) {
        covered = true;
        operation.status(`${shown}: ${fault}`);
      },
    };
    const progress = this.progressOf(upid, reporter);
    const onRunning = async (): Promise<void> => {
      const percent = await progress();
      const line = percent === undefined ? shown : `${label}: ${percent}%`;
      if (line !== shown || covered) operation.status((shown = line));
      covered = false;
    };

    try {
      return await this.watcher.exitStatus(upid, reporter, onRunning);
    } catch (error) {
      if (!operation.signal.aborted) {
        if (!(error instanceof PveError)) throw error;
        throw new UnknownOutcomeError(`Lost track of ${label}; its task may still run (${upid}).\n${messageOf(error)}`);
      }
      const exitStatus = stopOnAbort ? await this.stop(upid, label, operation) : undefined;
      // If it finished first, the caller must learn that its work is done.
      if (exitStatus !== undefined && isSuccess(exitStatus)) return exitStatus;
      throw operation.signal.reason;
    }
  }

  /** A reader of the newest percentage, which skips short tasks and reads no line twice. */
  private progressOf(upid: string, operation: Operation): () => Promise<number | undefined> {
    const reports = REPORTS_PROGRESS.test(parseUpid(upid)?.type ?? "");
    const startedAt = this.clock.now();
    let dueAt = startedAt + PROGRESS_EVERY_MS;
    let start = 0;
    return async () => {
      const now = this.clock.now();
      if (!reports || now < dueAt) return undefined;
      dueAt = now + Math.max(PROGRESS_EVERY_MS, Math.min((now - startedAt) / 10, 10_000));
      const lines = await readLog(this.connection, upid, operation, { start, patienceMs: 0 }).catch(() => []);
      start += lines.length;
      return lines.map(percentIn).findLast((percent) => percent !== undefined);
    };
  }

  private async stop(upid: string, label: string, { status, warn }: Operation): Promise<string | undefined> {
    const cleanUp: Operation = { signal: AbortSignal.timeout(STOP_TIMEOUT_MS), status, warn };
    status(`${label}: stopping`);
    try {
      await this.connection.send({ method: "DELETE", path: taskPath(upid), repeatable: true }, cleanUp);
      return await this.watcher.exitStatus(upid, cleanUp);
    } catch (error) {
      warn(`Could not stop ${label} (${messageOf(error)}). Look for ${upid} in PVE's task list.`);
      return undefined;
    }
  }
}

function isSuccess(exitStatus: string): boolean {
  return /^(OK|WARNINGS: \d+)$/.test(exitStatus);
}
