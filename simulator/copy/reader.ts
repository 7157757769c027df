import type { Major } from "../core";
import { type Row, rowsIn } from "./format";

/** A read that PVE refused or never answered. */
export class ReadFailure extends Error {
  constructor(
    message: string,
    readonly status?: number,
  ) {
    super(message);
  }
}

export interface Source {
  login: string;
  /** Sends a GET. Any error but a `ReadFailure` ends the copy. */
  get(path: string): Promise<{ data: unknown; changes?: string }>;
  progress?(guestsRead: number, guests: number): void;
}

/** PVE's answers for a feature that is not set up, or that its version lacks. */
const NOT_IN_USE = /not initialized|binary not installed|migrated to rules|ceph\.conf/;
const NAMED_SUBJECTS = 5;

/** PVE may quote a whole command line, twice. The cause comes last. */
const shortened = (reason: string): string =>
  reason.length > 160 ? `${reason.slice(0, 40)}…${reason.slice(-100)}` : reason;

export class Reader {
  readonly replies: Record<string, unknown> = {};
  pve: Major = 9;
  /** The nodes that answer. The first is the one that was contacted. */
  nodes: string[] = [];
  private readonly pending = new Map<string, Promise<unknown>>();
  private readonly failures = new Map<string, { what: string; reason: string; subjects: Set<string> }>();

  constructor(readonly source: Source) {}

  /** For what no copy can do without. */
  async require(path: string): Promise<unknown> {
    const reply = this.pending.get(path) ?? this.source.get(path).then(({ data }) => (this.replies[path] = data));
    this.pending.set(path, reply);
    return reply;
  }

  /** A failure becomes a gap, such as "Snapshots (100, 101): reason". */
  async get(path: string, what: string, subject?: string | number): Promise<unknown> {
    return this.require(path).catch((error: unknown) => this.noteFailure(error, what, subject));
  }

  async rows(path: string, what: string, subject?: string | number): Promise<Row[]> {
    return rowsIn(await this.get(path, what, subject));
  }

  noteFailure(error: unknown, what: string, subject?: string | number): undefined {
    if (!(error instanceof ReadFailure)) throw error;
    if (error.status !== 501 && !NOT_IN_USE.test(error.message)) this.note(what, error.message, subject);
  }

  note(what: string, reason: string, subject?: string | number): void {
    // The same refusal for many guests differs only in their ids.
    const key = `${what} ${reason.replaceAll(String(subject), "")}`;
    const failure = this.failures.get(key) ?? { what, reason, subjects: new Set() };
    if (subject !== undefined) failure.subjects.add(String(subject));
    this.failures.set(key, failure);
  }

  gaps(): string[] {
    const lines = [...this.failures.values()].map(({ what, reason, subjects }) => {
      const named = [...subjects].sort((a, b) => a.localeCompare(b, "en", { numeric: true })).slice(0, NAMED_SUBJECTS);
      const more = subjects.size > named.length ? ` and ${subjects.size - named.length} more` : "";
      return `${what}${named.length > 0 ? ` (${named.join(", ")}${more})` : ""}: ${shortened(reason)}`;
    });
    return lines.sort();
  }
}

/** Starts the work for every item at once. The source limits how many requests are under way. */
export const each = <T>(items: readonly T[], work: (item: T) => Promise<unknown>): Promise<unknown> =>
  Promise.all(items.map(work));
