import { type Cluster, failure, type Task } from "../core";
import { vnetProblem } from "../sdn/generate";
import { runningVnets, sdnOf } from "../sdn/store";
import { networkOf, portsOf } from "./store";

/** Makes the staged file the real one, whoever edited it, and brings the node's links in line with it and with SDN. */
export async function reloadNetwork(cluster: Cluster, task: Task): Promise<void> {
  const { node } = task.identity;
  const network = networkOf(cluster, node);
  if (network.staged) network.unparsedAddresses.clear();
  network.applied = network.staged ?? network.applied;
  network.staged = undefined;
  network.reloads += 1;
  await task.spend("srvreload", 1500);

  const { applied, reloadFault } = network;
  const { zones, controllers, fabrics } = sdnOf(cluster).running;
  if (!network.hasDnsmasq && [...zones.values()].some(({ dhcp }) => dhcp)) {
    task.warn("please install the 'dnsmasq' package in order to use the DHCP feature!");
    throw failure(
      "Could not run before_regenerate for DHCP plugin dnsmasq cannot reload with missing 'dnsmasq' package",
    );
  }
  if (!network.sourcesSdn) task.warn("missing 'source /etc/network/interfaces.d/sdn' directive for SDN support!");
  if (reloadFault) task.log(reloadFault.log);
  if (!reloadFault || reloadFault.links) {
    const started = [...applied].filter(([, { autostart, type }]) => autostart || type === "eth");
    network.active = new Set(started.flatMap(([name, settings]) => [name, ...portsOf(settings)]));
    for (const { vnet, zone } of runningVnets(cluster, node)) {
      const problem = vnetProblem(cluster, node, vnet, zone);
      if (problem) task.log(`zone ${String(zone.zone)} : vnet ${String(vnet.vnet)} : ${problem}`);
      else if (network.sourcesSdn) network.active.add(String(vnet.vnet));
    }
    for (const name of reloadFault?.links ?? []) network.active.delete(name);
  }
  if (reloadFault && !reloadFault.endsOk) throw failure("command 'ifreload -a' failed: exit code 1");

  if (network.hasFrr || controllers.size + fabrics.size === 0) return;
  if (cluster.pve === 8) task.warn("missing /usr/lib/frr/frr-reload.py. Please install frr-pythontools package");
  else task.log("frr is not installed, not generating any frr configuration");
}
