import { NotAppliedError } from "../../lifecycle";
import { ApiError, type Pve, url } from "../../pve";
import { type Batch, Batcher, type Edit } from "./batch";
import { describeStaged, editedByOthers, readNodeFile, showChanges, unseenLosses, whereToSettle } from "./node-file";
import { hiddenFailure } from "./reload-log";
import { shared } from "./self-applying";

const BATCHERS = Symbol("the network edits of each node");

/** Keeps this process's other work off a node's staged file. */
export const holdingNode = <T>(pve: Pve, node: string, work: () => Promise<T>): Promise<T> =>
  pve.exclusive(`network of ${node}`, work);

/** Stages an edit, and reloads the node's network together with whatever other edits come along. */
export function applyOnNode(pve: Pve, node: string, edit: Edit<void>): Promise<void> {
  const create = (): Batcher<void> =>
    new Batcher((steady, batch) => holdingNode(steady, node, () => transact(steady, node, batch)));
  return shared(pve, BATCHERS, node, create).submit(pve, edit);
}

const discard = (pve: Pve, node: string): Promise<unknown> =>
  pve.delete(url`/nodes/${node}/network`, {}, { repeatable: true });

async function transact(pve: Pve, node: string, batch: Batch<void>): Promise<void> {
  const before = await readNodeFile(pve, node);
  if (before.changes) throw new Error(describeStaged(before));
  const ours = await batch.stage();
  if (ours.length === 0) return;

  const after = await readNodeFile(pve, node).catch((error: Error) => {
    throw new NotAppliedError(`${error.message}\nThe edits of this run are still staged. ${whereToSettle(node)}.`);
  });
  const foreign = editedByOthers(before, after, ours);
  if (foreign.length > 0) {
    throw new NotAppliedError(
      `Someone else edited ${foreign.join(", ")} on ${node} just now, so nothing was applied. ` +
        `Their edits and this run's are staged together:\n${showChanges(after)}\n` +
        `${whereToSettle(node)}, then run "pulumi up --refresh".`,
    );
  }
  const lost = unseenLosses(before, after);
  if (lost.length > 0) {
    await discard(pve, node);
    throw new Error(
      `PVE would drop ${lost.join(", ")} from /etc/network/interfaces on ${node}, as it keeps one address of each ` +
        "family for an interface. Nothing was changed. Move further addresses to a file in /etc/network/interfaces.d/.",
    );
  }
  await reload(pve, node, ours);
}

async function reload(pve: Pve, node: string, subjects: readonly string[]): Promise<void> {
  const label = `reloading the network of ${node}`;
  let upid: string | undefined;
  let failure: string | undefined;
  try {
    upid = await pve.put<string>(url`/nodes/${node}/network`, {}, { repeatable: true });
    await pve.waitForTask(upid, { label });
    failure = await hiddenFailure(pve, node, upid, subjects);
  } catch (error) {
    if (upid === undefined && error instanceof ApiError && error.status <= 500) {
      await discard(pve, node);
      throw error;
    }
    failure = (error as Error).message;
  }
  if (failure === undefined) return;
  throw new NotAppliedError(
    `${failure}\nThe configuration of ${node} has changed, but its links may not match. ` +
      'Mend the cause; "ifreload -a" on the node tries again.',
  );
}
