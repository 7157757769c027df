import { NotAppliedError } from "../../lifecycle";
import { type Pve, atLeast } from "../../pve";
import { holdingNode } from "../network/apply";
import { type Batch, Batcher, type Edit } from "../network/batch";
import { unreached } from "../network/faults";
import { describeStaged, readNodeFile } from "../network/node-file";
import { isOnline } from "../shared/nodes";
import { type Lock, releaseLock, takeLock, whenUnlocked } from "./lock";
import { faultsOnNodes } from "./outcome";
import { type Pending, WHERE_TO_SETTLE, describePending, pendingFabrics, pendingObjects } from "./pending";

const BATCHER = Symbol("SDN edits");

/** Stages an edit, and applies SDN together with whatever other edits come along. */
export const applySdn = (pve: Pve, edit: Edit<Lock>): Promise<void> =>
  pve.perCluster(BATCHER, () => new Batcher(transact)).submit(pve, edit);

/** For IPAMs and DNS servers: their writes act at once, but are refused while anyone holds the lock. */
export const writeBetweenApplies = (pve: Pve, write: () => Promise<unknown>): Promise<unknown> =>
  pve.exclusive("sdn", () => whenUnlocked(pve, write));

export async function nodesByStatus(pve: Pve): Promise<{ online: string[]; offline: string[] }> {
  const nodes = await pve.get<{ node: string; status: string }[]>("/nodes");
  const named = (online: boolean): string[] =>
    nodes.flatMap(({ node, status }) => (isOnline({ status }) === online ? node : [])).sort();
  return { online: named(true), offline: named(false) };
}

/** An apply reloads every node, and so applies their staged network edits as well. Describes what is in the way. */
export async function obstacles(pve: Pve, nodes: readonly string[], pending: Promise<Pending[]>): Promise<string[]> {
  const [objects, ...files] = await Promise.all([pending, ...nodes.map((node) => readNodeFile(pve, node))]);
  return [
    ...(objects.length > 0 ? [describePending(objects)] : []),
    ...files.filter(({ changes }) => changes).map(describeStaged),
  ];
}

async function refuseObstacles(...args: Parameters<typeof obstacles>): Promise<void> {
  const found = await obstacles(...args);
  if (found.length > 0) throw new Error(found.join("\n"));
}

function holdingNodes(pve: Pve, [node, ...rest]: readonly string[], work: () => Promise<void>): Promise<void> {
  return node === undefined ? work() : holdingNode(pve, node, () => holdingNodes(pve, rest, work));
}

function transact(pve: Pve, batch: Batch<Lock>): Promise<void> {
  return pve.exclusive("sdn", async () => {
    const [{ online, offline }, version] = await Promise.all([nodesByStatus(pve), pve.version()]);
    const commit = atLeast(version, "9.0") ? commitUnderLock : commitWithoutLock;
    await holdingNodes(pve, online, async () => {
      const upid = await commit(pve, batch, online);
      if (upid === undefined) return;
      if (offline.length > 0) {
        pve.warn(
          `SDN was not applied on ${offline.join(", ")}, being offline. Apply it in PVE (Datacenter > SDN) later.`,
        );
      }
      batch.report(
        await faultsOnNodes(pve, upid, online).catch((error: Error) => [unreached("", error.message)]),
        "SDN's configuration has changed, but not every node runs it. Mend the cause, or take this change back.",
      );
    });
  });
}

/** The task of the apply, unless nothing was staged. */
type Committed = string | undefined;

async function commitUnderLock(pve: Pve, batch: Batch<Lock>, nodes: readonly string[]): Promise<Committed> {
  const lock = await takeLock(pve, () => batch.isWanted());
  let subjects: string[] = [];
  let upid: string | undefined;
  try {
    // PVE grants the lock although fabrics are staged.
    await refuseObstacles(pve, nodes, pendingFabrics(pve));
    subjects = await batch.stage(lock);
    if (subjects.length === 0) return undefined;
    await refuseObstacles(pve, nodes, Promise.resolve([]));
    upid = await pve.put<string>("/cluster/sdn", { ...lock, "release-lock": true }, { repeatable: true });
    return upid;
  } finally {
    if (upid === undefined) await releaseLock(pve, lock, { undo: subjects.length > 0 });
  }
}

/** PVE 8 has neither lock nor rollback, so all that can be done is to look before staging and again before applying. */
async function commitWithoutLock(pve: Pve, batch: Batch<Lock>, nodes: readonly string[]): Promise<Committed> {
  await refuseObstacles(pve, nodes, pendingObjects(pve));
  const subjects = await batch.stage({});
  if (subjects.length === 0) return undefined;
  try {
    const foreign = pendingObjects(pve).then((all) => all.filter(({ subject }) => !subjects.includes(subject)));
    await refuseObstacles(pve, nodes, foreign);
    return await pve.put<string>("/cluster/sdn", {}, { repeatable: true });
  } catch (error) {
    throw new NotAppliedError(
      `${(error as Error).message}\nThis run's changes to ${subjects.join(", ")} are still staged. ${WHERE_TO_SETTLE}.`,
    );
  }
}
