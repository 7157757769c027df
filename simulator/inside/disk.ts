import type { Cluster } from "../core";
import type { Guest } from "../guests/guest";
import { findGuest } from "../guests/store";
import { parseMount } from "../lxc/mounts";
import { bootDrives } from "../qemu/boot";
import { drivesOf, isCdrom } from "../qemu/drives";
import { splitVolumeId, type VolumeData, volumesOf } from "../storage";

export interface GuestFile {
  readonly content: Buffer;
  /** In octal. */
  readonly mode: string;
  /** "root:root" */
  readonly owner: string;
}

/** The volume that a guest's system is on. */
export function systemVolume(cluster: Cluster, { type, node, config }: Guest): { data: VolumeData } | undefined {
  const volid =
    type === "lxc"
      ? parseMount("rootfs", config.rootfs ?? "/").volume
      : [...bootDrives(config), ...drivesOf(config)].find(
          ([key, drive]) => !isCdrom(drive) && !/^(efi|tpm)/.test(key),
        )?.[1].file;
  try {
    return volid && splitVolumeId(volid) ? volumesOf(cluster).find(node, volid) : undefined;
  } catch (error) {
    // Its storage has been removed.
    cluster.reportIfBug(error);
    return undefined;
  }
}

/** The system on a guest's disk. Each change makes new data under the same id, so copies and snapshots keep theirs. */
export class SystemDisk {
  /** For a guest that boots from nothing that the simulator knows. */
  private readonly inMemory: { data: VolumeData } = { data: { id: "" } };

  constructor(
    private readonly cluster: Cluster,
    private readonly vmid: number,
  ) {}

  private get volume(): { data: VolumeData } {
    const guest = findGuest(this.cluster, this.vmid);
    return (guest && systemVolume(this.cluster, guest)) ?? this.inMemory;
  }

  /** One part of what is on it, which the module that owns the key gives its type. */
  part<T>(key: string): T | undefined {
    return this.volume.data.system?.[key] as T | undefined;
  }

  setPart(key: string, value: unknown): void {
    const { volume } = this;
    volume.data = { ...volume.data, system: { ...volume.data.system, [key]: value } };
  }

  get files(): ReadonlyMap<string, GuestFile> {
    return this.part<Map<string, GuestFile>>("files") ?? new Map<string, GuestFile>();
  }

  text(path: string): string | undefined {
    return this.files.get(path)?.content.toString();
  }

  write(path: string, content: Buffer | string, { mode, owner }: { mode?: string; owner?: string } = {}): void {
    const old = this.files.get(path);
    const file = {
      content: Buffer.from(content),
      mode: mode || old?.mode || "644",
      owner: owner || old?.owner || "root:root",
    };
    this.setPart("files", new Map(this.files).set(path, file));
  }

  remove(isGone: (path: string) => boolean): void {
    this.setPart("files", new Map([...this.files].filter(([path]) => !isGone(path))));
  }
}
