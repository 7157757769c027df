import pLimit from "p-limit";
import { type ClusterCopy, readCopy, ReadFailure, type Source } from "../../../simulator/copy";

import { ApiError, type Pve } from "../../pve";
import type { ProviderSettings } from "../../settings";
import { progressOn } from "../discover/report";
import { reading } from "../discover/session";
import type { Terminal } from "../terminal";

const PARALLEL_READS = 12;
/** The client waits out an outage for minutes. A copy does better to go on, and to name what it lacks. */
const PATIENCE_MS = 20_000;

/** All that a copy can do to its original. */
function readsOf(pve: Pve): Source["get"] {
  const limit = pLimit(PARALLEL_READS);
  return (target) =>
    limit(async () => {
      const [path = "", query] = target.split("?");
      const signal = AbortSignal.timeout(PATIENCE_MS);
      try {
        return await pve.withSignal(signal).getEnvelope(path, Object.fromEntries(new URLSearchParams(query)));
      } catch (error) {
        if (signal.aborted) throw new ReadFailure(`no answer to GET ${path} in ${PATIENCE_MS / 1000} s`);
        if (error instanceof ApiError && error.status !== 401) throw new ReadFailure(error.reason.trim(), error.status);
        throw error;
      }
    });
}

export async function readCluster(pve: Pve, terminal: Terminal): Promise<ClusterCopy> {
  // A wrong endpoint or login fails here, with the client's own advice.
  await pve.version();
  return readCopy({ login: pve.principal, get: readsOf(pve), progress: progressOn(terminal) });
}

export const copyCluster = (settings: ProviderSettings, terminal: Terminal): Promise<ClusterCopy> =>
  reading(settings, terminal, ({ pve }) => readCluster(pve, terminal));

/** "3 nodes and 12 guests of PVE 9.2.11" */
export function describeCopy({ replies }: ClusterCopy): string {
  const count = (path: string, noun: string): string => {
    const { length } = (replies[path] ?? []) as unknown[];
    return `${length} ${noun}${length === 1 ? "" : "s"}`;
  };
  const { version } = replies["/version"] as { version: string };
  return `${count("/nodes", "node")} and ${count("/cluster/resources?type=vm", "guest")} of PVE ${version}`;
}
