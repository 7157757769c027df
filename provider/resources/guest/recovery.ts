import { formatPath, isVirtual } from "../../fields";
import type { Change } from "../../plan";
import { TaskError } from "../../pve";
import { isTemplate } from "./fields";
import type { Guest } from "./guest";
import { currentOf } from "./pending";
import { powerOn } from "./power";
import { isMarked, setMark } from "./restart-mark";
import type { Action, Situation } from "./step";

/** Long enough for a shutdown that is under way, and for a start through HA. */
const RECOVERY_MS = 10 * 60_000;

/**
 * A failure costs nothing that worked: what an update took away for its work goes back, and a guest that ran before it
 * runs after it. Gives the error to report.
 */
export async function recover(
  failed: Guest,
  first: Situation,
  begun: readonly Action[],
  error: unknown,
): Promise<unknown> {
  const undoable = begun.filter((action) => action.undo !== undefined).reverse();
  // An earlier run may have taken it down. A guest that is still being made has never run.
  const ranBefore =
    first.goal.ranBefore || (first.state.owed.includes("start") && first.state.temporaryName === undefined);
  const mayBeDown = ranBefore && first.goal.runsAfter && failed.state.owed.includes("start");
  if (undoable.length === 0 && !mayBeDown && !isMarked(failed.live)) return error;

  const guest = failed.forCleanUp(RECOVERY_MS);
  const remarks: string[] = [];
  const attempt = (what: string, work: () => Promise<unknown>): Promise<boolean> =>
    work().then(
      () => true,
      (cause: Error) => !remarks.push(`${guest.label} could not be ${what}: ${cause.message}`),
    );
  const looked = await attempt("checked after that", async () => {
    // Ctrl-C does not stop a shutdown that is under way.
    await guest.pve.waitForIdle(guest.node, { vmid: guest.vmid });
    await guest.reread("ours");
  });
  if (looked) {
    for (const action of undoable) {
      const undo = async (): Promise<void> => {
        const remark = await action.undo?.(guest);
        if (typeof remark === "string") remarks.push(remark);
      };
      await attempt("put back as it was", () => guest.attempt(undo));
    }
    if (mayBeDown && !guest.isRunning && !isTemplate(guest.live))
      await attempt("started again", async () => remarks.push(await startAgain(guest, first)));
    // State now says what is owed. The mark stays only on a guest that is still down.
    if (guest.isRunning) await attempt("rid of its temporary tag", () => guest.attempt(() => setMark(guest, false)));
  }
  return error instanceof Error && remarks.length > 0
    ? Object.assign(error, { message: [error.message, ...remarks].join("\n") })
    : error;
}

/** Where the new options keep the guest from starting, it gets back those that it ran with. */
async function startAgain(guest: Guest, { plan, live }: Situation): Promise<string> {
  const start = async (): Promise<void> => {
    guest.owe("wait");
    await guest.attempt(() => powerOn(guest));
    guest.settle("start");
  };
  const former = currentOf(live);
  const written = plan.changes.filter(
    (change) => isReversible(change) && guest.live[change.key] !== former[change.key],
  );
  try {
    await start();
    return `${guest.label} was started again.`;
  } catch (error) {
    if (!(error instanceof TaskError) || written.length === 0) throw error;
  }
  const keys = written.map(({ key }) => key);
  await guest.attempt(() =>
    guest.write(
      Object.fromEntries(keys.flatMap((key) => (former[key] === undefined ? [] : [[key, former[key]]]))),
      keys.filter((key) => former[key] === undefined),
    ),
  );
  await start();
  const paths = new Set(written.flatMap(({ edits }) => edits.map(({ spot }) => formatPath(spot.path.slice(0, 2)))));
  return `${guest.label} does not start with the change, so it runs with its former ${[...paths].join(", ")} again.`;
}

/** A volume may have been moved or grown since, and a password is known only by its mask. */
const isReversible = ({ key, before = "", after = "", edits }: Change): boolean =>
  !isVirtual(key) &&
  ![before, after].some((raw) => /(^|,)size=/.test(raw) && !raw.includes("media=cdrom")) &&
  edits.every(({ spot: { node, device } }) => {
    const holdsData = [before, after].some((raw) => device?.options.dataOf?.(raw));
    return !holdsData && !(node.kind === "leaf" && node.options.writeOnly);
  });
