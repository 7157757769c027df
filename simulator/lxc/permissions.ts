import { forbidden, parsePropertyString, type Values } from "../core";
import type { Config } from "../guests/guest";
import { checkBridgeUse, checkGuestPrivilege, checkTagPermissions, type Requester } from "../guests/permissions";
import { checkVolumeAccess } from "../storage";
import { isMountKey, mountType, newVolumeIn, parseMount } from "./mounts";
import { isNicKey, parseNic } from "./nics";
import { featureFields } from "./options";

export interface Subject {
  vmid: number;
  pool?: string;
  unprivileged: boolean;
  config: Config;
}

export const CONFIG_PRIVILEGES = ["Disk", "CPU", "Memory", "Network", "Options"].map((name) => `VM.Config.${name}`);

const rootOnly = (what: string) => forbidden(`${what} is only allowed for root@pam`);

function privilegeFor(key: string): string {
  if (/^(cores|cpuunits|cpulimit)$/.test(key)) return "VM.Config.CPU";
  if (/^(memory|swap)$/.test(key)) return "VM.Config.Memory";
  if (/^(net\d+|nameserver|searchdomain|hostname)$/.test(key)) return "VM.Config.Network";
  return isMountKey(key) ? "VM.Config.Disk" : "VM.Config.Options";
}

/** Whether the caller may give each key its value. Undefined stands for a deletion. */
export function checkChanges(
  requester: Requester,
  subject: Subject,
  changes: Readonly<Record<string, string | undefined>>,
): void {
  if (requester.caller.isRoot) return;
  for (const [key, value] of Object.entries(changes)) checkChange(requester, subject, key, value);
}

function checkChange(requester: Requester, subject: Subject, key: string, value: string | undefined): void {
  const before = subject.config[key];
  if (/^dev\d+$/.test(key)) throw rootOnly("configuring device passthrough");
  if (key === "hookscript") throw rootOnly("changing the hookscript");
  if (key === "tags") return checkTagPermissions(requester, subject.vmid, before, value);
  if (key === "features") return checkFeatures(requester, subject, before, value);

  checkGuestPrivilege(requester.caller, subject, privilegeFor(key));
  if (isNicKey(key)) {
    for (const nic of [before, value]) if (nic) checkBridgeUse(requester, parseNic(nic));
  }
  if (isMountKey(key) && value !== undefined) {
    const mount = parseMount(key, value);
    if (mountType(mount) !== "volume") throw rootOnly(`mount point type ${mountType(mount)}`);
    const wanted = newVolumeIn(mount);
    if (wanted) requester.caller.require(`/storage/${wanted.storage}`, "Datastore.AllocateSpace");
    else checkVolumeAccess(requester, mount.volume, { vmid: subject.vmid, content: "rootdir" });
  }
}

function checkFeatures({ caller }: Requester, subject: Subject, before = "", after = ""): void {
  if (!subject.unprivileged) throw rootOnly("changing feature flags for privileged container");
  const old: Values = parsePropertyString(featureFields, before);
  const next: Values = parsePropertyString(featureFields, after);
  const changed = Object.keys(featureFields).filter((name) => old[name] !== next[name]);
  if (changed.some((name) => name !== "nesting")) throw rootOnly("changing feature flags (except nesting)");
  if (changed.length > 0) checkGuestPrivilege(caller, subject, "VM.Allocate");
}
