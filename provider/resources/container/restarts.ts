import { type Config, type Finding, type Path, isDevice } from "../../fields";
import type { Change, Edit, Plan } from "../../plan";
import { type Pve, atLeast } from "../../pve";
import { type Downtime, type Subject, restartPaths } from "../guest";
import { LXC_FIELDS } from "./lxc-lines";
import { isMountKey, parseMount, pathOfMount } from "./mount-format";
import { isNicKey } from "./networks";

/** Set where PVE cannot yet plug a device into a running container. */
const COLD_DEVICES = "@coldDevices";

export const readHotplugLimits = async (pve: Pve): Promise<Config> =>
  atLeast(await pve.version(), "9.0") ? {} : { [COLD_DEVICES]: "1" };

export const downtime = (subject: Subject, migrates: boolean): Downtime => ({
  pendingFor: restartPaths(subject, restartsFor),
  restartFor: restartWithoutPending(subject.plan),
  stopFor: stopsFor(subject.plan, migrates),
});

/** A new mount point or device is plugged in at once. PVE unplugs only the first ten cards. */
function restartsFor({ spot }: Edit, { key, before, after }: Change, live: Config): boolean | undefined {
  if (key in LXC_FIELDS) return false;
  if (isNicKey(key)) return after === undefined && key.length > "net9".length;
  if (!isDevice(spot)) return undefined;
  return before !== undefined || (!isMountKey(key) && live[COLD_DEVICES] !== undefined);
}

/** PVE stores these as if they were in effect, but a running container goes on without them. */
function restartWithoutPending({ changes }: Plan): Path | undefined {
  const [lines] = changes.flatMap(({ key }) => LXC_FIELDS[key] ?? []);
  if (lines) return [lines];
  const edits = changes.flatMap(({ key, before, after, edits }) => (isNicKey(key) && before && after ? edits : []));
  return edits.find(({ spot }) => spot.part === "mtu" || spot.part === "trunks")?.spot.path;
}

function stopsFor({ changes }: Plan, migrates: boolean): Finding | undefined {
  if (migrates) return { path: [], message: "PVE cannot migrate a running container" };
  const move = changes.find(({ key, before, after }) => {
    const [old, wanted] = isMountKey(key) ? [parseMount(before), parseMount(after)] : [];
    return old?.volume !== undefined && old.volume === wanted?.volume && old.storage !== wanted.storage;
  });
  return (
    move && {
      path: [...pathOfMount(move.key), "storage"],
      message: "moves a volume, which PVE cannot do while it is mounted",
    }
  );
}
