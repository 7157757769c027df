import {
  badParams,
  type Caller,
  failure,
  flag,
  formats,
  formatted,
  list,
  needs,
  needsAny,
  route,
  splitList,
  text,
  checkDigest,
} from "../core";
import { type Config, digestOf, type Guest, isSet, pendingRows, withPending } from "../guests/guest";
import { presentConfig } from "../guests/kind";
import { checkAddedToReplicated } from "../guests/replicable";
import { checkLock, type GuestAddress, loadGuest, withGuest } from "../guests/store";
import { changeConfig } from "./changes";
import { mountsOf } from "./mounts";
import { checkBridges, interfacesOf } from "./nics";
import { options, optionsIn, presentOption } from "./options";
import { checkChanges, CONFIG_PRIVILEGES } from "./permissions";

export const addressOf = ({ node, params }: { node: string; params: { vmid: number } }): GuestAddress => ({
  type: "lxc",
  node,
  vmid: params.vmid,
});

export const audit = needs("/vms/{vmid}", "VM.Audit");
export const digestParam = text({ maxLength: 40 });

/** Whoever may not change a container's variables cannot read any config that has some. */
function checkReadable(caller: Caller, { vmid }: Guest, ...sections: Config[]): void {
  if (sections.some(({ env }) => env !== undefined)) caller.require(`/vms/${vmid}`, "VM.Config.Options");
}

function presentSection(caller: Caller, guest: Guest, current: boolean, snapshot?: string): object {
  const config = snapshot ? guest.snapshots.get(snapshot) : current ? guest.config : withPending(guest);
  if (!config) throw failure(`snapshot '${snapshot}' does not exist`);
  checkReadable(caller, guest, config);
  const lines = (snapshot ? guest.snapshotRawLines.get(snapshot) : guest.rawLines) ?? [];
  return { ...presentConfig("lxc", config), ...(lines.length > 0 && { lxc: lines }), digest: digestOf(guest) };
}

function checkKeys(name: "delete" | "revert", keys: readonly string[], set: Readonly<Record<string, string>>): void {
  for (const key of keys) {
    if (!(key in options)) throw badParams({ [name]: `unknown option '${key}'` });
    if (key in set) throw badParams({ [name]: `you can't use '-${key}' and -${name} ${key}' at the same time` });
  }
}

export const configRoutes = [
  route(
    "GET /nodes/{node}/lxc/{vmid}/config",
    { params: { current: flag(), snapshot: formatted(formats.configId, { maxLength: 40 }) }, allow: audit },
    (call) => {
      const { current, snapshot } = call.params;
      return presentSection(call.caller, loadGuest(call.cluster, addressOf(call)), current === 1, snapshot);
    },
  ),

  route("GET /nodes/{node}/lxc/{vmid}/pending", { allow: audit }, (call) => {
    const guest = loadGuest(call.cluster, addressOf(call));
    checkReadable(call.caller, guest, guest.config, guest.pending);
    return pendingRows(guest, presentOption);
  }),

  route("GET /nodes/{node}/lxc/{vmid}/interfaces", { allow: audit, daemon: true }, (call) =>
    interfacesOf(call.cluster, loadGuest(call.cluster, addressOf(call))),
  ),

  route(
    "PUT /nodes/{node}/lxc/{vmid}/config",
    {
      params: { ...options, delete: list(formats.configId), revert: list(formats.configId), digest: digestParam },
      allow: needsAny("/vms/{vmid}", ...CONFIG_PRIVILEGES),
    },
    async (call) => {
      const { cluster, params } = call;
      const set = optionsIn(params);
      const [remove, revert] = [splitList(params.delete), splitList(params.revert)];
      if (Object.keys(set).length === 0 && params.delete === undefined && params.revert === undefined) {
        throw failure("no options specified");
      }
      await withGuest(cluster, addressOf(call), async (guest) => {
        checkLock(guest);
        checkDigest(params.digest, digestOf(guest));
        checkKeys("revert", revert, set);
        checkKeys("delete", remove, set);
        const { vmid, config, pending, pendingDelete } = guest;
        const removals = Object.fromEntries([...remove, ...revert].map((key) => [key, undefined]));
        checkChanges(call, { vmid, config, unprivileged: isSet(config.unprivileged) }, { ...removals, ...set });
        checkAddedToReplicated(
          cluster,
          vmid,
          mountsOf(set).map(([, mount]) => ({ ...mount, volid: mount.volume })),
        );

        // The file is saved only if every key went well, though a volume that was made on the way stays.
        const draft = {
          ...guest,
          config: { ...config },
          pending: { ...pending },
          pendingDelete: new Map(pendingDelete),
        };
        const errors = await changeConfig(cluster, draft, { set, remove, revert });
        if (Object.keys(errors).length > 0) throw badParams(errors);
        Object.assign(guest, { config: draft.config, pending: draft.pending, pendingDelete: draft.pendingDelete });
        checkBridges(cluster, guest.node, guest.config);
      });
      return null;
    },
  ),
];
