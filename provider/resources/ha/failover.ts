import { toConfig } from "../../fields";
import { type GuestEntry, isNodeDown, type Pve, url } from "../../pve";
import { volumesNamedIn } from "../shared/attachments";
import { canReplicate } from "../shared/storage-types";
import { storagesOn } from "../shared/storages";
import { ownerOf, storageOf } from "../shared/volumes";

/**
 * The volumes of a guest that no other node has or could get by replication. HA can then recover the guest on another
 * node, but not start it there.
 */
export async function unrecoverableVolumes(pve: Pve, { node, type, vmid }: GuestEntry): Promise<string[]> {
  try {
    const config = toConfig(await pve.impatient().get<object>(url`/nodes/${node}/${type}/${vmid}/config`));
    const volumes = volumesNamedIn(config);
    const storages = volumes.length > 0 ? await storagesOn(pve, node) : undefined;
    return volumes.filter((volume) => {
      const storage = storages?.get(storageOf(volume) ?? "");
      return storage && !storage.shared && !(canReplicate(storage) && ownerOf(volume) === String(vmid));
    });
  } catch (error) {
    if (isNodeDown(error)) return [];
    throw error;
  }
}
