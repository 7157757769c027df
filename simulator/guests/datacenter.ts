import { randomBytes } from "node:crypto";
import { type Caller, type Cluster, parseBoolean, splitList } from "../core";
import { ask, datacenterOption } from "./hooks";

/** One field of a datacenter option that is a property string. */
export function datacenterField(cluster: Cluster, option: string, field: string): string | undefined {
  const parts = ask(datacenterOption, cluster, option)?.split(",");
  return parts?.find((part) => part.startsWith(`${field}=`))?.slice(field.length + 1);
}

export function randomMac(cluster: Cluster): string {
  const prefix = (ask(datacenterOption, cluster, "mac_prefix") ?? "BC:24:11").split(":").filter(Boolean);
  const rest = [...randomBytes(6 - prefix.length)].map((byte) => byte.toString(16).padStart(2, "0"));
  return [...prefix, ...rest].join(":").toUpperCase();
}

/** Tags as PVE stores them under the datacenter's tag style. */
export function normaliseTags(cluster: Cluster, tags: string): string {
  const keepsCase = parseBoolean(datacenterField(cluster, "tag-style", "case-sensitive"));
  const unique = [...new Set(splitList(keepsCase ? tags : tags.toLowerCase()))];
  if (datacenterField(cluster, "tag-style", "ordering") !== "config") unique.sort();
  return unique.join(";");
}

/** Whether the caller may add and remove the tags that differ. `inUse` lists those of all guests. */
export function checkTagChange(
  { cluster, caller }: { cluster: Cluster; caller: Caller },
  vmid: number,
  change: { before?: string; after?: string; inUse: () => string[] },
): void {
  caller.require(`/vms/${vmid}`, "VM.Config.Options");
  const [before, after] = [splitList(change.before), splitList(change.after)];
  const changed = [...before, ...after].filter((tag) => before.includes(tag) !== after.includes(tag));
  const registered = splitList(ask(datacenterOption, cluster, "registered-tags"));
  const policy = datacenterField(cluster, "user-tag-access", "user-allow") ?? "free";
  const listed = splitList(datacenterField(cluster, "user-tag-access", "user-allow-list"));
  const isOpen = (tag: string): boolean =>
    policy === "free" ||
    (policy !== "none" && listed.includes(tag)) ||
    (policy === "existing" && change.inUse().includes(tag));
  if (changed.some((tag) => registered.includes(tag) || !isOpen(tag))) caller.require("/", "Sys.Modify");
}
