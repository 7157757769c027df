import type { Cluster } from "../core";
import type { Guest } from "../guests/guest";
import { isUnusedKey } from "../guests/kind";
import { allGuests } from "../guests/store";
import { type Volume, volumesOf } from "../storage";

type Happening =
  | { event: "created" | "started" | "stopped"; node: string }
  | { event: "moved"; node: string; from: string; live: boolean }
  | { event: "destroyed"; node: string; volumes: string[] }
  | { event: "disk-erased" | "disk-detached"; volume: string }
  | { event: "disk-moved"; volume: string; to: string };

/** A volume that no guest owns has only its owner's id. */
export type GuestEvent = { vmId: number; type?: "VM" | "container"; name?: string } & Happening;

interface Seen {
  node: string;
  running: boolean;
  /** A migration may rename a volume, and keeps its data. */
  unused: { volume: string; data: unknown }[];
}

function seeGuests(cluster: Cluster): Map<Guest, Seen> {
  const dataOf = new Map([...volumesOf(cluster).all()].map(({ volid, data }) => [volid, data.id]));
  const see = ({ node, process, config }: Guest): Seen => ({
    node,
    running: process !== undefined && !process.prelaunch,
    unused: Object.keys(config)
      .flatMap((key) => (isUnusedKey(key) && config[key]) || [])
      .map((volume) => ({ volume, data: dataOf.get(volume) })),
  });
  return new Map(allGuests(cluster).map((guest) => [guest, see(guest)]));
}

/** Cloud-init drives and saved memory hold nothing that a guest has written to a disk. */
const isDisk = ({ content, name }: Volume): boolean => content === "images" && !/-(cloudinit|state-)/.test(name);

/** What happens to a cluster's guests, found by looking at them. Call `look` whenever time is about to pass. */
export class Journal {
  private guests: ReadonlyMap<Guest, Seen>;
  /** The disks that were there at the start, also after they have moved. */
  private readonly disks: Set<Volume>;
  /** A guest loses its config before it is gone. */
  private readonly names = new Map<Guest, string>();
  private volumes: ReadonlySet<Volume>;
  private readonly entries: { guest?: Guest; vmId: number; happening: Happening }[] = [];

  constructor(private readonly cluster: Cluster) {
    this.guests = seeGuests(cluster);
    this.volumes = new Set(volumesOf(cluster).all());
    this.disks = new Set([...this.volumes].filter(isDisk));
  }

  look(): void {
    const before = this.guests;
    this.guests = seeGuests(this.cluster);
    for (const [guest, now] of this.guests) this.compare(guest, before.get(guest), now);
    this.lookAtDisks([...before.keys()]);
    for (const [guest, { node, running }] of before) {
      if (this.guests.has(guest)) continue;
      if (running) this.note(guest, { event: "stopped", node });
      this.note(guest, { event: "destroyed", node, volumes: [] });
    }
  }

  /** Hands out the events so far, oldest first. A guest has its last name, as a new one starts under a temporary one. */
  take(): GuestEvent[] {
    this.look();
    const entries = this.entries.splice(0);
    const ends = new Map(
      entries.flatMap(({ guest, happening }) => (happening.event === "destroyed" ? [[guest, happening]] : [])),
    );
    const erased = entries.flatMap(({ happening }) => (happening.event === "disk-erased" ? [happening.volume] : []));
    return entries.flatMap(({ guest, vmId, happening }): GuestEvent[] => {
      if (happening.event === "disk-detached" && erased.includes(happening.volume)) return [];
      const end = ends.get(guest);
      if (end && happening.event === "disk-erased") {
        end.volumes.push(happening.volume);
        return [];
      }
      const type = guest && (guest.type === "qemu" ? "VM" : "container");
      return [{ vmId, type, name: guest && this.names.get(guest), ...happening }];
    });
  }

  private note(guest: Guest, happening: Happening): void {
    this.entries.push({ guest, vmId: guest.vmid, happening });
  }

  private compare(guest: Guest, was: Seen | undefined, { node, running, unused }: Seen): void {
    const name = guest.config.name ?? guest.config.hostname;
    if (name !== undefined) this.names.set(guest, name);
    if (!was) this.note(guest, { event: "created", node });
    if (was?.running && !running) this.note(guest, { event: "stopped", node: was.node });
    for (const { volume, data } of unused) {
      const isSame = (other: Seen["unused"][number]): boolean =>
        was?.node === node ? other.volume === volume : other.data === data;
      if (was && !was.unused.some(isSame)) this.note(guest, { event: "disk-detached", volume });
    }
    if (was && was.node !== node)
      this.note(guest, { event: "moved", node, from: was.node, live: was.running && running });
    if (!was?.running && running) this.note(guest, { event: "started", node });
  }

  private lookAtDisks(guests: readonly Guest[]): void {
    const volumes = new Set(volumesOf(this.cluster).all());
    for (const disk of this.disks) {
      if (volumes.has(disk)) continue;
      this.disks.delete(disk);
      // A clone has the same data, and does not make up for it. A disk that is given to another guest appears as it goes.
      const moved = [...volumes].find(
        (other) => other.data.id === disk.data.id && (other.owner === disk.owner || !this.volumes.has(other)),
      );
      const entry = { guest: guests.find(({ vmid }) => vmid === disk.owner), vmId: disk.owner ?? 0 };
      if (moved) this.disks.add(moved);
      if (!moved) this.entries.push({ ...entry, happening: { event: "disk-erased", volume: disk.volid } });
      else if (moved.location !== disk.location || moved.owner !== disk.owner)
        this.entries.push({ ...entry, happening: { event: "disk-moved", volume: disk.volid, to: moved.volid } });
    }
    this.volumes = volumes;
  }
}
