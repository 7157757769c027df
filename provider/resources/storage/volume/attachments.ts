import { type GuestEntry, type Pve, url } from "../../../pve";
import type { Address } from "../content";
import { listStorages } from "../placement";

export interface Attachment {
  guest: GuestEntry;
  /** `scsi1`, `mp0` */
  slot: string;
}

const DRIVE = /^((ide|sata|scsi|virtio|mp|efidisk|tpmstate)\d+|rootfs)$/;

/** The guests that have a volume as a drive. PVE keeps no index of that, so each one that could is read. */
export async function attachmentsOf(
  pve: Pve,
  { node, storage, volid }: Address,
  { onlineOnly = false } = {},
): Promise<Attachment[]> {
  const [guests, storages] = await Promise.all([pve.guests(), listStorages(pve)]);
  const isShared = Boolean(storages.find((entry) => entry.storage === storage)?.shared);
  const skipped = onlineOnly && isShared ? await pve.offlineNodes() : [];
  const candidates = guests.filter((guest) => (isShared || guest.node === node) && !skipped.includes(guest.node));
  const found = candidates.map(async (guest) => {
    const config = await pve.getIfExists<Record<string, unknown>>(
      url`/nodes/${guest.node}/${guest.type}/${guest.vmid}/config`,
      { current: true },
    );
    return Object.entries(config ?? {})
      .filter(
        ([key, value]) =>
          DRIVE.test(key) &&
          String(value)
            .split(",")
            .some((part) => part.replace(/^(file|volume)=/, "") === volid),
      )
      .map(([slot]) => ({ guest, slot }));
  });
  return (await Promise.all(found)).flat();
}
