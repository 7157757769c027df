export interface Nic {
  /** 0 for `net0`. */
  index: number;
  macAddress: string;
  ipv4?: string;
  gateway4?: string;
  ipv6?: string;
  gateway6?: string;
}

export interface Dns {
  servers: readonly string[];
  searchDomains: readonly string[];
}

/** What PVE would have put on its own cloud-init drive, whether declared or inherited. */
export interface GuestSettings {
  name: string;
  /** Any text that is the same for the life of the VM. It salts the password's hash. */
  identity: string;
  user?: string;
  /** In clear or as a crypt hash. */
  password?: string;
  /** The VM has a password that PVE does not reveal. */
  hiddenPassword?: boolean;
  sshKeys: readonly string[];
  upgrade: boolean;
  nics: readonly Nic[];
  dns: Dns;
  /** PVE falls back on these. */
  nodeDns?: Dns;
  /** The parts that `cicustom` takes from snippets: "user", "network". */
  snippets: readonly string[];
  windows?: boolean;
}
