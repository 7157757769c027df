import { type Cluster, failure } from "../core";
import { splitVolumeId, storagesOf } from "../storage";
import { ask, replicationTargets } from "./hooks";

/** A drive or a mount point, which may also be a request for a new volume. */
export interface Attachment {
  volid: string;
  replicate?: unknown;
}

/** Unlike a new job, this does not ask whose volume it is. `onHostPath` is the refusal of a path of the node. */
export function checkAddedToReplicated(
  cluster: Cluster,
  vmid: number,
  added: readonly Attachment[],
  onHostPath?: string,
): void {
  if (!ask(replicationTargets, cluster, vmid)?.length) return;
  const refusal = "cannot add non-replicatable volume to a replicated VM";
  for (const { volid } of added.filter(({ replicate }) => replicate !== 0)) {
    const storageId = splitVolumeId(volid)?.storageId;
    if (!storageId) throw failure(onHostPath ?? refusal);
    const { shared, layout } = storagesOf(cluster).get(storageId);
    if (!shared && layout !== "zfs") throw failure(refusal);
  }
}
