import { addGuestToPool } from "../access/membership";
import { anyUser, badParams, errorText, failure, forbidden, prefixErrors, route, type Task } from "../core";
import { type Config, emptyFile, type Guest } from "../guests/guest";
import { haAdded } from "../guests/hooks";
import { isUnusedKey } from "../guests/kind";
import { checkPoolExists } from "../guests/permissions";
import { checkIdFree, claimGuest, lockGuest, removeGuest } from "../guests/store";
import { checkVolumeAccess, storagesOf, volumesOf } from "../storage";
import { changeConfig } from "./changes";
import { addressOf } from "./config";
import { type CreateCall, createParams } from "./create-params";
import { detectOsType, install, warnOfNesting } from "./installation";
import { allocated, isMountKey, mountsOf, mountType, newVolumeIn, printMount, storageOf } from "./mounts";
import { optionsIn } from "./options";
import { checkChanges } from "./permissions";
import { startTask } from "./power";
import { restoreInto } from "./restore";

const PUBLIC_KEY = /(^|\s)(ssh|ecdsa|sk)-\S+\s+AAAA[\w+/]+=*(\s|$)/;

function checkKeys(keys = ""): void {
  const lines = keys.split("\n").filter((line) => !/^\s*(#|$)/.test(line));
  if (!lines.every((line) => PUBLIC_KEY.test(line))) throw failure("SSH public key validation error");
}

function checkStorage({ cluster, caller, node }: CreateCall, id: string): void {
  if (!storagesOf(cluster).enabled(id, node).holds("rootdir")) {
    throw badParams({ storage: `storage '${id}' does not support container directories` });
  }
  caller.require(`/storage/${id}`, "Datastore.AllocateSpace");
}

/** Checks the request in PVE's order. Returns the mounts that it asks for, and the rest of the config. */
async function checkRequest(call: CreateCall): Promise<{ mounts: Config; config: Config }> {
  const { cluster, caller, params } = call;
  const { vmid, pool, restore, storage = "local" } = params;
  const unprivileged = (params.unprivileged ?? (cluster.pve >= 9 && !restore ? 1 : 0)) === 1;
  if (cluster.pve >= 9 && !restore && !unprivileged) caller.require("/", "Sys.Modify");
  checkIdFree(cluster, vmid);
  checkKeys(params["ssh-public-keys"]);
  checkPoolExists(cluster, pool);
  if (!caller.has(`/vms/${vmid}`, "VM.Allocate") && !(pool && caller.has(`/pool/${pool}`, "VM.Allocate")))
    throw forbidden();

  const given = Object.entries(optionsIn(params)).filter(([key]) => key !== "unprivileged" && !isUnusedKey(key));
  const mounts = Object.fromEntries(
    given.filter(([key]) => isMountKey(key)).map(([key, value]) => [key, value.replace(/^[\d.]+$/, `${storage}:$&`)]),
  );
  const set = Object.fromEntries(given.filter(([key]) => !isMountKey(key)));
  checkChanges(call, { vmid, pool, unprivileged, config: {} }, { ...set, ...mounts });
  checkVolumeAccess(call, params.ostemplate, { vmid, content: restore ? "backup" : "vztmpl" });
  if (Object.keys(mounts).length > 0 && !mounts.rootfs) {
    throw failure("mount points configured, but 'rootfs' not set - aborting");
  }
  for (const [, mount] of mountsOf(mounts)) if (mountType(mount) === "volume") checkStorage(call, storageOf(mount));
  if (!mounts.rootfs) checkStorage(call, storage);

  const draft: Guest = { ...addressOf(call), ...emptyFile() };
  await changeConfig(cluster, draft, { set });
  return { mounts, config: { ...draft.config, ...(unprivileged && { unprivileged: "1" }) } };
}

async function unpackInto(call: CreateCall, draft: Guest, mounts: Config, task: Task): Promise<void> {
  const { cluster, node, params } = call;
  const { ostemplate: template, password, storage = "local", bwlimit } = params;
  for (const [key, mount] of mountsOf({ rootfs: `${storage}:4`, ...mounts })) {
    if (mountType(mount) === "volume" && !newVolumeIn(mount)) volumesOf(cluster).get(node, mount.volume);
    draft.config[key] = printMount(key, await allocated(cluster, draft, mount, (line) => task.log(line)));
  }
  const { size } = volumesOf(cluster).get(node, template);
  task.log(`extracting archive '${volumesOf(cluster).path(template)}'`);
  await task.spend("vzcreate", bwlimit ? (size / 1024 / bwlimit) * 1000 : 1500);
  task.log(`Total bytes read: ${size}`);
  draft.config.arch ??= "amd64";
  if (draft.config.ostype !== "unmanaged") draft.config.ostype = detectOsType(template);
  install(cluster, draft, { template, password, sshKeys: params["ssh-public-keys"] });
  warnOfNesting(cluster, draft, task);
}

export const createRoute = route("POST /nodes/{node}/lxc", { params: createParams, allow: anyUser }, async (call) => {
  const { cluster, node, params } = call;
  const { vmid, restore, pool } = params;
  const { mounts, config } = await checkRequest(call);
  const prefix = `unable to ${restore ? "restore" : "create"} CT ${vmid} - `;
  const guest = await prefixErrors(prefix, () => claimGuest(cluster, addressOf(call)));

  async function fill(task: Task): Promise<void> {
    const draft: Guest = { ...guest, ...emptyFile(config) };
    try {
      await (restore ? restoreInto : unpackInto)(call, draft, mounts, task);
    } catch (error) {
      cluster.reportIfBug(error);
      const made = mountsOf(draft.config).filter(([key, { volume }]) => !mounts[key]?.includes(volume));
      for (const [, mount] of made)
        if (mountType(mount) === "volume") await volumesOf(cluster).free(node, mount.volume);
      throw failure(prefix + errorText(error));
    }
    guest.config = { hostname: `CT${vmid}`, memory: "512", swap: "512", ...draft.config };
    guest.rawLines = draft.rawLines;
  }

  return call.task(restore ? "vzrestore" : "vzcreate", vmid, async (task) => {
    await lockGuest(cluster, guest, () => fill(task)).catch((error: unknown) => {
      removeGuest(cluster, guest);
      throw error;
    });
    if (pool) await addGuestToPool(cluster, vmid, pool);
    if (params.start) startTask(call);
    if (params["ha-managed"]) await haAdded.emit(cluster, { guest, state: params.start ? "started" : "stopped" });
  });
});
