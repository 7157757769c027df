import { ApiError, type Pve, TaskError, UnknownOutcomeError, lookThenRetry, parseUpid } from "../../../pve";
import { type Address, type ContentEntry, deleteVolume, findVolume, takenMessage } from "../content";
import type { Place } from "../placement";

/** Where a file is to be. */
export interface Slot extends Address {
  content: string;
  name: string;
}

export interface Transfer {
  /** Whether the file that is there may go. */
  overwrite: boolean;
  /** The size that the whole file has, if it is known beforehand. */
  size?: number;
  send(existing?: ContentEntry): Promise<unknown>;
}

const TRANSFER_TASKS = ["imgcopy", "download", "ociregistrypull"];
const CLEAN_UP_MS = 30_000;

export const OVERWRITE_ADVICE = "or set overwrite: true to replace its content";

export const slotAt = ({ node, storage: { storage } }: Place, content: string, name: string): Slot => ({
  node,
  storage,
  content,
  name,
  volid: `${storage}:${content}/${name}`,
});

export const findFile = (pve: Pve, slot: Slot, fresh = true): Promise<ContentEntry | undefined> =>
  findVolume(pve, slot, { content: slot.content, fresh });

/** Whether a transfer whose end we did not see has left the whole file. A part of one is deleted. */
async function hasArrived(pve: Pve, slot: Slot, size?: number): Promise<boolean> {
  // An upload's task runs on the node that received it.
  const tasks = await pve.get<{ upid: string; type: string; endtime?: number }[]>("/cluster/tasks").catch(() => []);
  const receivers = tasks
    .filter(({ type, endtime }) => type === "imgcopy" && !endtime)
    .map(({ upid }) => parseUpid(upid)?.node ?? slot.node);
  await Promise.all(
    [...new Set([slot.node, ...receivers])].map((node) => pve.waitForIdle(node, { types: TRANSFER_TASKS })),
  );
  const found = await findFile(pve, slot);
  if (!found || (size ?? found.size) === found.size) return found !== undefined;
  await deleteVolume(pve, slot);
  return false;
}

/** Runs one transfer into a slot. It spares what is there unless told, and leaves the whole file or none. */
export function deliver(pve: Pve, slot: Slot, transfer: Transfer): Promise<void> {
  // Without the node, as two nodes may share the storage.
  return pve.exclusive(`file ${slot.volid}`, async () => {
    let existing = await findFile(pve, slot);
    if (existing && !transfer.overwrite) throw new Error(takenMessage(slot, OVERWRITE_ADVICE));
    const send = (): Promise<unknown> =>
      pve.throttled({ node: slot.node, storages: [slot.storage] }, () => transfer.send(existing));
    await lookThenRetry(send, async (error) => {
      const isUnseen = error instanceof UnknownOutcomeError || pve.signal.aborted;
      // PVE cleans up after the failures that it reports.
      if (!isUnseen || error instanceof ApiError || error instanceof TaskError) throw error;
      const watcher = pve.signal.aborted ? pve.withSignal(AbortSignal.timeout(CLEAN_UP_MS)) : pve;
      // An older file in the slot cannot be told from ours, so then the transfer is simply repeated.
      if (!existing && (await hasArrived(watcher, slot, transfer.size))) return "done";
      if (pve.signal.aborted) throw error;
      if (existing) await pve.waitForIdle(slot.node, { types: TRANSFER_TASKS });
      existing &&= await findFile(pve, slot);
      return "retry";
    });
  });
}
