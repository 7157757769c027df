import { errorText } from "../core";
import { tidyPending } from "../guests/guest";
import { regenerateCloudInit } from "./cloud-init-state";
import { releaseDrive, removeDrive } from "./detach";
import { cloudInitKey, isDriveKey, parseDrive } from "./drives";
import { type Edit, tidyConfig } from "./vm";

/** Applies every pending change of a stopped VM. Those that fail stay pending, and are returned with the reason. */
export async function applyPending(edit: Edit): Promise<Record<string, string>> {
  const { cluster, guest, task } = edit;
  const { config, pending, pendingDelete } = guest;
  const errors: Record<string, string> = {};

  for (const [key, { force }] of [...pendingDelete].sort(([a], [b]) => a.localeCompare(b))) {
    try {
      if (isDriveKey(key) && config[key]) await removeDrive(edit, key, parseDrive(key, config[key]), force);
      pendingDelete.delete(key);
      delete config[key];
    } catch (error) {
      cluster.reportIfBug(error);
      errors[key] = `unable to apply pending change ${key} : ${errorText(error)}\n`;
      task?.log(errors[key].trimEnd());
    }
  }
  tidyPending(guest);

  const attachesCloudInit = cloudInitKey(pending) !== undefined;
  for (const [key, value] of Object.entries(pending)) {
    const old = isDriveKey(key) && config[key] ? parseDrive(key, config[key]) : undefined;
    if (old && old.file !== parseDrive(key, value).file) await releaseDrive(edit, old);
    config[key] = value;
    delete pending[key];
  }
  tidyConfig(guest);
  if (attachesCloudInit) regenerateCloudInit(edit);
  return errors;
}
