import type { GuestEntry, Pve } from "./api";
import { isVmIdTaken } from "./classify";
import { ApiError, isRecord, unexpectedReply } from "./errors";
import { grantAdvice } from "./privileges";

export const GUEST_LIST = { method: "GET", path: "/cluster/resources", params: { type: "vm" } } as const;

export interface GuestList {
  entries: GuestEntry[];
  byId: ReadonlyMap<number, GuestEntry>;
}

/** One reply serves many operations, and is checked and indexed once. */
const parsed = new WeakMap<object, GuestList>();

export function parseGuestList(rows: unknown): GuestList {
  if (!Array.isArray(rows)) throw unexpectedReply(GUEST_LIST.path, "a list of guests");
  let list = parsed.get(rows);
  if (!list) {
    const entries = rows.map(parseEntry);
    parsed.set(rows, (list = { entries, byId: new Map(entries.map((entry) => [entry.vmid, entry])) }));
  }
  return list;
}

function parseEntry(row: unknown): GuestEntry {
  if (isRecord(row) && (row.type === "qemu" || row.type === "lxc") && typeof row.node === "string") {
    const vmid = Number(row.vmid);
    if (Number.isInteger(vmid) && vmid > 0) return { ...row, vmid, type: row.type, node: row.node };
  }
  throw unexpectedReply(GUEST_LIST.path, "a list of guests, each with an id, a type and a node");
}

/** Any login may ask this, even about guests that it cannot see. */
export async function isFree(pve: Pve, vmid: number): Promise<boolean> {
  const path = "/cluster/nextid";
  try {
    if (Number(await pve.get(path, { vmid })) === vmid) return true;
  } catch (error) {
    if (isVmIdTaken(error)) return false;
    throw error;
  }
  throw unexpectedReply(path, "the id that was asked about");
}

export async function locate(
  pve: Pve,
  vmid: number,
  list: (fresh: boolean) => Promise<GuestList>,
  fresh: boolean,
): Promise<GuestEntry | undefined> {
  const listed = (await list(fresh)).byId.get(vmid);
  if (listed || (await isFree(pve, vmid))) return listed;
  // It may have been made since the list was read, or destroyed since the question.
  const appeared = (await list(true)).byId.get(vmid);
  if (appeared || (await isFree(pve, vmid))) return appeared;
  throw new ApiError({
    request: GUEST_LIST,
    status: 403,
    reason: `guest ${vmid} exists, but is hidden from this login`,
    advice: grantAdvice(pve.principal, `/vms/${vmid}`, ["VM.Audit"]),
  });
}
