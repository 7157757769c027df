import { type Cluster, defineState } from "../core";
import { type Guest, isTemplate } from "./guest";
import { type GuestFigures, kindOf } from "./kind";

export interface Report extends GuestFigures {
  status: "running" | "stopped";
  template: number;
  uptime: number;
}

const ROUND_MS = 10_000;
const EXPIRY_ROUNDS = 30;

const reports = defineState(() => new Map<number, { round: number; report?: Report }>());
const currentRound = (cluster: Cluster): number => Math.floor((cluster.clock.now() - cluster.bootedAt) / ROUND_MS);

export function liveReport(cluster: Cluster, guest: Guest): Report {
  return {
    ...kindOf(guest.type).figures(cluster, guest),
    status: guest.process ? "running" : "stopped",
    template: Number(isTemplate(guest)),
    uptime: guest.process ? Math.floor((cluster.clock.now() - guest.process.startedAt) / 1000) : 0,
  };
}

/**
 * What the status daemon said of a guest in its latest round. No timer runs: the report is taken at the first look
 * after a round, which comes before any change, because whoever changes a guest looks it up first.
 */
export function lastReport(cluster: Cluster, guest: Guest): Report | undefined {
  const round = currentRound(cluster);
  const last = reports(cluster).get(guest.vmid);
  if (!cluster.hasFiguresOf(guest.node)) return undefined;
  if (last?.round === round) return last.report;
  if (!cluster.isMember(guest.node)) {
    const leftAt = cluster.node(guest.node).absence?.since ?? Infinity;
    const wasReported = last !== undefined && last.round < Math.floor((leftAt - cluster.bootedAt) / ROUND_MS);
    return last?.report ?? (wasReported ? liveReport(cluster, guest) : undefined);
  }
  const report = liveReport(cluster, guest);
  reports(cluster).set(guest.vmid, { round, report });
  return report;
}

/** Until the next round a new guest has no report, or that of the last guest with its id. */
export function awaitFirstReport(cluster: Cluster, vmid: number): void {
  const round = currentRound(cluster);
  const last = reports(cluster).get(vmid);
  reports(cluster).set(vmid, { round, report: last && round - last.round < EXPIRY_ROUNDS ? last.report : undefined });
}

/** For a guest that has been there all along. */
export function reportNow(cluster: Cluster, guest: Guest): void {
  reports(cluster).set(guest.vmid, { round: currentRound(cluster), report: liveReport(cluster, guest) });
}
