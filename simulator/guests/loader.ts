import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { type Cluster, errorText } from "../core";
import { adoptStorages, adoptVolume, dataOf, splitVolumeId, volumesOf } from "../storage";
import { parseConfigFile } from "./config-file";
import type { Config, Guest, GuestType } from "./guest";
import { bridgeNeeded } from "./hooks";
import { allVolumes, kindOf, sectionsOf } from "./kind";
import { reportNow } from "./reports";
import { disksOf } from "./snapshots";
import { addGuest } from "./store";

const FILE_NAME = /^([1-9]\d{2,8})\.(qemu|lxc)\.conf$/;
/** For a disk whose size the file does not state. */
const UNKNOWN_SIZE = 1024 ** 3;

export interface GuestSource {
  vmid: number;
  type: GuestType;
  text: string;
}

export function snippetsOf({ hookscript = "", cicustom = "" }: Config): string[] {
  return [hookscript, ...cicustom.split(",").map((part) => part.replace(/^\w+=/, ""))].filter(splitVolumeId);
}

export function bridgesOf(config: Config): string[] {
  return Object.entries(config).flatMap(
    ([key, value]) => (/^net\d+$/.test(key) && /(?:^|,)bridge=([^,]+)/.exec(value)?.[1]) || [],
  );
}

function adoptVolumes(cluster: Cluster, guest: Guest): void {
  const { node, type } = guest;
  // A name that its storage cannot hold stays in the config as a missing volume, as it would in PVE.
  const adopt = (volid: string, size?: number) => {
    try {
      return adoptVolume(cluster, node, volid, {
        size,
        content: type === "lxc" && !volid.includes(":snippets/") ? "rootdir" : undefined,
      });
    } catch (error) {
      cluster.reportIfBug(error);
      return undefined;
    }
  };
  for (const { volid, size } of allVolumes(guest)) if (splitVolumeId(volid)) adopt(volid, size ?? UNKNOWN_SIZE);
  for (const volid of sectionsOf(guest).flatMap(snippetsOf)) {
    const snippet = adopt(volid);
    if (snippet && !snippet.data.bytes) snippet.data = dataOf("");
  }
  const byAge = [...guest.snapshots].sort(([, a], [, b]) => Number(a.snaptime) - Number(b.snaptime));
  for (const [name, snapshot] of byAge) {
    for (const { volid } of disksOf(guest, snapshot)) {
      if (splitVolumeId(volid) && adopt(volid)) volumesOf(cluster).snapshot(node, volid, name);
    }
  }
}

/** Puts guests on the first node from the text of their config files, with the storages, volumes and bridges they name. */
export async function loadGuests(cluster: Cluster, sources: readonly GuestSource[]): Promise<Guest[]> {
  const guests = sources.map(({ vmid, type, text }) =>
    Object.assign(
      addGuest(cluster, { type, vmid, node: "pve1" }, {}),
      parseConfigFile(type, text, kindOf(type).readOption, (line, problem) =>
        cluster.options.warn?.(`${vmid}.${type}.conf, line ${line} is left out: ${problem}.`),
      ),
    ),
  );
  const sections = guests.flatMap(sectionsOf);
  adoptStorages(cluster, [...guests.flatMap(allVolumes).map(({ volid }) => volid), ...sections.flatMap(snippetsOf)]);
  for (const guest of guests) {
    adoptVolumes(cluster, guest);
    reportNow(cluster, guest);
  }
  for (const bridge of new Set(sections.flatMap(bridgesOf))) await bridgeNeeded.emit(cluster, bridge);
  return guests;
}

export async function loadGuestsFolder(cluster: Cluster, folder: string): Promise<void> {
  try {
    const sources: GuestSource[] = [];
    for (const name of await readdir(folder)) {
      const [, vmid, type] = FILE_NAME.exec(name) ?? [];
      if (!vmid && /\.conf\b/i.test(name)) {
        cluster.options.warn?.(`${name} is left out: name it VMID.qemu.conf or VMID.lxc.conf.`);
      }
      if (!vmid) continue;
      const text = await readFile(join(folder, name), "utf8");
      sources.push({
        vmid: Number(vmid),
        type: type === "qemu" ? "qemu" : "lxc",
        text: text.replace(/^\uFEFF/, "").replaceAll("\r\n", "\n"),
      });
    }
    if (sources.length === 0) throw new Error("no file there is named like 100.qemu.conf or 100.lxc.conf");
    await loadGuests(cluster, sources);
  } catch (error) {
    throw new Error(`Cannot load guests from ${folder}: ${errorText(error)}`, { cause: error });
  }
}
