import { type Pve, url } from "../../pve";
import { askNodes, listNodes } from "../shared/nodes";

/**
 * What PVE's tasks tell of an id since we know its guest: it was `reused`, or its record is `unbroken`. Where state does
 * not say since when, it may only have been `once reused`, before our time or after.
 */
export type History = "reused" | "unbroken" | "once reused" | "unknown";

export interface TaskRow {
  type: string;
  starttime: number;
  status?: string;
}

export interface NodeRecord {
  readonly tasks: readonly TaskRow[];
  /** Whether the login sees everybody's tasks. */
  readonly seesAll: boolean;
  /** Whether the node still has tasks from that time. A reinstall loses them, and so does age. */
  readonly reachesBack: boolean;
}

export function historyIn(records: readonly NodeRecord[], nodeCount: number, since: number | undefined): History {
  const tasks = records.flatMap((record) => record.tasks).filter(({ status = "" }) => /^(OK|WARNINGS)/.test(status));
  const destroys = tasks.filter(({ type }) => /^(qm|vz)destroy$/.test(type));
  if (since === undefined) return destroys.length > 0 ? "once reused" : "unknown";
  const creates = tasks.filter(({ type }) => /^(qm|vz)(create|restore)$/.test(type));
  if ([...destroys, ...creates].some(({ starttime }) => starttime > since)) return "reused";
  // The record counts in seconds, and a replacement destroys and creates within one.
  if (destroys.some(({ starttime }) => starttime === since)) return "unknown";
  const isWhole = records.length === nodeCount && records.every(({ seesAll }) => seesAll);
  return isWhole && records.some(({ reachesBack }) => reachesBack) ? "unbroken" : "unknown";
}

function sinceLastRestore(records: readonly NodeRecord[]): NodeRecord[] {
  const restores = records.flatMap(({ tasks }) => tasks).filter(({ type }) => /^(qm|vz)restore$/.test(type));
  const last = Math.max(...restores.map(({ starttime }) => starttime));
  return records.map((record) => ({ ...record, tasks: record.tasks.filter(({ starttime }) => starttime > last) }));
}

/** More than one guest has in years. */
const ALL = 50_000;

/** It costs three requests a node, and is asked only about a guest whose config no longer proves whose it is. */
async function recordsOf(
  pve: Pve,
  vmid: number,
  since: number | undefined,
): Promise<[NodeRecord[], nodeCount: number]> {
  const read = async (asker: Pve, node: string): Promise<NodeRecord> => {
    const [tasks, older, rights] = await Promise.all([
      asker.get<TaskRow[]>(url`/nodes/${node}/tasks`, { vmid, since, limit: ALL }),
      since === undefined ? [] : asker.get<TaskRow[]>(url`/nodes/${node}/tasks`, { until: since, limit: 1 }),
      asker.getStable<Record<string, object | undefined>>("/access/permissions", { path: `/nodes/${node}` }),
    ]);
    return { tasks, seesAll: "Sys.Audit" in (rights[`/nodes/${node}`] ?? {}), reachesBack: older.length > 0 };
  };
  const [records, nodes] = await Promise.all([askNodes(pve, read), listNodes(pve)]);
  return [[...records.values()], nodes.length];
}

export const historyOf = async (pve: Pve, vmid: number, since: number | undefined): Promise<History> =>
  historyIn(...(await recordsOf(pve, vmid, since)), since);

/** For a guest whose marks match. What was restored with the same marks came from its own backup. */
export async function isReusedDespiteMarks(pve: Pve, vmid: number, since: number | undefined): Promise<boolean> {
  const [records, nodeCount] = await recordsOf(pve, vmid, since);
  return historyIn(sinceLastRestore(records), nodeCount, since) === "reused";
}
