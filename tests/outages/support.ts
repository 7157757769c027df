import { storagesOf } from "../../simulator/storage";
import type { TestSimulator } from "../support/simulator";
import { type Stack, useStack } from "../support/stack";

/** Three nodes, with a storage that all of them share. */
export function useCluster(options = {}) {
  const setUp = useStack({ nodes: 3, ...options });
  beforeEach(() => void storagesOf(setUp().sim.cluster).add("shared", "nfs", { content: "images,rootdir,iso" }));
  return setUp;
}

/** How much of PVE's time the work took, in seconds. */
export async function secondsFor({ clock }: TestSimulator, work: () => Promise<unknown>) {
  const startedAt = clock.now();
  await work();
  return (clock.now() - startedAt) / 1000;
}

/** The provider's requests during some work, as "METHOD path". */
export async function requestsOf(simulator: TestSimulator, work: () => Promise<unknown>) {
  const before = simulator.providerRequests().length;
  await work();
  return simulator
    .providerRequests()
    .slice(before)
    .map(({ method, path }) => `${method} ${path}`);
}

export function pointAt(stack: Stack, ...nodes: string[]) {
  const [endpoint, ...fallbackEndpoints] = nodes.map((node) => stack.simulator.endpoints[node]);
  Object.assign(stack.config, { endpoint, fallbackEndpoints });
}
