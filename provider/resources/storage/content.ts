import { ApiError, type Pve, isMissing, url } from "../../pve";
import type { Place } from "./placement";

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
  size: number;
  vmid?: number;
  ctime?: number;
  notes?: string;
}

export const idOf = ({ node, volid }: Pick<Address, "node" | "volid">): string => `${node}/${volid}`;

export function addressOf(id: string): Address {
  const [, node = "", volid = "", storage = ""] = /^([^/:]+)\/(([^/:]+):.+)$/.exec(id) ?? [];
  return { node, storage, volid };
}

export async function listContent(pve: Pve, { node, storage }: Place, content?: string): Promise<ContentEntry[]> {
  return pve.getShared<ContentEntry[]>(url`/nodes/${node}/storage/${storage.storage}/content`, { content });
}

/** Undefined only with proof. A list leaves out what the login may not see, and content types that were turned off. */
export async function findVolume(
  pve: Pve,
  { node, storage, volid }: Address,
  { fresh, ...filter }: { content?: string; vmid?: number; fresh?: boolean },
): Promise<ContentEntry | undefined> {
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

export async function deleteVolume(pve: Pve, { node, storage, volid }: Address): Promise<void> {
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
