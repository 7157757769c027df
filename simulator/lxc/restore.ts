import { failure, parseSize, type Task } from "../core";
import { readArchive } from "../guests/archives";
import { type Config, type Guest, isSet } from "../guests/guest";
import { checkBridgeUse } from "../guests/permissions";
import { volumesOf } from "../storage";
import type { CreateCall } from "./create-params";
import { allocated, isMountKey, mountsOf, mountType, printMount } from "./mounts";
import { completeNic, isNicKey, parseNic } from "./nics";
import { makeTemplate } from "./volumes";

/** Every volume anew on one storage, at its old size, even one that the backup left out. */
function recoveredMounts({ caller, params }: CreateCall, archived: Config): Config {
  const entries = mountsOf(archived).map(([key, mount]): [string, string] => {
    const type = mountType(mount);
    if (type !== "volume" && !caller.isRoot)
      throw failure(`restoring '${key}' to ${type} mount is only possible for root`);
    if (type !== "volume") return [key, printMount(key, mount)];
    const gibibytes = (parseSize(mount.size ?? "") ?? 0) / 1024 ** 3;
    return [key, printMount(key, { ...mount, size: undefined, volume: `${params.storage ?? "local"}:${gibibytes}` })];
  });
  return Object.fromEntries(entries);
}

/** A request that names `rootfs` gets only the mounts that it names: the archive's others are folded into those. */
export async function restoreInto(call: CreateCall, draft: Guest, mounts: Config, task: Task): Promise<void> {
  const { cluster, caller, node, params } = call;
  task.log(`recovering backed-up configuration from '${params.ostemplate}'`);
  const archive = readArchive(cluster, node, params.ostemplate);
  if (archive.type !== "lxc") throw failure("ERROR: archive contains no configuration file");
  const { config } = draft;
  if (params.unprivileged === undefined && isSet(archive.config.unprivileged)) config.unprivileged = "1";
  if (cluster.pve >= 9 && !config.unprivileged) caller.require("/", "Sys.Modify");

  for (const [key, wanted] of mountsOf(mounts.rootfs ? mounts : recoveredMounts(call, archive.config))) {
    const mount = await allocated(cluster, draft, wanted, (line) => task.log(line));
    config[key] = printMount(key, mount);
    const saved = archive.volumes.find((volume) => volume.key === key);
    if (saved && mountType(mount) === "volume") volumesOf(cluster).get(node, mount.volume).data = saved.data;
  }
  task.log(`restoring '${params.ostemplate}' now..`);
  await task.spend("vzrestore", 3000);

  for (const [key, value] of Object.entries(archive.config)) {
    if (isMountKey(key) || key === "unprivileged" || key === "template") continue;
    if (isNicKey(key) && config[key] === undefined) checkBridgeUse(call, parseNic(value));
    if (isNicKey(key) && params.unique) config[key] = completeNic(cluster, value, { newMac: true });
    config[key] ??= value;
  }
  if (caller.isRoot) draft.rawLines = [...archive.rawLines];
  else if (archive.rawLines.length > 0) task.warn("skipping custom lxc options, restore manually as root:");
  if (isSet(archive.config.template)) await makeTemplate(cluster, draft);
}
