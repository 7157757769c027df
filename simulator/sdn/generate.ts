import { type Cluster, type Section, splitList } from "../core";
import { namesIn, networkOf } from "../network/store";
import { isInNetwork } from "./addresses";
import { sdnOf } from "./store";

const isIPv6 = (address: string): boolean => address.includes(":");

/** A node reaches the networks of its own addresses, and whatever a default gateway of that family does. */
function routeProblem(cluster: Cluster, node: string, target: string): string | undefined {
  const suffix = isIPv6(target) ? "6" : "";
  const reaches = [...networkOf(cluster, node).applied.values()].some(
    (settings) =>
      settings[`gateway${suffix}`] ?? namesIn(settings[`cidr${suffix}`]).some((cidr) => isInNetwork(target, cidr)),
  );
  return reaches ? undefined : `command '/sbin/ip route get ${target}' failed: exit code 2`;
}

function underlayProblem(cluster: Cluster, node: string, zone: Section): string | undefined {
  const { controllers, fabricNodes } = sdnOf(cluster).running;
  const { bridge, peers, fabric } = controllers.get(String(zone.controller)) ?? zone;
  if (bridge)
    return networkOf(cluster, node).active.has(String(bridge)) ? undefined : `can't find bridge ${String(bridge)}`;
  if (fabric && !fabricNodes.has(`${String(fabric)}_${node}`)) {
    const failed = `could not configure ${String(zone.type).toUpperCase()} zone ${String(zone.zone)}`;
    return `${failed}: node '${node}' does not exist in fabric '${String(fabric)}'`;
  }
  const addresses = splitList(peers);
  const isLocal = [...networkOf(cluster, node).applied.values()].some(({ address }) =>
    addresses.includes(String(address)),
  );
  return addresses[0] === undefined || isLocal ? undefined : routeProblem(cluster, node, addresses[0]);
}

/** Why PVE leaves a vnet out of a node's configuration, with all its subnets. */
export function vnetProblem(cluster: Cluster, node: string, vnet: Section, zone: Section): string | undefined {
  const isRouted = zone.type === "simple" || zone.type === "evpn";
  const snatProblems = [...sdnOf(cluster).running.subnets.values()]
    .filter((subnet) => isRouted && subnet.vnet === vnet.vnet && subnet.snat)
    .map(({ gateway }) => routeProblem(cluster, node, isIPv6(String(gateway)) ? "2001:4860:4860::8888" : "8.8.8.8"));
  return underlayProblem(cluster, node, zone) ?? snatProblems.find(Boolean);
}
