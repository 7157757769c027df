/** What the user lets the suite use, from the PROXMOX_LIVE_* variables. */
export interface Limits {
  node: string;
  storages: string[];
  bridge: string;
  prefix: string;
  vmIds: { min: number; max: number };
  /** The nodes that guests may move to. By default, every other one that is online. */
  otherNodes?: string[];
  osTemplate?: string;
  image?: string;
  only?: RegExp;
  skip?: RegExp;
}

const REQUIRED = ["NODE", "STORAGE", "BRIDGE", "PREFIX", "VMIDS"];

const listOf = (text: string) => [...new Set(text.split(/[\s,]+/).filter(Boolean))];

export function limitsOf(env: NodeJS.ProcessEnv): Limits {
  const value = (name: string) => env[`PROXMOX_LIVE_${name}`]?.trim() || undefined;
  const missing = REQUIRED.filter((name) => listOf(value(name) ?? "").length === 0);
  if (missing.length > 0) {
    throw new Error(`Set ${missing.map((name) => `PROXMOX_LIVE_${name}`).join(", ")}: see docs/acceptance.md.`);
  }
  const [, min, max] = /^(\d{3,9})-(\d{3,9})$/.exec(value("VMIDS"))?.map(Number) ?? [];
  if (!(min >= 100 && max > min)) {
    throw new Error("PROXMOX_LIVE_VMIDS is a range of at least two free ids from 100 up, such as 900-909.");
  }
  // PVE keeps the role names that start with "PVE", and allows a security group's name 18 characters.
  if (!/^(?!pve)[a-z][a-z0-9-]{0,12}$/.test(value("PREFIX"))) {
    throw new Error(
      'PROXMOX_LIVE_PREFIX is up to 13 lower-case letters, digits and hyphens. It starts with a letter, but not with "pve".',
    );
  }
  const pattern = (name: string) => {
    try {
      return value(name) && new RegExp(value(name), "i");
    } catch (error) {
      throw new Error(`PROXMOX_LIVE_${name} is a pattern for the names of checks. ${error.message}`, { cause: error });
    }
  };
  return {
    node: value("NODE"),
    storages: listOf(value("STORAGE")),
    bridge: value("BRIDGE"),
    prefix: value("PREFIX"),
    vmIds: { min, max },
    otherNodes: value("OTHER_NODES") && listOf(value("OTHER_NODES")),
    osTemplate: value("OS_TEMPLATE"),
    image: value("IMAGE"),
    only: pattern("ONLY"),
    skip: pattern("SKIP"),
  };
}
