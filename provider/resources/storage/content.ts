import { ApiError, type Pve, isMissing, url } from "../../pve";
import { onlineNodeNames } from "../shared/nodes";
import { isOn, listStorages, type Place } from "./placement";

/** A volume, and the node through which it is reached. */
export interface Address {
  node: string;
  storage: string;
  volid: string;
}

/** A row of a storage's content. */
export interface ContentEntry {
  volid: string;
  /** Absent if the list left it out. `size` is then what a guest would see, not the file's length. */
  content?: string;
  format: string;
  /** Absent for a qcow2 image in a logical volume that is not active. `approximate-size` is then that of the volume. */
  size?: number;
  "approximate-size"?: number;
  vmid?: number;
  ctime?: number;
  notes?: string;
}

export const idOf = ({ node, volid }: Pick<Address, "node" | "volid">): string => `${node}/${volid}`;

export function addressOf(id: string): Address {
  const [, node = "", volid = "", storage = ""] = /^([^/:]+)\/(([^/:]+):.+)$/.exec(id) ?? [];
  return { node, storage, volid };
}

export async function listContent(
  pve: Pve,
  { node, storage }: { node: string; storage: Pick<Place["storage"], "storage"> },
  content?: string,
): Promise<ContentEntry[]> {
  return pve.getShared<ContentEntry[]>(url`/nodes/${node}/storage/${storage.storage}/content`, { content });
}

/** A volume on a shared storage is reached through another node while its own is offline. */
export async function reachable<A extends Address>(pve: Pve, address: A): Promise<A> {
  if (!(await pve.offlineNodes()).includes(address.node)) return address;
  const storage = (await listStorages(pve)).find((entry) => entry.storage === address.storage);
  const others = storage?.shared ? (await onlineNodeNames(pve)).filter((node) => isOn(storage, node)) : [];
  return { ...address, node: others[0] ?? address.node };
}

/** Undefined only with proof. A list leaves out what the login may not see, and content types that were turned off. */
export async function findVolume(
  pve: Pve,
  address: Address,
  { fresh, ...filter }: { content?: string; vmid?: number; fresh?: boolean },
): Promise<ContentEntry | undefined> {
  const { node, storage, volid } = await reachable(pve, address);
  const path = url`/nodes/${node}/storage/${storage}/content`;
  try {
    const listed = await (fresh ? pve.get<ContentEntry[]>(path, filter) : pve.getShared<ContentEntry[]>(path, filter));
    const entry = listed.find((other) => other.volid === volid);
    return (
      entry ?? {
        volid,
        ...(await pve.get<Omit<ContentEntry, "volid">>(url`/nodes/${node}/storage/${storage}/content/${volid}`)),
      }
    );
  } catch (error) {
    const reason = error instanceof ApiError ? error.reason : "";
    if (isMissing(error) || /error opening image .*No such file/.test(reason)) return undefined;
    if (reason.includes("has size zero")) return { volid, format: "raw", size: 0 };
    throw error;
  }
}

export async function deleteVolume(pve: Pve, address: Address): Promise<void> {
  const { node, storage, volid } = await reachable(pve, address);
  try {
    await pve.task(
      "DELETE",
      url`/nodes/${node}/storage/${storage}/content/${volid}`,
      {},
      { label: `deleting ${volid}`, repeatable: true },
    );
  } catch (error) {
    if (!isMissing(error)) throw error;
  }
}

export function takenMessage(address: Address, alternative: string): string {
  return (
    `${address.volid} already exists on ${address.node}, and a create never adopts what it finds. To manage it, set the ` +
    `resource option import: "${idOf(address)}"; if this is a replacement, set deleteBeforeReplace: true; ${alternative}.`
  );
}
