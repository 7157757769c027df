import { allGuests } from "../../simulator/guests/store";
import { inRoot } from "../../tools/paths";
import type { ExportedStack } from "../../tools/project/project";
import type { RawParams } from "../support/raw-api";
import type { TestSimulator } from "../support/simulator";

export const releasedSchema = inRoot("tests/compatibility/released/schema.json");
export const releasedStacks = inRoot("tests/compatibility/released/stacks");

/** A stack as one version of the provider left it, with what is needed to rebuild its cluster. */
export interface StoredStack {
  program: string;
  state: ExportedStack;
  /** The provider's writes, in order, without the digests and locks of their time. */
  writes: { method: string; path: string; params: RawParams }[];
  /** Each guest's config in the end, because a replay generates other MACs and UUIDs. */
  guests: Record<number, Record<string, string>>;
}

export function captureCluster(simulator: TestSimulator): Pick<StoredStack, "writes" | "guests"> {
  const writes = simulator
    .providerRequests()
    .filter(({ method, path, status }) => method !== "GET" && status === 200 && path !== "/cluster/sdn/lock")
    .map(({ method, path, params: { digest, "lock-token": token, "release-lock": release, ...params } }) => ({
      method,
      path,
      params: params as RawParams,
    }));
  return { writes, guests: Object.fromEntries(allGuests(simulator.cluster).map(({ vmid, config }) => [vmid, config])) };
}

export async function restoreCluster(simulator: TestSimulator, { writes, guests }: StoredStack) {
  for (const { method, path, params } of writes) await simulator.api[method.toLowerCase()](encodeURI(path), params);
  for (const guest of allGuests(simulator.cluster)) guest.config = { ...guests[guest.vmid] };
}
