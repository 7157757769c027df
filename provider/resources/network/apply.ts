import type { Config } from "../../fields";
import { NotAppliedError } from "../../lifecycle";
import { ApiError, type Pve, url } from "../../pve";
import { type Batch, Batcher, type Edit } from "./batch";
import { type Fault, faultsOfReload, unreached } from "./faults";
import { describeStaged, editedByOthers, readNodeFile, showChanges, unseenLosses, whereToSettle } from "./node-file";
import { shared } from "./self-applying";

const BATCHERS = Symbol("the network edits of each node");

/** The interfaces that the edits of a batch change or delete, each as it was before the first of them. */
export type Touched = Map<string, Config>;

/** Keeps this process's other work off a node's staged file. */
export const holdingNode = <T>(pve: Pve, node: string, work: () => Promise<T>): Promise<T> =>
  pve.exclusive(`network of ${node}`, work);

/** Stages an edit, and reloads the node's network together with whatever other edits come along. */
export function applyOnNode(pve: Pve, node: string, edit: Edit<Touched>): Promise<void> {
  const create = (): Batcher<Touched> =>
    new Batcher((steady, batch) => holdingNode(steady, node, () => transact(steady, node, batch)));
  return shared(pve, BATCHERS, node, create).submit(pve, edit);
}

const discard = (pve: Pve, node: string): Promise<unknown> =>
  pve.delete(url`/nodes/${node}/network`, {}, { repeatable: true });

async function transact(pve: Pve, node: string, batch: Batch<Touched>): Promise<void> {
  const listed = await readNodeFile(pve, node);
  if (listed.changes) throw new Error(describeStaged(listed));
  const touched: Touched = new Map();
  const subjects = await batch.stage(touched);
  // An edit that PVE refused has put back the other interfaces that it had changed, which leaves a staged file.
  if (subjects.length === 0 && touched.size <= 1) return;

  const before = { ...listed, interfaces: new Map([...touched, ...listed.interfaces]) };
  const ours = [...subjects, ...touched.keys()];
  const unlisted = ours.filter((name) => !listed.interfaces.has(name));
  const after = await readNodeFile(pve, node, unlisted).catch((error: Error) => {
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
  if (subjects.length === 0) return void (await discard(pve, node));
  const lost = unseenLosses(before, after);
  if (lost.length > 0) {
    await discard(pve, node);
    throw new Error(
      `PVE would drop ${lost.join(", ")} from /etc/network/interfaces on ${node}, as it keeps one address of each ` +
        "family for an interface. Nothing was changed. Move further addresses to a file in /etc/network/interfaces.d/.",
    );
  }
  batch.report(
    await reload(pve, node),
    `The configuration of ${node} has changed, but its links may not match. Mend the cause, or take this change back.`,
  );
}

async function reload(pve: Pve, node: string): Promise<Fault[]> {
  let upid: string | undefined;
  try {
    upid = await pve.put<string>(url`/nodes/${node}/network`, {}, { repeatable: true });
    return await faultsOfReload(pve, node, upid);
  } catch (error) {
    if (upid === undefined && error instanceof ApiError && error.status <= 500) {
      await discard(pve, node);
      throw error;
    }
    return [unreached(node, (error as Error).message)];
  }
}
