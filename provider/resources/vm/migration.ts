import { type Config, flag } from "../../fields";
import type { Context, Review } from "../../lifecycle";
import type { Params } from "../../pve";
import { type Guest, NODE, type Step, VMID, isMigrating } from "../guest";
import { localVolumes } from "../shared/storages";
import { ownerOf, storageOf } from "../shared/volumes";
import type { Change } from "../../plan";
import { isHostDevice } from "./devices";
import { EMPTY_DRIVE, driveString, drivesOf, fileOf, isCdrom } from "./drive-format";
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

/** Lets go of what ties the VM to its node, where the plan changes it anyway. */
export const releaseTies: Step<VmFields> = (now) => {
  if (!isMigrating(now)) return [];
  const { plan, live } = now;
  const isEjected = ({ before = "", after }: Change): boolean => isCdrom(before) && after !== undefined;
  return [
    {
      async run(guest) {
        const tied = await ties(guest, guest.node, live);
        const releasing = plan.changes.filter(({ key }) => tied.has(key));
        // What takes an image's place may exist only on the other node, so it is written there.
        await guest.write(
          Object.fromEntries(releasing.filter(isEjected).map(({ key }) => [key, EMPTY_DRIVE])),
          releasing.filter(({ after }) => after === undefined).map(({ key }) => key),
        );
      },
      async undo(guest) {
        const emptied = plan.changes.filter(
          (change) => isEjected(change) && fileOf(guest.live[change.key] ?? "") === "none",
        );
        if (guest.node === live[NODE])
          await guest.write(Object.fromEntries(emptied.map(({ key, before }) => [key, before])));
      },
    },
  ];
};

export function migrationParams({ isRunning }: Pick<Guest, "isRunning">, storageMap: string | undefined): Params {
  const online = isRunning || undefined;
  return { online, "with-local-disks": online, targetstorage: storageMap };
}
