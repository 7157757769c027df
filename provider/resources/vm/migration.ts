import { type Config, flag } from "../../fields";
import type { Context, Review } from "../../lifecycle";
import type { Params } from "../../pve";
import { NODE, VMID } from "../guest/fields";
import { localVolumes } from "../shared/storages";
import { ownerOf, storageOf } from "../shared/volumes";
import type { Guest } from "../guest/type";
import { isHostDevice } from "./devices";
import { driveString, drivesOf, fileOf, isCdrom } from "./drive-format";
import type { VmFields } from "./fields";

/** The keys that hold the VM to its node, each with the reason. */
async function ties({ pve }: Pick<Context, "pve">, node: string, config: Config): Promise<Map<string, string>> {
  const drives = drivesOf(config).filter(([, raw]) => !/^(none)?$/.test(fileOf(raw)));
  const local = await localVolumes(
    pve,
    node,
    drives.map(([, raw]) => fileOf(raw)),
  );
  const tied = drives.flatMap(([key, raw]): [string, string][] => {
    const { file = "", shared = "0" } = driveString.parse(raw);
    if (!local.includes(file) || flag.decode(shared)) return [];
    if (storageOf(file) === undefined) return [[key, `is the device ${file} of that node`]];
    if (isCdrom(raw)) return [[key, `holds ${file}, which only that node has`]];
    if (ownerOf(file) !== config[VMID]) return [[key, `is ${file}, which is local to that node and not the VM's own`]];
    return /base-\d+-[^/]*\//.test(file) ? [[key, "is a linked clone on local storage"]] : [];
  });
  const devices = Object.entries(config).filter(([key, raw]) => isHostDevice(key, raw));
  return new Map([...tied, ...devices.map(([key]): [string, string] => [key, "is a device of that node"])]);
}

/** A tie that the same change undoes is no obstacle. */
export async function reviewMigration(
  context: Context,
  { before, plan, inputs, refuse }: Review<VmFields>,
): Promise<void> {
  const node = before[NODE] ?? "";
  for (const [key, reason] of await ties(context, node, before)) {
    if (plan.changes.some((change) => change.key === key)) continue;
    const remedy = 'Remove it, eject it with file: "none", or use shared storage or a mapping.';
    refuse(inputs.node ? "node" : "allowedNodes", `cannot take the VM off ${node}: its ${key} ${reason}. ${remedy}`);
  }
}

export async function prepareMigration(guest: Guest<VmFields>, storageMap: string | undefined): Promise<Params> {
  const { changes } = guest.job.plan();
  const tied = await ties(guest, guest.node, guest.live);
  const releasing = changes.filter(({ key }) => tied.has(key));
  // What takes their place may exist only on the other node, so it is written there.
  const ejected = releasing.filter(({ before = "", after }) => isCdrom(before) && after !== undefined);
  const removed = releasing.filter((change) => change.after === undefined);
  await guest.write(
    Object.fromEntries(ejected.map(({ key }) => [key, "none,media=cdrom"])),
    removed.map(({ key }) => key),
  );
  const online = guest.isRunning || undefined;
  return { online, "with-local-disks": online, targetstorage: storageMap };
}
