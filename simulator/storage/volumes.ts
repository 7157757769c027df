import { dirname } from "node:path/posix";
import { defineState, failure } from "../core";
import { alreadyExists, checkImageName, creationLine, roundSize } from "./allocation";
import { holdsFiles, imageVolname, nextDiskName } from "./names";
import type { Storage } from "./storage";
import { storagesOf } from "./storages";
import { checkTransfer } from "./transfers";
import type { Volume } from "./volume";
import { VolumeStore } from "./volume-store";

export interface Target {
  storage: string;
  owner: number;
  /** The storage's default if omitted. */
  format?: string;
  /** `vm-100-cloudinit.qcow2`. The next free `disk-N` if omitted. */
  name?: string;
}

type Log = (line: string) => void;

/** What guests do with volumes. The async methods hold the storage's lock, as PVE's do. */
export class Volumes extends VolumeStore {
  async withLock<T>(node: string, storageId: string, work: (storage: Storage) => T | Promise<T>): Promise<T> {
    const { locks } = this.cluster;
    const storage = storagesOf(this.cluster).active(storageId, node);
    if (storage.shared) return locks.cfs(`storage-${storageId}`, () => work(storage));
    return locks.flock(node, `/var/lock/pve-manager/pve-storage-${storageId}`, {}, () => work(storage));
  }

  /** `size` is in bytes; the storage may round it up. */
  allocate(node: string, target: Target & { size: number }, log?: Log): Promise<Volume> {
    return this.withLock(node, target.storage, async (storage) => {
      const format = target.format ?? storage.defaultFormat;
      const volid = this.claimName(node, storage, { ...target, format });
      const size = roundSize(storage, target.size);
      await this.cluster.sleep(this.cluster.duration("volume-allocate", 0));
      const line = creationLine(storage, this.path(volid), format, size);
      if (line) log?.(line);
      return this.add(node, volid, { size });
    });
  }

  /** Freeing what is not there succeeds. */
  async free(node: string, volid: string, log?: Log): Promise<void> {
    const { storage, volname } = this.parse(volid);
    await this.withLock(node, storage.id, () => {
      const volume = this.find(node, volid);
      if (this.hasLinkedClones(node, volid)) throw failure(`base volume '${volname}' is still in use by linked clones`);
      if (volume?.protected) throw failure(`cannot remove protected volume '${volname}' on '${storage.id}'`);
      if (!volume && storage.layout === "btrfs" && volname.endsWith(".raw")) {
        const command = `btrfs subvolume delete -- ${dirname(this.path(volid))}`;
        throw failure(`command '${command}' failed: ERROR: Could not statfs: No such file or directory`);
      }
      if (!volume && holdsFiles(storage)) log?.(`disk image '${this.path(volid)}' does not exist`);
      this.remove(volume);
    });
  }

  resize(node: string, volid: string, size: number): Volume {
    const volume = this.get(node, volid);
    const { storage } = this.parse(volid);
    if (holdsFiles(storage) && !/raw|qcow2/.test(volume.format)) throw failure("can't resize this image format");
    volume.size = roundSize(storage, size);
    return volume;
  }

  /** A full clone, an import, or the first half of a move. The caller spends the time that copying takes. */
  async copy(node: string, volid: string, target: Target & { snapshot?: string }, log?: Log): Promise<Volume> {
    const { size, data } = this.contentsAt(this.get(node, volid), target.snapshot);
    return Object.assign(await this.allocate(node, { ...target, size }, log), { data });
  }

  async linkedClone(node: string, volid: string, owner: number, snapshot?: string): Promise<Volume> {
    return this.withLock(node, this.parse(volid).storage.id, (storage) => {
      const base = this.get(node, volid);
      if (!this.supports(volid, "clone", snapshot)) throw failure("clone_image only works on base images");
      if (storage.layout === "btrfs" && base.format === "qcow2") {
        throw failure("Undefined subroutine &PVE::Storage::DirPlugin::clone_image called");
      }
      const name = this.nextName(node, storage, owner, storage.layout === "dir" ? "qcow2" : base.format);
      const namesBase = ["dir", "zfs", "rbd"].includes(storage.layout) && !snapshot;
      const prefix = namesBase ? `${imageVolname(storage, base.owner ?? 0, base.name)}/` : "";
      const { size, data } = this.contentsAt(base, snapshot);
      const clone = this.add(node, `${storage.id}:${prefix}${imageVolname(storage, owner, name)}`, { size, data });
      return Object.assign(clone, { parent: base });
    });
  }

  /** Renames `vm-` to `base-`, for a template. */
  async makeBase(node: string, volid: string): Promise<Volume> {
    return this.withLock(node, this.parse(volid).storage.id, (storage) => {
      const volume = this.get(node, volid);
      if (storage.layout === "lvm") throw failure("can't create base images in lvm storage");
      if (volume.isBase) throw failure("create_base not possible with base image");
      const renamed = volume.name.replace(/^vm-/, "base-");
      const name = storage.layout === "zfs" ? renamed.replace(/^subvol-/, "basevol-") : renamed;
      return this.rename(volume, storage, volume.owner ?? 0, name);
    });
  }

  /** Gives a volume to another guest, on the same storage. */
  async reassign(node: string, volid: string, owner: number): Promise<Volume> {
    return this.withLock(node, this.parse(volid).storage.id, (storage) => {
      const volume = this.get(node, volid);
      return this.rename(volume, storage, owner, this.nextName(node, storage, owner, volume.format));
    });
  }

  /**
   * Copies a volume to another node with its snapshots, under the same name if that is free. The source stays, for the
   * caller to free once the migration has succeeded. On a shared storage nothing is copied.
   */
  async copyToNode(
    node: string,
    volid: string,
    to: { node: string; storage?: string; withSnapshots: boolean },
  ): Promise<Volume> {
    const source = this.get(node, volid);
    const { storage: from } = this.parse(volid);
    if (from.shared && (to.storage ?? from.id) === from.id) return source;
    return this.withLock(to.node, to.storage ?? from.id, (storage) => {
      const owner = source.owner ?? 0;
      const { format } = source;
      checkTransfer(from, storage, format, to.withSnapshots);
      const idOf = (name: string): string => `${storage.id}:${imageVolname(storage, owner, name)}`;
      const stem = source.name.replace(/\.(raw|qcow2|vmdk|subvol)$/, "");
      const same = holdsFiles(storage) || format === "qcow2" ? `${stem}.${format}` : stem;
      const name = this.find(to.node, idOf(same)) ? this.nextName(to.node, storage, owner, format) : same;
      const copy = this.add(to.node, idOf(name), { size: roundSize(storage, source.size), data: source.data });
      for (const [snapshot, contents] of source.snapshots) copy.snapshots.set(snapshot, contents);
      return copy;
    });
  }

  /** The copy that a running VM writes on another node. It is a new volume, and takes the lowest free number there. */
  async mirrorToNode(node: string, volid: string, to: { node: string; storage: string }): Promise<Volume> {
    const { format: wanted, owner = 0, size, data } = this.get(node, volid);
    const format = storagesOf(this.cluster)
      .get(to.storage)
      .formats.find((known) => known === wanted);
    return Object.assign(await this.allocate(to.node, { storage: to.storage, owner, format, size }), { data });
  }

  snapshot(node: string, volid: string, name: string): void {
    const { snapshots, size, data } = this.get(node, volid);
    snapshots.set(name, { size, data });
  }

  rollback(node: string, volid: string, name: string): void {
    const volume = this.get(node, volid);
    Object.assign(volume, this.contentsAt(volume, name));
  }

  private contentsAt(volume: Volume, snapshot?: string): Pick<Volume, "size" | "data"> {
    const contents = snapshot ? volume.snapshots.get(snapshot) : volume;
    if (!contents) throw failure(`snapshot '${snapshot}' does not exist on volume '${volume.volid}'`);
    return contents;
  }

  private nextName(node: string, storage: Storage, owner: number, format: string): string {
    const owned = this.list(node, storage.id).filter((volume) => volume.content === "images" && volume.owner === owner);
    return nextDiskName(
      storage,
      owner,
      format,
      owned.map(({ name }) => name),
    );
  }

  private claimName(node: string, storage: Storage, target: Target & { format: string }): string {
    const { owner, format, name = this.nextName(node, storage, owner, format) } = target;
    checkImageName(storage, owner, name, format);
    const volid = `${storage.id}:${imageVolname(storage, owner, name)}`;
    if (this.find(node, volid)) throw alreadyExists(storage, owner, name, format);
    return volid;
  }

  private rename(volume: Volume, storage: Storage, owner: number, name: string): Volume {
    const base = volume.volname.slice(0, -imageVolname(storage, volume.owner ?? 0, volume.name).length);
    const volname = base + imageVolname(storage, owner, name);
    const volid = `${storage.id}:${volname}`;
    return Object.assign(volume, { volid, volname, name, owner, isBase: this.parse(volid).isBase });
  }
}

export const volumesOf = defineState((cluster) => new Volumes(cluster));
