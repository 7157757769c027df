import { type Cluster, parsePropertyString, type Task } from "../core";
import type { Guest } from "../guests/guest";
import { systemVolume } from "../inside/disk";
import { featureFields, options } from "./options";

/** What creating a container wrote into its root file system. */
export interface Installation {
  template: string;
  password?: string;
  sshKeys?: string;
}

export function install(cluster: Cluster, guest: Guest, installation: Installation): void {
  const volume = systemVolume(cluster, guest);
  if (volume) volume.data = { ...volume.data, system: { installation } };
}

export function installationOf(cluster: Cluster, guest: Guest): Installation | undefined {
  return systemVolume(cluster, guest)?.data.system?.installation as Installation | undefined;
}

/** PVE looks inside the archive. The simulator goes by its name. */
export function detectOsType(template: string): string {
  return options.ostype?.choices?.find((name) => template.includes(name)) ?? "debian";
}

/** Templates named like `debian-13-standard_…` count as having a recent systemd. */
export function warnOfNesting(cluster: Cluster, guest: Guest, task: Task): void {
  const template = installationOf(cluster, guest)?.template ?? "";
  const hasSystemd = /-(standard|default|base)_/.test(template) && !/alpine|devuan/.test(template);
  const { nesting } = parsePropertyString(featureFields, guest.config.features ?? "");
  if (cluster.pve >= 9 && hasSystemd && !nesting) task.warn("Systemd 257 detected. You may need to enable nesting.");
}
