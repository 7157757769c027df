import type { Config } from "../../../fields";
import type { Context } from "../../../lifecycle";
import { isForbidden, type Pve, url } from "../../../pve";
import { canSend } from "../../shared/storage-types";
import { storagesOn } from "../../shared/storages";
import { formatOf, ownerOf, storageOf, storagesOf } from "../../shared/volumes";
import { VMID } from "../fields";
import { plansBridge } from "../../shared/planned";
import { cargoOf, type Traveller, wantedStorage } from "./cargo";
import { findRoute, type Route } from "./route";

/** How a guest gets to one node. */
export interface Passage extends Route {
  /** The cloud-init drive cannot be sent, so it is made anew on the other node, on this storage. */
  readonly regenerates?: { slot: string; storage?: string };
}

/** How the guest's volumes reach a node, or else what is wrong with that node, to follow its name. */
export async function passageTo(
  pve: Pve,
  traveller: Traveller,
  node: string,
  takesMap: boolean,
): Promise<Passage | string> {
  const { model, config, storages: source } = traveller;
  const cargoes = cargoOf(traveller);
  const target = await storagesOn(
    pve,
    node,
    cargoes.flatMap(({ wanted }) => wanted ?? []),
  );
  const hidden = storagesOf([...traveller.disks, ...cargoes].map(({ volume }) => volume)).filter(
    (name) => !source.has(name),
  );
  const content = model.api === "qemu" ? "images" : "rootdir";
  const formatOn = model.mobility.formatOn.bind(model.mobility);
  const route = findRoute(cargoes, { source, target, hidden, content, takesMap, formatOn });
  if (typeof route === "string") return route;

  const drive = traveller.disks.find(({ isGenerated, volume }) => isGenerated && ownerOf(volume) === config[VMID]);
  const origin = storageOf(drive?.volume ?? "") ?? "";
  const from = source.get(origin);
  if (!drive || !from) return route;
  const wanted = wantedStorage(traveller, drive);
  const arrives = route.map.get(origin) ?? (takesMap && !from.shared ? wanted : undefined) ?? origin;
  const to = target.get(arrives);
  const isSent = to && (wanted ?? arrives) === arrives && (from.shared || canSend(from, to, formatOf(drive.volume)));
  if (isSent) return { ...route, map: new Map([...route.map, [origin, arrives]]) };
  const storage = [wanted, route.legs.find(({ cargo }) => storageOf(cargo.volume) === origin)?.ends, origin].find(
    (name) => target.has(name ?? ""),
  );
  return { ...route, regenerates: { slot: drive.slot, storage } };
}

const bridgesIn = (config: Config): string[] =>
  Object.entries(config).flatMap(
    ([key, raw]) => (/^net\d+$/.test(key) && /(?:^|,)bridge=([^,]+)/.exec(raw)?.[1]) || [],
  );

/** A bridge that the guest uses and the node lacks. One that the login cannot see on the guest's own node does not count. */
export async function missingBridge(
  context: Context,
  pve: Pve,
  config: Config,
  from: string,
  node: string,
): Promise<string | undefined> {
  const needed = bridgesIn(config).filter((name) => !plansBridge(context, name, [node]));
  if (needed.length === 0) return undefined;
  const on = (name: string): Promise<string[]> =>
    pve.getShared<{ iface: string }[]>(url`/nodes/${name}/network`, { type: "any_bridge" }).then(
      (rows) => rows.map(({ iface }) => iface),
      (error: unknown) => (isForbidden(error) ? [] : Promise.reject(error as Error)),
    );
  const [here, there] = await Promise.all([on(from), on(node)]);
  return there.length > 0 ? needed.find((name) => here.includes(name) && !there.includes(name)) : undefined;
}
