import { failure } from "../core";
import type { Config, Guest } from "../guests/guest";
import { volumesOf } from "../storage";
import { snippetFields } from "./devices";
import { cloudInitKey } from "./drives";
import { cloudInitOptions } from "./options";
import { parseFields } from "./property-strings";
import type { Edit } from "./vm";

/** For each option changed while the VM ran, the value on its cloud-init drive, if it had one. */
const changes = new WeakMap<Guest, Map<string, string | undefined>>();
const drives = new WeakMap<Guest, Config>();

export const cloudInitChanges = (guest: Guest): ReadonlyMap<string, string | undefined> =>
  changes.get(guest) ?? new Map();
export const forgetCloudInitChanges = (guest: Guest): void => void changes.delete(guest);

/** The config from which the VM's cloud-init drive was last generated. */
export const generatedFrom = (guest: Guest): Config | undefined => drives.get(guest);

/** Call it before a running VM's option takes the new value. */
export function recordCloudInitChange(guest: Guest, key: string, value: string | undefined): void {
  if (!(key in cloudInitOptions || key === "name" || /^net\d+$/.test(key))) return;
  const recorded = changes.get(guest) ?? new Map<string, string | undefined>();
  if (!recorded.has(key)) recorded.set(key, guest.config[key]);
  if (recorded.get(key) === value) recorded.delete(key);
  changes.set(guest, recorded);
}

export function regenerateCloudInit({ cluster, guest, node, task }: Edit): void {
  if (!cloudInitKey(guest.config)) return;
  for (const volid of Object.values(parseFields(snippetFields, guest.config.cicustom ?? "")).map(String)) {
    if (volumesOf(cluster).parse(volid).content !== "snippets")
      throw failure(`${volid} is not in the snippets directory`);
    volumesOf(cluster).get(node, volid);
  }
  task?.log("generating cloud-init ISO");
  drives.set(guest, { ...guest.config });
  forgetCloudInitChanges(guest);
}
