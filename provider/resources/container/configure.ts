import { formatSize, isVirtual } from "../../fields";
import type { Change } from "../../plan";
import { type Guest, type Step, currentOf, formerDrive, isProtected, unusedSlots } from "../guest";
import { ownerOf } from "../shared/volumes";
import { LXC_FIELDS, writeLxcLines } from "./lxc-lines";
import { moveVolume } from "./migration";
import { volumesIn } from "./mount-fields";
import { isMountKey, mebibytesOf, mountParameter, parseMount } from "./mount-format";
import { isNicKey, nicParameter } from "./networks";

export async function writeOptions(guest: Guest, changes: readonly Change[]): Promise<void> {
  const mounts = changes.filter(({ key }) => isMountKey(key));
  // These come first: a pending change would hold the old volume and size, and bring them back at the restart.
  for (const change of mounts) await moveAndGrow(guest, change);

  const set: Record<string, string> = {};
  const unset: string[] = [];
  const allocatesOn: string[] = [];
  for (const change of changes.filter(({ key }) => !isVirtual(key) && key !== "unprivileged")) {
    const { key, after } = change;
    if (after === undefined && key === "memory") set[key] = "512";
    else if (after === undefined) unset.push(key);
    else if (!isMountKey(key)) set[key] = isNicKey(key) ? nicParameter(key, after) : after;
    else {
      const mount = mountToWrite(guest, change);
      if (mountParameter(mount) !== mountParameter(parseMount(guest.live[key]))) set[key] = mountParameter(mount);
      if (mount.volume === undefined && mount.storage) allocatesOn.push(mount.storage);
    }
  }
  const released = mounts
    .flatMap(({ before }) => parseMount(before).volume ?? [])
    .filter((volume) => (ownerOf(volume) ?? String(guest.vmid)) !== String(guest.vmid));
  guest.remember({ released: [...guest.state.released, ...released] });
  await write(guest, set, unset, allocatesOn);

  const lines = changes.filter(({ key }) => key in LXC_FIELDS);
  if (lines.length > 0) await writeLxcLines(guest, lines);
}

/** PVE lists even another id's volume as unused once it is detached, and then refuses to migrate. Unlisting it erases nothing. */
export const unlistForeignVolumes: Step = ({ state: { released }, live }) => {
  if (released.length === 0) return [];
  const slots = Object.entries(unusedSlots(live)).filter(([, volume]) => released.includes(volume));
  const mounted = volumesIn(currentOf(live));
  return [
    {
      async run(guest) {
        await guest.write(
          {},
          slots.map(([key]) => key),
        );
        guest.remember({ released: released.filter((volume) => mounted.includes(volume)) });
      },
    },
  ];
};

/** The declared options around the volume as it is now. */
function mountToWrite({ live, ledger }: Guest, change: Change): Record<string, string> {
  const wanted = parseMount(change.after);
  const isBlank = wanted.volume === undefined && wanted.hostPath === undefined;
  const former = isBlank ? formerDrive(change, ledger, wanted.size !== undefined) : undefined;
  if (former) {
    const { volume = "", size = "" } = parseMount(former);
    return { ...(wanted.mp === undefined && parseMount(former)), ...wanted, volume, size };
  }
  if (wanted.volume === undefined || wanted.volume !== parseMount(change.before).volume) return wanted;
  const [next, current] = [parseMount(live[change.key]), parseMount(currentOf(live)[change.key])];
  const { size: _, ...options } = wanted;
  const size = (current.volume === next.volume ? current : next).size;
  return { ...options, volume: next.volume ?? wanted.volume, ...(size && { size }) };
}

async function moveAndGrow(guest: Guest, { key, before, after }: Change): Promise<void> {
  const { pve, path, label } = guest;
  const [old, wanted] = [parseMount(before), parseMount(after)];
  if (old.volume === undefined || old.volume !== wanted.volume) return;

  if (wanted.storage && wanted.storage !== old.storage) {
    await moveVolume(guest, { slot: key, volume: old.volume }, { storage: wanted.storage });
  }

  const current = parseMount(currentOf(guest.live)[key]);
  const isMounted = current.volume === parseMount(guest.live[key]).volume;
  if (isMounted && mebibytesOf(wanted.size) > mebibytesOf(current.size)) {
    const params = { disk: key, size: `${mebibytesOf(wanted.size)}M`, digest: guest.live.digest };
    await pve.task("PUT", `${path}/resize`, params, { label: `growing ${key} of ${label}` }).catch((error: unknown) => {
      // An earlier resize lost quorum after it had grown the volume.
      if (!String(error).includes("already at specified size")) throw error;
      return guest.write({
        [key]: mountParameter({ ...current, size: formatSize(mebibytesOf(wanted.size) * 2 ** 20) }),
      });
    });
    await guest.reread();
  }
}

async function write(guest: Guest, set: Record<string, string>, unset: string[], allocatesOn: string[]): Promise<void> {
  const keys = [...Object.keys(set), ...unset];
  if (keys.length === 0) return;
  // PVE changes no mount of a protected container. The review lets this through only if it is new or loses its protection.
  if (keys.some(isMountKey) && isProtected(guest.live)) {
    await guest.write({ protection: false });
    if (!keys.includes("protection")) set.protection = "1";
  }
  // Unlike a VM, a running container that refuses one change keeps none of them, not even as pending.
  const { digest } = guest.live;
  await guest.write(set, unset, { allocatesOn }).catch((error: unknown) => {
    if (/unable to hotplug/.test(String(error))) guest.remember({ refused: keys });
    throw error;
  });
  if (guest.isRunning && guest.live.digest === digest) guest.owe("restart");
}
