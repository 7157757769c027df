import { type Cluster, failure, type Task } from "../core";
import type { OptionReader } from "./config-file";
import type { Config, Guest, GuestFile, GuestType } from "./guest";

/** A place in a config that names a volume, a host path or a device. */
export interface VolumeUse {
  key: string;
  volid: string;
  /** In bytes, as the config states it. */
  size?: number;
  /** A cloud-init drive is one too. */
  isCdrom?: boolean;
  /** Whether a backup includes it. */
  backup: boolean;
  /** A host path that is declared to exist on every node. */
  shared?: boolean;
}

export interface GuestFigures {
  name: string;
  cpus: number;
  maxmem: number;
  maxdisk: number;
}

/** A task at work on a guest. */
export interface Job {
  cluster: Cluster;
  guest: Guest;
  task: Task;
}

/** What the shared code needs to know about virtual machines or containers. */
export interface GuestKind {
  type: GuestType;
  readOption?: OptionReader;
  /** Gives a config value its type on the wire. */
  present: (key: string, value: string) => string | number;
  /** Every use in one section, `unusedN` and `vmstate` included. */
  volumes: (config: Config) => VolumeUse[];
  /** An option's value with another volume in it. */
  withVolume: (key: string, value: string, volid: string) => string;
  figures: (cluster: Cluster, guest: Guest) => GuestFigures;
  /** These three take the guest's flock themselves. */
  start: (job: Job) => Promise<void>;
  /** Shuts down, and forces the guest off after the timeout. Zero stops it at once. */
  stop: (job: Job, timeoutSeconds: number) => Promise<void>;
  /** As HA does it: a running VM moves live, a running container restarts. */
  migrate: (job: Job, target: string) => Promise<void>;
  /** Saves a running guest's memory, and returns the options that describe it. */
  saveState?: (job: Job, snapname: string) => Promise<Config>;
  /** Runs under the flock once a snapshot's config is back in place. */
  afterRollback?: (job: Job) => void | Promise<void>;
}

const kinds = new Map<GuestType, GuestKind>();

export function defineGuestKind(kind: GuestKind): GuestKind {
  kinds.set(kind.type, kind);
  return kind;
}

export function kindOf(type: GuestType): GuestKind {
  const kind = kinds.get(type);
  if (!kind) throw failure(`unknown guest type '${type}'`);
  return kind;
}

export const sectionsOf = (file: GuestFile): Config[] => [file.config, file.pending, ...file.snapshots.values()];

/** Every use of a volume: current, pending or in a snapshot. */
export const allVolumes = (guest: Guest): VolumeUse[] => sectionsOf(guest).flatMap(kindOf(guest.type).volumes);

export const isUnusedKey = (key: string): boolean => /^unused\d+$/.test(key);

export const presentConfig = (type: GuestType, config: Config): Record<string, string | number> =>
  Object.fromEntries(Object.entries(config).map(([key, value]) => [key, kindOf(type).present(key, value)]));
