import type { Operation } from "./api";
import type { Connection } from "./connection";
import { isRecord, PveError, unexpectedReply } from "./errors";
import { parseUpid } from "./upid";
import { url } from "./url";

const PAGE_LINES = 5000;
/** Of a longer log the last lines are kept. */
export const MAX_LOG_LINES = 100_000;

export function taskPath(upid: string): string {
  const node = parseUpid(upid)?.node;
  if (node === undefined) throw new PveError(`${JSON.stringify(upid)} is not the id of a PVE task.`);
  return url`/nodes/${node}/tasks/${upid}`;
}

/** The log from line `start` on. */
export async function readLog(
  connection: Connection,
  upid: string,
  operation: Operation,
  { start = 0, patienceMs }: { start?: number; patienceMs?: number } = {},
): Promise<string[]> {
  const path = `${taskPath(upid)}/log`;
  let log: string[] = [];
  for (let next = start; ; next += PAGE_LINES) {
    const params = { start: next, limit: PAGE_LINES };
    const { data } = await connection.send({ method: "GET", path, params, patienceMs }, operation);
    if (!Array.isArray(data)) throw unexpectedReply(path, "a list of lines");
    const page = data.map((row) => (isRecord(row) && typeof row.t === "string" ? row.t : ""));
    // PVE makes up this line for an empty log.
    if (next === 0 && page.length === 1 && page[0] === "no content") return [];
    log = [...log, ...page].slice(-MAX_LOG_LINES);
    if (page.length !== PAGE_LINES) return log;
  }
}

/** The percentage in a line of qemu-img, wget, a restore or a migration. */
export function percentIn(line: string): number | undefined {
  const digits = /(?:^|[\s(])(\d{1,3})(?:\.\d+)?%(?! non-contiguous)/.exec(line)?.[1];
  return digits === undefined || Number(digits) > 100 ? undefined : Number(digits);
}

/** The last lines of a log, with only the last of each run of progress lines. */
export function endOfLog(log: readonly string[], count = 15): string[] {
  const isProgress = (line = ""): boolean => percentIn(line) !== undefined;
  return log.filter((line, index) => !(isProgress(line) && isProgress(log[index + 1]))).slice(-count);
}
