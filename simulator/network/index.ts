/* The routes of a node's interfaces, staged and applied. */
import { anyUser, type Call, type Cluster, flag, list, needs, oneOf, route, type SimulatorModule } from "../core";
import { ask, bridgeLookup, bridgeNeeded } from "../guests/hooks";
import { runningVnets } from "../sdn/store";
import { describeChanges } from "./changes";
import { createInterface, deleteInterface, findInterface, interfaceParams, TYPES, updateInterface } from "./edit";
import { reloadNetwork } from "./reload";
import { addBridge, type Interface, isBridge, networkOf } from "./store";

export { addBridge, addNic, networkOf } from "./store";

bridgeNeeded.on(addBridge);

bridgeLookup.on((cluster, { node, name }) => {
  const { active, applied } = networkOf(cluster, node);
  if (!active.has(name)) return undefined;
  const bridge = applied.get(name);
  if (bridge) return isBridge(bridge) ? { mtu: Number(bridge.mtu ?? 1500) } : undefined;
  const zone = runningVnets(cluster, node).find(({ vnet }) => vnet.vnet === name)?.zone;
  return zone && { zone: String(zone.zone), mtu: Number(zone.mtu ?? 1500) };
});

/** Whether a guest on the node can start with this bridge or vnet. One that is only staged does not count. */
export const bridgeExists = (cluster: Cluster, node: string, name: string): boolean =>
  ask(bridgeLookup, cluster, { node, name }) !== undefined;

const mayModify = needs("/nodes/{node}", "Sys.Modify");
const { iface } = interfaceParams;

function listVnets({ cluster, caller, node }: Call): object[] {
  return runningVnets(cluster, node)
    .filter(({ vnet }) => caller.hasAny(`/sdn/zones/${String(vnet.zone)}/${String(vnet.vnet)}`, "SDN.Audit", "SDN.Use"))
    .map(({ vnet, zone }) => ({
      iface: vnet.vnet,
      type: "vnet",
      active: "1",
      ipam: zone.ipam ? 1 : 0,
      vlanaware: vnet.vlanaware ? 1 : 0,
      comments: vnet.alias ?? null,
    }));
}

function listInterfaces(call: Call): object[] {
  const network = networkOf(call.cluster, call.node);
  const filter = call.params.type?.toString();
  const wanted = (settings: Interface): boolean =>
    [undefined, "include_sdn", settings.type].includes(filter) || (isBridge(settings) && /^any_/.test(filter ?? ""));
  const visible = (name: string, settings: Interface): boolean =>
    !isBridge(settings) || call.caller.hasAny(`/sdn/zones/localnetwork/${name}`, "SDN.Audit", "SDN.Use");

  call.attach({ changes: describeChanges(network) });
  const rows = [...(network.staged ?? network.applied)]
    .filter(([name, settings]) => wanted(settings) && visible(name, settings))
    .map(([name, settings]) => ({ ...settings, iface: name, active: network.active.has(name) ? 1 : undefined }));
  return /^(any_bridge|include_sdn|vnet)$/.test(filter ?? "") ? [...rows, ...listVnets(call)] : rows;
}

export const networkModule: SimulatorModule = {
  routes: [
    route(
      "GET /nodes/{node}/network",
      { params: { type: oneOf(`${TYPES} any_bridge any_local_bridge include_sdn`) }, allow: anyUser },
      listInterfaces,
    ),
    route(
      "GET /nodes/{node}/network/{iface}",
      { params: { iface }, allow: needs("/nodes/{node}", "Sys.Audit") },
      ({ cluster, node, params }) => {
        const { staged, applied, active } = networkOf(cluster, node);
        return { ...findInterface(staged ?? applied, params.iface), active: active.has(params.iface) ? 1 : undefined };
      },
    ),
    route("POST /nodes/{node}/network", { params: interfaceParams, allow: mayModify }, createInterface),
    route(
      "PUT /nodes/{node}/network/{iface}",
      { params: { ...interfaceParams, delete: list() }, allow: mayModify },
      updateInterface,
    ),
    route("DELETE /nodes/{node}/network/{iface}", { params: { iface }, allow: mayModify }, deleteInterface),
    route("PUT /nodes/{node}/network", { params: { "regenerate-frr": flag({ only: 9 }) }, allow: mayModify }, (call) =>
      call.task("srvreload", "networking", (task) => reloadNetwork(call.cluster, task)),
    ),
    route("DELETE /nodes/{node}/network", { allow: mayModify }, ({ cluster, node }) => {
      networkOf(cluster, node).staged = undefined;
    }),
  ],
};
