import { createHash } from "node:crypto";

export type GuestType = "qemu" | "lxc";

/** Options as the config file holds them: every value is text. */
export type Config = Record<string, string>;

/** One of a container's `lxc.*` lines, which may repeat. */
export type RawLine = [key: string, value: string];

/** The contents of a guest's config file. */
export interface GuestFile {
  config: Config;
  /** Values that take effect at the next start. */
  pending: Config;
  /** Keys to remove at the next start. `force` destroys a drive's volume instead of detaching it. */
  pendingDelete: Map<string, { force: boolean }>;
  snapshots: Map<string, Config>;
  rawLines: RawLine[];
  /** The `lxc.*` lines of each snapshot. */
  snapshotRawLines: Map<string, RawLine[]>;
}

export interface Guest extends GuestFile {
  readonly vmid: number;
  readonly type: GuestType;
  node: string;
  /** Set while the guest runs. `startedAt` is in milliseconds on the simulator's clock. */
  process?: {
    pid: number;
    startedAt: number;
    paused?: boolean;
    /** QEMU runs only to read the disks of a stopped VM for a backup. The VM has not booted. */
    prelaunch?: boolean;
  };
}

export function emptyFile(config: Config = {}): GuestFile {
  return {
    config,
    pending: {},
    pendingDelete: new Map(),
    snapshots: new Map(),
    rawLines: [],
    snapshotRawLines: new Map(),
  };
}

/** "VM" or "CT", as PVE's messages name a guest. */
export const labelOf = (type: GuestType): string => (type === "qemu" ? "VM" : "CT");

export const configPath = (type: GuestType, node: string, vmid: number): string =>
  `nodes/${node}/${type === "qemu" ? "qemu-server" : "lxc"}/${vmid}.conf`;

/** Whether a config value is true as Perl sees it. */
export const isSet = (value: string | undefined): value is string => !!value && value !== "0";

export const isTemplate = (guest: GuestFile): boolean => isSet(guest.config.template);

/** Changes whenever anything in the file does, pending values and snapshots included. */
export function digestOf(file: GuestFile): string {
  const sorted = (config: Config) => Object.entries(config).sort();
  const snapshots = [...file.snapshots].map(([name, config]) => [name, sorted(config)]);
  const content = [sorted(file.config), sorted(file.pending), [...file.pendingDelete], snapshots, file.rawLines];
  return createHash("sha1").update(JSON.stringify(content)).digest("hex");
}

/** The config as it will be once pending changes are applied. */
export function withPending(file: GuestFile): Config {
  const merged = { ...file.config, ...file.pending };
  for (const key of file.pendingDelete.keys()) delete merged[key];
  return merged;
}

/** Drops pending changes that would change nothing. */
export function tidyPending(file: GuestFile): void {
  for (const [key, value] of Object.entries(file.pending)) {
    if (file.config[key] === value) delete file.pending[key];
  }
  for (const key of file.pendingDelete.keys()) {
    if (file.config[key] === undefined) file.pendingDelete.delete(key);
  }
}

/** The rows of `GET pending`. `present` gives a value its wire type. */
export function pendingRows(file: GuestFile, present: (key: string, value: string) => unknown): object[] {
  const keys = new Set([...Object.keys(file.config), ...Object.keys(file.pending), ...file.pendingDelete.keys()]);
  const rows = [...keys].map((key) => {
    const [value, pending, removal] = [file.config[key], file.pending[key], file.pendingDelete.get(key)];
    return {
      key,
      ...(value !== undefined && { value: present(key, value) }),
      ...(pending !== undefined && { pending: present(key, pending) }),
      ...(removal && { delete: removal.force ? 2 : 1 }),
    };
  });
  return [...rows, { key: "digest", value: digestOf(file) }];
}

/** Lists a volume in the lowest free `unusedN`, unless it is listed already. Returns the key. */
export function addUnused(config: Config, volid: string): string {
  const listed = Object.keys(config).find((key) => /^unused\d+$/.test(key) && config[key] === volid);
  if (listed) return listed;
  let index = 0;
  while (config[`unused${index}`] !== undefined) index++;
  config[`unused${index}`] = volid;
  return `unused${index}`;
}
