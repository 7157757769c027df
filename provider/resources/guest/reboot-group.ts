import type { Pve } from "../../pve";
import type { Guest } from "./guest";
import type { Situation } from "./step";

/*
 * The guests of a `rebootGroup` go down one at a time, and one failure stops the group. A replacement that deletes
 * first keeps its turn until its successor is ready. The engine runs both on one worker, so that cannot deadlock.
 */

interface Group {
  /** The guest whose failure has stopped it. */
  failed?: string;
  /** Its guests that are being made. One may stand in for a guest that an earlier run deleted. */
  readonly arriving: Set<Promise<unknown>>;
}

type EndTurn = (succeeded: boolean) => void;

const GROUPS = Symbol("reboot groups");
const HANDOVERS = Symbol("by URN, the turn of each guest that was deleted for its successor");
/** An engine that has met an error elsewhere never asks for the successor, and tells nobody. */
const HANDOVER_MS = 30_000;

function groupOf(pve: Pve, name: string): Group {
  const groups = pve.perCluster(GROUPS, () => new Map<string, Group>());
  const group = groups.get(name) ?? { arriving: new Set() };
  groups.set(name, group);
  return group;
}

const handoversOf = (pve: Pve) => pve.perCluster(HANDOVERS, () => new Map<string | undefined, () => EndTurn>());

function takeTurn({ pve, label }: Guest, name: string | undefined): Promise<EndTurn> {
  if (name === undefined) return Promise.resolve(() => undefined);
  const group = groupOf(pve, name);
  pve.status(`waiting for its turn in the reboot group ${name}`);
  return new Promise((begin, refuse) => {
    const hold = async (): Promise<void> => {
      if (group.failed)
        throw new Error(
          `Left as it is, because ${group.failed} of the reboot group "${name}" failed. Mend that first.`,
        );
      await new Promise<void>((release) =>
        begin((succeeded) => {
          if (!succeeded) group.failed ??= label;
          release();
        }),
      );
    };
    pve.exclusive(`reboot group ${name}`, hold).catch(refuse);
  });
}

async function during(end: EndTurn, work: () => Promise<void>): Promise<void> {
  await work().catch((error: unknown) => {
    end(false);
    throw error;
  });
  end(true);
}

/** Runs an update that takes a guest down while no other guest of its group is. */
export async function inRebootGroup(
  guest: Guest,
  { goal, state, inputs }: Situation,
  work: () => Promise<void>,
): Promise<void> {
  // A guest that a failed restart left down still holds up its group.
  const resumes =
    state.owed.some((step) => step === "start" || step === "wait" || step === "afterStart") &&
    state.temporaryName === undefined;
  const stops = goal.ranBefore && !goal.runsAfter;
  return during(await takeTurn(guest, goal.restarts || stops || resumes ? inputs.rebootGroup : undefined), work);
}

export async function deleteInTurn(guest: Guest, work: () => Promise<void>): Promise<void> {
  const { pve, context, inputs } = guest;
  // A guest that was never finished serves nobody.
  if (guest.state.temporaryName !== undefined) return work();
  const { urn } = context;
  const successor = context.run.successorOf(urn);
  const stated = successor?.rebootGroup ?? inputs.rebootGroup;
  const name = typeof stated === "string" ? stated : undefined;
  if (!successor) return during(await takeTurn(guest, guest.isRunning ? name : undefined), work);

  const arrivals = name === undefined ? [] : await Promise.allSettled(groupOf(pve, name).arriving);
  if (arrivals.some(({ status }) => status === "rejected"))
    throw new Error(`Left as it is, because a new guest of the reboot group "${name}" failed. Mend that first.`);
  const end = await takeTurn(guest, name);
  await during((succeeded) => void (succeeded || end(false)), work);
  const lease = setTimeout(() => end(false), HANDOVER_MS).unref();
  handoversOf(pve).set(urn, () => {
    clearTimeout(lease);
    return end;
  });
}

/** New guests come up together, as a cluster's members may wait for one another. A successor goes on in its turn. */
export function createInTurn(guest: Guest, work: () => Promise<void>): Promise<void> {
  const { pve, context, inputs } = guest;
  const end = handoversOf(pve).get(context.urn)?.();
  handoversOf(pve).delete(context.urn);
  if (end) {
    if (inputs.afterStart) guest.owe("afterStart");
    return during(end, work);
  }
  const arrival = work();
  if (inputs.rebootGroup !== undefined) groupOf(pve, inputs.rebootGroup).arriving.add(arrival);
  return arrival;
}
