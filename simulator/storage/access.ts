import { type Caller, type Cluster, failure, needsAny } from "../core";
import { splitVolumeId } from "./names";
import type { Storage } from "./storage";
import type { Content } from "./types";
import { volumesOf } from "./volumes";

const READERS = ["Datastore.Audit", "Datastore.AllocateSpace"];

export const mayRead = needsAny("/storage/{storage}", ...READERS);
export const maySee = (caller: Caller, { id }: Pick<Storage, "id">): boolean =>
  caller.hasAny(`/storage/${id}`, ...READERS);

/** Throws unless the caller may use a volume, or a path, for the guest `vmid` and as the `content` given. */
export function checkVolumeAccess(
  { cluster, caller }: { cluster: Cluster; caller: Caller },
  volid: string,
  use: { vmid?: number; content?: Content } = {},
): void {
  if (!splitVolumeId(volid)) {
    if (!caller.isRoot) throw failure("Only root can pass arbitrary filesystem paths.");
    return;
  }
  const { storage, content, owner } = volumesOf(cluster).parse(volid);
  const path = `/storage/${storage.id}`;
  if (use.content && content !== (use.content === "rootdir" ? "images" : use.content)) {
    throw failure(`unable to use volume ${volid} - content type needs to be '${use.content}'`);
  }
  if (caller.has(path, "Datastore.Allocate")) return;
  if (["iso", "vztmpl", "import"].includes(content)) {
    return caller.requireAny(path, "Datastore.AllocateSpace", "Datastore.Audit");
  }
  if (owner === undefined) throw failure(`missing privileges to access ${volid}`);
  if (owner === use.vmid) return;
  caller.require(path, content === "backup" ? "Datastore.AllocateSpace" : "Datastore.Audit");
  caller.require(`/vms/${owner}`, content === "backup" ? "VM.Backup" : "VM.Config.Disk");
}
