import { type Cluster, Hook } from "../core";
import type { Guest } from "./guest";

/** The answer of the first listener that has one. */
export const ask = <Event, Result>(
  hook: Hook<Event, Result | undefined>,
  cluster: Cluster,
  event: Event,
): Result | undefined => hook.collect(cluster, event).find((answer) => answer !== undefined);

/** An option of datacenter.cfg as its file holds it, such as `tag-style` or `next-id`. */
export const datacenterOption = new Hook<string, string | undefined>();

export const nodeResolver = new Hook<string, { search?: string; servers: string[] } | undefined>();

/** A bridge or a vnet that is up on a node. Only a vnet has a zone. */
export const bridgeLookup = new Hook<{ node: string; name: string }, { mtu?: number; zone?: string } | undefined>();

/** A loaded guest names this bridge, so it must exist on every node. */
export const bridgeNeeded = new Hook<string>();

/** The nodes on which a mapping has a device. */
export const mappingLookup = new Hook<
  { type: "pci" | "usb" | "dir"; id: string },
  { nodes: string[]; liveMigration?: boolean } | undefined
>();

/** The nodes that a guest is replicated to. */
export const replicationTargets = new Hook<number, string[] | undefined>();

/** A guest's entry among the HA resources. Requests return at once; the manager acts later. */
export interface HaService {
  /** False in the state `ignored`. */
  managed: boolean;
  /** The manager's view, such as `started` or `request_stop`. */
  state?: string;
  group?: string;
  /** The resources that HA moves along with it. */
  movesWith: string[];
  requestStart(): void;
  requestStop(timeoutSeconds: number): void;
  requestMigrate(target: string): void;
}

export const haLookup = new Hook<Guest, HaService | undefined>();

/** A guest was created with `ha-managed`. */
export const haAdded = new Hook<{ guest: Guest; state: "started" | "stopped" }>();

export function managedService(cluster: Cluster, guest: Guest | undefined): HaService | undefined {
  const service = guest && ask(haLookup, cluster, guest);
  return service?.managed ? service : undefined;
}

/** The `ha` member of `status/current`. */
export function haStatus(cluster: Cluster, guest: Guest): object {
  const service = managedService(cluster, guest);
  return service ? { managed: 1, state: service.state ?? null, group: service.group } : { managed: 0 };
}
