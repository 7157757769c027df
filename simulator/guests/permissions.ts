import { accessState } from "../access/store";
import { type Caller, type Cluster, forbidden, splitList } from "../core";
import { checkTagChange } from "./datacenter";
import { ask, bridgeLookup } from "./hooks";
import { allGuests } from "./store";

/** Who asks, and where. A route's `Call` is one. */
export interface Requester {
  cluster: Cluster;
  caller: Caller;
  node: string;
}

export function checkPoolExists(cluster: Cluster, pool: string | undefined): void {
  if (pool !== undefined && !accessState(cluster).pools.has(pool)) throw forbidden(`pool '${pool}' does not exist`);
}

/** One of the privileges, on the guest or on the pool that it is about to join. */
export function checkGuestPrivilege(
  caller: Caller,
  { vmid, pool }: { vmid: number; pool?: string },
  ...privileges: string[]
): void {
  if (pool && caller.hasAny(`/pool/${pool}`, ...privileges)) return;
  caller.requireAny(`/vms/${vmid}`, ...privileges);
}

export function checkBridgeUse(
  { cluster, caller, node }: Requester,
  { bridge, tag, trunks }: { bridge?: string; tag?: number; trunks?: string },
): void {
  if (!bridge || caller.isRoot) return;
  const zone = ask(bridgeLookup, cluster, { node, name: bridge })?.zone ?? "localnetwork";
  const path = `/sdn/zones/${zone}/${bridge}`;
  const vlans = [...(tag ? [tag] : []), ...splitList(trunks)];
  if (!tag) caller.require(path, "SDN.Use");
  for (const vlan of vlans) caller.require(`${path}/${vlan}`, "SDN.Use");
}

export const tagsInUse = (cluster: Cluster): string[] => [
  ...new Set(allGuests(cluster).flatMap(({ config }) => splitList(config.tags))),
];

export function checkTagPermissions(requester: Requester, vmid: number, before?: string, after?: string): void {
  checkTagChange(requester, vmid, { before, after, inUse: () => tagsInUse(requester.cluster) });
}
