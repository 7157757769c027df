import { type Pve, WaitTimeoutError } from "../../pve";
import type { Guest } from "./guest";
import { type GuestState, stateIn } from "./state";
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
  /** The ids of its guests whose update has asked for its turn, or needs none. */
  readonly queued: Set<string>;
}

type EndTurn = (succeeded: boolean) => void;

const GROUPS = Symbol("reboot groups");
const HANDOVERS = Symbol("by URN, the turn of each guest that was deleted for its successor");
/** An engine that has met an error elsewhere never asks for the successor, and tells nobody. */
const HANDOVER_MS = 30_000;
/** The engine may not get to a guest's update while another waits, as under `--parallel 1` or `--target`. */
const PRECEDENCE_MS = 30_000;

/** How the name of the stopped VM begins that exists for as long as a VM is being rebuilt. */
export const donorPrefix = (vmid: number | string = ""): string => `pulumi-rebuild-${vmid}-`;

function groupOf(pve: Pve, name: string): Group {
  const groups = pve.perCluster(GROUPS, () => new Map<string, Group>());
  const group = groups.get(name) ?? { arriving: new Set(), queued: new Set() };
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

/** A guest that a failed restart left down still holds up its group. */
const resumes = ({ owed, temporaryName }: GuestState): boolean =>
  owed.some((step) => step === "start" || step === "wait" || step === "afterStart") && temporaryName === undefined;

/** A guest that an earlier run left down, drained or half rebuilt gets its turn before a sound one is taken down. */
async function yieldToUnfinished({ pve, context, vmid, state }: Guest, name: string): Promise<void> {
  const { queued } = groupOf(pve, name);
  const others = context.run
    .declaring("rebootGroup", name)
    .map(({ ledger }) => ledger)
    .filter(({ id }) => id !== String(vmid) && !queued.has(id));
  if (others.length === 0 || resumes(state)) return;
  // State never heard of a rebuild that was killed.
  const listed = await pve.guests();
  const hasDonor = (id: number | string): boolean => listed.some((guest) => guest.name?.startsWith(donorPrefix(id)));
  if (hasDonor(vmid)) return;
  const unfinished = others.filter((ledger) => resumes(stateIn(ledger)) || hasDonor(ledger.id)).map(({ id }) => id);
  const awaited = (): string[] => unfinished.filter((id) => !queued.has(id));
  try {
    await pve.poll(() => Promise.resolve(awaited().length === 0 || undefined), {
      what: `the unfinished guests of the reboot group ${name} to go first`,
      timeoutMs: PRECEDENCE_MS,
    });
  } catch (error) {
    if (!(error instanceof WaitTimeoutError)) throw error;
    pve.warn(
      `An earlier run left guest ${awaited().join(", ")} of the reboot group "${name}" unfinished, and its update has not begun. The group goes on without it.`,
    );
    for (const id of unfinished) queued.add(id);
  }
}

/** Runs an update that takes a guest down while no other guest of its group is. */
export async function inRebootGroup(
  guest: Guest,
  { goal, state, inputs: { rebootGroup: name } }: Situation,
  work: () => Promise<void>,
): Promise<void> {
  if (name === undefined) return work();
  const needsTurn = goal.restarts || (goal.ranBefore && !goal.runsAfter) || resumes(state);
  if (needsTurn) await yieldToUnfinished(guest, name);
  groupOf(guest.pve, name).queued.add(String(guest.vmid));
  return needsTurn ? during(await takeTurn(guest, name), work) : work();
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
