import { toConfig } from "../../fields";
import type { Context } from "../../lifecycle";
import { isForbidden } from "../../pve";
import { GUEST_TOKENS, guestPath } from "../guest";
import { volumeIn, volumesNamedIn } from "../shared/attachments";
import { canSnapshot } from "../shared/storage-types";
import { storagesOn } from "../shared/storages";
import { formatOf, storageOf } from "../shared/volumes";

/** Why PVE would take no snapshot of a guest. Its own refusal names no disk. */
export async function snapshotObstacle({ pve, planned }: Context, vmid: number): Promise<string | undefined> {
  // What this preview changes in the guest may be the very remedy.
  if (Object.values(GUEST_TOKENS).some((token) => planned(token).some(({ vmId }) => vmId === vmid))) return undefined;
  const guest = (await pve.guests()).find((entry) => entry.vmid === vmid);
  if (!guest) return undefined;
  const [config, storages] = await Promise.all([
    pve
      .getIfExists<object>(`${guestPath(guest.type, guest.node, vmid)}/config`, { current: true })
      .catch((error: unknown) => (isForbidden(error) ? undefined : Promise.reject(error as Error))),
    storagesOn(pve, guest.node),
  ]);
  const drives = toConfig(config ?? {});
  const media = Object.values(drives).flatMap((raw) => (raw.includes("media=cdrom") && volumeIn(raw)) || []);
  const unfit = volumesNamedIn(drives).flatMap((volume) => {
    const storage = storages.get(storageOf(volume) ?? "");
    const fits = !storage || media.includes(volume) || canSnapshot(storage, formatOf(volume));
    return fits ? [] : `${volume} (${formatOf(volume)} on ${storage.type})`;
  });
  if (unfit.length === 0) return undefined;
  const remedy =
    guest.type === "qemu" ? 'Declare format: "qcow2" where the storage holds files, or move it' : "Move it";
  return `Guest ${vmid} cannot have snapshots, as PVE takes none of ${unfit.join(", ")}. ${remedy} to LVM-thin, ZFS or Ceph.`;
}
