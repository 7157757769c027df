import { findGuest } from "../guests/store";
import {
  anyUser,
  badParams,
  type Call,
  failure,
  flag,
  formats,
  formatted,
  int,
  needs,
  oneOf,
  required,
  route,
  text,
} from "../core";
import { checkVolumeAccess, mayRead } from "./access";
import { holdsFiles, splitVolumeId } from "./names";
import { contentType, storageId } from "./options";
import type { Storage } from "./storage";
import { storagesOf } from "./storages";
import { usedBytes, type Volume } from "./volume";
import { volumesOf } from "./volumes";

const ITEM = "/nodes/{node}/storage/{storage}/content/{volume*}";
const vmid = int(undefined, undefined, { format: formats.vmid });
const KIB_PER_UNIT: Record<string, number> = { M: 1024, G: 1024 ** 2 };

function volumeIdOf({ storage, volume }: { storage: string; volume: string }): string {
  if (!volume.includes(":")) return `${storage}:${volume}`;
  const named = splitVolumeId(volume)?.storageId;
  if (named === storage) return volume;
  throw badParams({
    volume: named ? `storage ID mismatch (${named} != ${storage})\n` : `unable to parse volume ID '${volume}'\n`,
  });
}

function listedFormat({ content, name, format }: Volume): string {
  if (content === "iso") return "iso";
  if (content === "snippets") return "snippet";
  if (content === "vztmpl") return /\.tar$/i.test(name) ? "tar" : `t${name.split(".").at(-1)}`;
  return (content === "backup" && /\.(tgz|(tar|vma)(\.\w+)?)$/.exec(name)?.[1]) || format;
}

function listEntry(
  { cluster }: Call,
  storage: Storage,
  volume: Volume,
): { volid: string; content: string; vmid?: number } {
  const { content, owner, ctime, size, fileSize = size, notes, baseName } = volume;
  const entry = {
    volid: `${storage.id}:${volume.volname}`,
    content,
    format: listedFormat(volume),
    size: fileSize,
    ctime,
    vmid: owner,
  };
  if (content === "backup") {
    const backup = {
      subtype: /^(vzdump-lxc|ct\/)/.test(volume.name) ? "lxc" : "qemu",
      notes,
      protected: volume.protected ? 1 : undefined,
    };
    return { ...entry, ...backup };
  }
  if (content !== "images") return entry;
  // The size inside a logical volume shows only while it is active, which here it never is.
  const inactive = storage.layout === "lvm" &&
    volume.format === "qcow2" && { size: undefined, "approximate-size": fileSize };
  const file = holdsFiles(storage) && {
    used: usedBytes(volume),
    ...(volume.format === "subvol" && storage.layout === "btrfs" && { ctime: undefined }),
    parent: baseName ? `../${volume.parent?.volname}` : null,
  };
  return {
    ...entry,
    ...inactive,
    ...file,
    content: findGuest(cluster, owner ?? 0)?.type === "lxc" ? "rootdir" : "images",
  };
}

function mayUse(call: Call, volid: string): boolean {
  try {
    checkVolumeAccess(call, volid);
    return true;
  } catch {
    return false;
  }
}

export const contentRoutes = [
  route(
    "GET /nodes/{node}/storage/{storage}/content",
    { params: { storage: storageId, content: formatted(contentType), vmid }, allow: mayRead, daemon: true },
    (call) => {
      const { cluster, node, params } = call;
      const storage = storagesOf(cluster).active(params.storage, node);
      return volumesOf(cluster)
        .list(node, storage.id)
        .map((volume) => listEntry(call, storage, volume))
        .filter(({ content }) => storage.content.includes(content) && (params.content ?? content) === content)
        .filter(
          ({ vmid, content }) =>
            params.vmid === undefined || vmid === params.vmid || ["snippets", "import"].includes(content),
        )
        .filter(({ volid }) => mayUse(call, volid))
        .sort((a, b) => (a.volid.toLowerCase() < b.volid.toLowerCase() ? -1 : 1));
    },
  ),

  route(
    "POST /nodes/{node}/storage/{storage}/content",
    {
      params: {
        storage: storageId,
        vmid: required(vmid),
        filename: required(text()),
        size: required(text({ pattern: /\d+[MG]?/ })),
        format: oneOf("raw qcow2 subvol vmdk"),
      },
      allow: needs("/storage/{storage}", "Datastore.AllocateSpace"),
    },
    async ({ cluster, node, params }) => {
      const { storage, vmid: owner, filename: name } = params;
      const extension = /\.(raw|qcow2|vmdk)$/.exec(name)?.[1];
      const format = params.format ?? extension;
      if (extension && format !== extension)
        throw badParams({ format: `different storage formats (${format} != ${extension})` });
      const size = parseInt(params.size) * (KIB_PER_UNIT[params.size.slice(-1)] ?? 1) * 1024;
      return (await volumesOf(cluster).allocate(node, { storage, owner, name, format, size })).volid;
    },
  ),

  route(`GET ${ITEM}`, { params: { storage: storageId }, allow: anyUser, daemon: true }, (call) => {
    const volumes = volumesOf(call.cluster);
    const volid = volumeIdOf(call.params);
    checkVolumeAccess(call, volid);
    const volume = volumes.find(call.node, volid);
    if (!volume) throw failure(`volume_size_info on '${volid}' failed - no format`);
    if (volume.size === 0 && volume.format !== "subvol") throw failure(`volume '${volid}' has size zero`);
    const { size, format, notes } = volume;
    const backup = volume.content === "backup" && { notes: notes ?? "", protected: Number(volume.protected ?? false) };
    return { path: volumes.path(volid), size: Math.ceil(size / 512) * 512, used: usedBytes(volume), format, ...backup };
  }),

  route(`PUT ${ITEM}`, { params: { storage: storageId, notes: text(), protected: flag() }, allow: anyUser }, (call) => {
    const { cluster, node, params } = call;
    const volid = volumeIdOf(params);
    checkVolumeAccess(call, volid);
    if (volumesOf(cluster).parse(volid).content !== "backup") {
      if (params.notes !== undefined) throw failure("only backups can have notes");
      if (params.protected !== undefined) throw failure("only backups support attribute 'protected'");
    }
    const volume = volumesOf(cluster).find(node, volid);
    if (volume && params.notes !== undefined) volume.notes = params.notes || undefined;
    if (volume && params.protected !== undefined) volume.protected = params.protected === 1;
  }),

  route(
    `DELETE ${ITEM}`,
    { params: { storage: storageId, delay: int(1, 30) }, allow: anyUser },
    async ({ cluster, caller, node, params, task }) => {
      const volid = volumeIdOf(params);
      const { content, owner } = volumesOf(cluster).parse(volid);
      const isGuestBackup = content === "backup" && owner !== undefined;
      caller.require(`/storage/${params.storage}`, isGuestBackup ? "Datastore.AllocateSpace" : "Datastore.Allocate");
      if (isGuestBackup) caller.require(`/vms/${owner}`, "VM.Backup");

      const removal = task(
        "imgdel",
        owner === undefined ? params.storage : `${owner}@${params.storage}`,
        async (task) => {
          await task.spend("imgdel", 130);
          await volumesOf(cluster).free(node, volid, (line) => task.log(line));
          task.log(`Removed volume '${volid}'`);
        },
      );
      for (let waited = 0; waited < (params.delay ?? 0) && removal.exitstatus === undefined; waited++)
        await cluster.sleep(1000);
      if (!params.delay || removal.exitstatus === undefined) return removal;
      if (removal.exitstatus !== "OK") throw failure(removal.exitstatus);
      return null;
    },
  ),
];
