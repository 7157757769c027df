import { type Cluster, failure, type Task } from "../core";
import { runningVnets } from "../sdn/store";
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
  if (reloadFault) {
    task.log(reloadFault.log);
    if (reloadFault.endsOk) return;
    throw failure("command 'ifreload -a' failed: exit code 1");
  }
  const started = [...applied].filter(([, { autostart, type }]) => autostart || type === "eth");
  network.active = new Set(started.flatMap(([name, settings]) => [name, ...portsOf(settings)]));
  for (const { vnet, zone } of runningVnets(cluster, node)) {
    const [name, bridge] = [String(vnet.vnet), zone.bridge?.toString()];
    if (bridge === undefined || network.active.has(bridge)) network.active.add(name);
    else task.log(`zone ${String(zone.zone)} : vnet ${name} : can't find bridge ${bridge}`);
  }
}
