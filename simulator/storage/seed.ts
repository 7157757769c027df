import type { Cluster } from "../core";
import { dataOf } from "./data";
import { splitVolumeId } from "./names";
import { storagesOf } from "./storages";
import type { Content, TypeName } from "./types";
import type { Volume, VolumeContents } from "./volume";
import { volumesOf } from "./volumes";

const MIB = 1024 ** 2;

/** The files that every node's `local` starts with. */
export function addFreshFiles(cluster: Cluster): void {
  const files: Record<string, Partial<VolumeContents>> = {
    "iso/test.iso": { size: 358_400, data: { id: "test.iso" } },
    "vztmpl/debian-tiny.tar.gz": { size: 1_069_432, data: { id: "debian-tiny.tar.gz" } },
    "import/cloud.qcow2": { size: 64 * MIB, fileSize: 8_716_288, used: 8_409_088, data: { id: "cloud.qcow2" } },
    "snippets/user.yaml": { data: dataOf("#cloud-config\nhostname: from-snippet\n") },
    "snippets/vendor.yaml": { data: dataOf("#cloud-config\npackages: [qemu-guest-agent]\n") },
    "snippets/hook.sh": { data: dataOf("#!/bin/sh\nexit 0\n") },
  };
  for (const { name } of cluster.nodes) {
    for (const [volname, contents] of Object.entries(files)) volumesOf(cluster).add(name, `local:${volname}`, contents);
  }
}

/** A type of storage that could hold every one of these volume names. */
function typeFor(volnames: readonly string[]): TypeName {
  const some = (pattern: RegExp): boolean => volnames.some((volname) => pattern.test(volname));
  if (some(/^\d+\.\d+\.\d+\./)) return "iscsi";
  if (some(/^(\d+|iso|vztmpl|backup|snippets|import)\//)) return "dir";
  if (some(/^(subvol|basevol)-|\//)) return "zfspool";
  return some(/\.qcow2$/) ? "lvm" : "lvmthin";
}

/** Defines the missing storages that these volumes lie on. Pass all ids at once, as their names decide the type. */
export function adoptStorages(cluster: Cluster, volids: readonly string[]): void {
  const parts = volids.flatMap((volid) => splitVolumeId(volid) ?? []);
  for (const { storageId } of parts) {
    if (storagesOf(cluster).find(storageId)) continue;
    const volnames = parts.filter((part) => part.storageId === storageId).map(({ volname }) => volname);
    const type = typeFor(volnames);
    storagesOf(cluster).add(storageId, type, type === "lvm" ? { "snapshot-as-volume-chain": 1 } : {});
  }
}

/** Makes a volume that a configuration mentions exist, with its storage, its content type and its base. */
export function adoptVolume(
  cluster: Cluster,
  node: string,
  volid: string,
  facts: { size?: number; content?: Content } = {},
): Volume {
  adoptStorages(cluster, [volid]);
  const volumes = volumesOf(cluster);
  const { storage, content, volname, baseName } = volumes.parse(volid);
  storage.options.content = [...new Set([...storage.content, facts.content ?? content])].join(",");
  if (baseName) {
    const base = volname.slice(0, volname.indexOf(baseName) + baseName.length);
    adoptVolume(cluster, node, `${storage.id}:${base}`, facts);
  }
  return volumes.find(node, volid) ?? volumes.add(node, volid, { size: facts.size ?? MIB });
}
