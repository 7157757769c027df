import { type Cluster, failure } from "../core";
import { blankData } from "./data";
import { type Feature, hasFeature } from "./features";
import { parseVolumeName, splitVolumeId, type VolumeName, volumePath } from "./names";
import type { Storage } from "./storage";
import { storagesOf } from "./storages";
import type { Volume, VolumeContents } from "./volume";

export interface ParsedVolumeId extends VolumeName {
  storage: Storage;
  volname: string;
}

/** Which volumes exist, and where. Nothing here waits or locks. */
export class VolumeStore {
  protected readonly volumes = new Set<Volume>();

  constructor(protected readonly cluster: Cluster) {}

  /** Says what an id means, whether or not the volume exists. Throws if its storage does not. */
  parse(volid: string): ParsedVolumeId {
    const parts = splitVolumeId(volid);
    if (!parts) throw failure(`unable to parse volume ID '${volid}'`);
    const storage = storagesOf(this.cluster).get(parts.storageId);
    return { storage, volname: parts.volname, ...parseVolumeName(storage, parts.volname) };
  }

  path(volid: string): string {
    const parsed = this.parse(volid);
    return volumePath(parsed.storage, parsed);
  }

  supports(volid: string, feature: Feature, snapshot?: string): boolean {
    const parsed = this.parse(volid);
    return hasFeature(parsed.storage.layout, parsed, feature, snapshot);
  }

  /** Those of every node, also where no storage is defined any more. */
  all(): Volume[] {
    return [...this.volumes];
  }

  list(node: string, storageId: string): Volume[] {
    const { location, shared } = storagesOf(this.cluster).get(storageId);
    return this.all().filter((volume) => volume.location === location && (shared || volume.node === node));
  }

  find(node: string, volid: string): Volume | undefined {
    const { storage, content, owner, name } = this.parse(volid);
    return this.list(node, storage.id).find(
      (volume) => volume.name === name && volume.owner === owner && volume.content === content,
    );
  }

  get(node: string, volid: string): Volume {
    const volume = this.find(node, volid);
    if (!volume) throw failure(`volume '${volid}' does not exist`);
    return volume;
  }

  /** Puts a volume in place, over any of that name. An id that names a base links it to that base, if it is there. */
  add(node: string, volid: string, contents: Partial<VolumeContents> = {}): Volume {
    const { storage, ...name } = this.parse(volid);
    this.remove(this.find(node, volid));
    const data = contents.data ?? blankData();
    const volume: Volume = {
      ...name,
      ...contents,
      volid,
      node,
      location: storage.location,
      ctime: this.cluster.epoch(),
      size: contents.size ?? data.bytes?.length ?? 0,
      data,
      parent: name.baseName ? this.list(node, storage.id).find((other) => other.name === name.baseName) : undefined,
      snapshots: new Map(),
    };
    this.volumes.add(volume);
    return volume;
  }

  /** Erases a volume without any check, as `rm` would. */
  remove(volume: Volume | undefined): void {
    if (volume) this.volumes.delete(volume);
  }

  /** LVM-thin and Btrfs clones do not depend on their base, so they never count. */
  hasLinkedClones(node: string, volid: string): boolean {
    const base = this.find(node, volid);
    const { storage } = this.parse(volid);
    return base?.isBase === true && this.list(node, storage.id).some(({ baseName }) => baseName === base.name);
  }
}
