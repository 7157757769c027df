import { type Config, flag, propertyString } from "../../fields";
import { type GuestEntry, type Pve, isNodeDown, url } from "../../pve";
import { storagesOn } from "./storages";
import { storageOf, storagesOf } from "./volumes";

export interface Attachment {
  guest: GuestEntry;
  /** `scsi1`, `mp0` */
  slot: string;
  volume: string;
  /** It gets the volume only at its next start. */
  isPending: boolean;
}

const DRIVE = /^((ide|sata|scsi|virtio|mp|efidisk|tpmstate)\d+|rootfs)$/;

/** The volume in the text of a drive, a mount point or an unused disk. */
export const volumeIn = (raw: string): string | undefined =>
  raw
    .split(",")
    .map((part) => part.replace(/^(file|volume)=/, ""))
    .find((part) => storageOf(part) !== undefined);

/** The volumes and images that the drives and mounts of a config name. */
export const volumesNamedIn = (config: Config): string[] =>
  Object.entries(config).flatMap(([key, raw]) => (DRIVE.test(key) && volumeIn(raw)) || []);

const driveText = propertyString({ defaultKey: "volume", aliases: { file: "volume" } });

/** The drives and mounts that hold data, of a VM or a container. A volume may be a path of the node. */
export const dataDrivesIn = (config: Config): { slot: string; volume: string; isReplicated: boolean }[] =>
  Object.entries(config).flatMap(([slot, raw]) => {
    if (!DRIVE.test(slot)) return [];
    const { volume = "", media, replicate = "1" } = driveText.parse(raw);
    return media === "cdrom" ? [] : { slot, volume, isReplicated: flag.decode(replicate) };
  });

async function drivesOf(pve: Pve, guest: GuestEntry): Promise<Attachment[]> {
  const rows = await pve.getIfExists<{ key: string; value?: string; pending?: string }[]>(
    url`/nodes/${guest.node}/${guest.type}/${guest.vmid}/pending`,
  );
  return (rows ?? [])
    .filter(({ key }) => DRIVE.test(key))
    .flatMap(({ key: slot, value = "", pending = "" }) => {
      const [now, next] = [volumeIn(value), volumeIn(pending)];
      return [
        ...(now ? [{ guest, slot, volume: now, isPending: false }] : []),
        ...(next && next !== now ? [{ guest, slot, volume: next, isPending: true }] : []),
      ];
    });
}

const SEEN = Symbol("the volumes that each guest had attached when this run first looked");

export interface Search {
  /** Leaves out the guests of nodes that are down, instead of failing. */
  readonly onlineOnly?: boolean;
  readonly except?: (guest: GuestEntry) => boolean;
  /** Reads a guest again only if it had one of the volumes when this run first looked. For searches that come by the hundred. */
  readonly remembers?: boolean;
}

/** The guests that have volumes of a node as drives. PVE keeps no index of that, so each one that could is read. */
export async function attachmentsOf(
  pve: Pve,
  node: string,
  volumes: readonly string[],
  { onlineOnly, except, remembers }: Search = {},
): Promise<Attachment[]> {
  const guests = (await pve.guests()).filter((guest) => !except?.(guest));
  const storages = guests.some((guest) => guest.node !== node)
    ? await storagesOn(pve, node, storagesOf(volumes))
    : undefined;
  const shared = volumes.filter((volume) => storages?.get(storageOf(volume) ?? "")?.shared);
  const seen = pve.perCluster(SEEN, () => new Map<number, Promise<Attachment[] | undefined>>());

  const search = async (guest: GuestEntry): Promise<Attachment[]> => {
    const wanted = guest.node === node ? volumes : shared;
    const fits = ({ volume }: Attachment): boolean => wanted.includes(volume);
    const looked = remembers ? seen.get(guest.vmid) : undefined;
    const earlier = looked && (await looked);
    if (wanted.length === 0 || earlier?.some(fits) === false) return [];
    const drives = drivesOf(onlineOnly ? pve.impatient() : pve, guest);
    seen.set(
      guest.vmid,
      drives.catch(() => undefined),
    );
    try {
      return (await drives).filter(fits);
    } catch (error) {
      if (onlineOnly && isNodeDown(error)) return [];
      throw error;
    }
  };
  return (await Promise.all(guests.map(search))).flat();
}
