import { posix } from "node:path";
import type { Cluster } from "../core";
import { parseConfigFile, printConfig } from "../guests/config-file";
import type { Guest } from "../guests/guest";
import { kindOf } from "../guests/kind";
import { guestAt } from "../guests/store";
import { dataOf, storagesOf, volumesOf } from "../storage";

/** A path that the simulator has a meaning for. */
export interface NodeFile {
  read(): Buffer | undefined;
  write(content: Buffer): void;
  remove(): void;
}

/** A node's files over SSH. Hidden ones, which a client writes and then renames, are on no storage. */
export function filesOf(cluster: Cluster, node: string): (path: string) => NodeFile | undefined {
  const drafts = new Map<string, Buffer>();
  return (path) => {
    if (!posix.basename(path).startsWith(".")) return nodeFile(cluster, node, path);
    if (!isFolder(cluster, node, posix.dirname(path))) return undefined;
    return {
      read: () => drafts.get(path),
      write: (content) => void drafts.set(path, content),
      remove: () => void drafts.delete(path),
    };
  };
}

/** Snippets, disk images, containers' configs and the fixed ranges of subordinate ids are all that a simulated node has. */
function nodeFile(cluster: Cluster, node: string, path: string): NodeFile | undefined {
  const [, owner = node, vmid] = /^\/etc\/pve\/(?:nodes\/([^/]+)\/)?lxc\/(\d+)\.conf$/.exec(path) ?? [];
  const guest = vmid && guestAt(cluster, { type: "lxc", node: owner, vmid: Number(vmid) });
  if (/^\/etc\/sub[ug]id$/.test(path))
    return { read: () => Buffer.from("root:100000:65536\n"), write() {}, remove() {} };
  return guest ? configFile(guest) : storedFile(cluster, node, path);
}

function isFolder(cluster: Cluster, node: string, path: string): boolean {
  return /^\/etc\/pve\/(nodes\/[^/]+\/)?lxc$/.test(path) || storedFile(cluster, node, `${path}/any.raw`) !== undefined;
}

function storedFile(cluster: Cluster, node: string, path: string): NodeFile | undefined {
  const volumes = volumesOf(cluster);
  const [, folder, name = ""] = /\/(\w+)\/([^/]+)$/.exec(path) ?? [];
  const content = folder === "import" && /\.(raw|qcow2|vmdk)$/.test(name) ? "import" : "snippets";
  const volid = storagesOf(cluster)
    .all()
    .filter((storage) => name && storage.path !== undefined && storage.isEnabledOn(node))
    .map(({ id }) => `${id}:${content}/${name}`)
    .find((candidate) => volumes.path(candidate) === path);
  if (!volid) return undefined;
  const sizeOf = (bytes: Buffer): number =>
    volid.endsWith(".qcow2") && content === "import" ? Number(bytes.readBigUInt64BE(24)) : bytes.length;
  return {
    read: () => volumes.find(node, volid)?.data.bytes,
    write: (bytes) => void volumes.add(node, volid, { data: dataOf(bytes), size: sizeOf(bytes) }),
    remove: () => volumes.remove(volumes.find(node, volid)),
  };
}

function configFile(guest: Guest): NodeFile {
  return {
    read() {
      const deletions = [...guest.pendingDelete.keys()].join(",");
      const pending = printConfig({ ...guest.pending, ...(deletions && { delete: deletions }) });
      const snapshots = [...guest.snapshots].map(
        ([name, config]) => `[${name}]\n${printConfig(config, guest.snapshotRawLines.get(name))}`,
      );
      const sections = [printConfig(guest.config, guest.rawLines), ...(pending ? [`[pve:pending]\n${pending}`] : [])];
      return Buffer.from([...sections, ...snapshots].join("\n"));
    },
    write: (content) => void Object.assign(guest, parseConfigFile("lxc", String(content), kindOf("lxc").readOption)),
    remove: () => undefined,
  };
}
