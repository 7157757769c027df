import { isDeepStrictEqual } from "node:util";
import { type Job, type Review, describeFinding } from "../../lifecycle";
import { situationOf } from "./facts";
import type { GuestFields } from "./fields";
import type { Guest } from "./guest";
import { inRebootGroup } from "./reboot-group";
import { recover } from "./recovery";
import { FINISHED } from "./state";
import type { Action, Situation, Step, Subject } from "./step";

/*
 * The one place that shows and runs a guest's steps. Both ask the same list, so nothing is decided twice.
 */

/** How often a step that writes options is asked again: an imported disk is then grown, and PVE edits the boot order. */
const ROUNDS = 5;

const actionsOf = (steps: readonly Step[], now: Situation): Action[] => steps.flatMap((step) => step(now));

/** Says what the steps would do. A new guest has nothing to lose, so for it they only say what is unknown. */
export function preview(steps: readonly Step[], now: Situation, review: Review<GuestFields>): void {
  for (const { notice, refusal, harm, unknownOutputs = [] } of actionsOf(steps, now)) {
    unknownOutputs.forEach(review.markUnknown);
    if (review.creating) continue;
    if (refusal) review.refuse(refusal.path, refusal.message);
    if (notice && harm !== undefined) review.disrupt(harm, notice.path, notice.message);
    else if (notice) review.warn(notice.path, notice.message);
  }
}

function subjectOf(guest: Guest, job: Job<GuestFields>): Subject {
  const { model, live, state } = guest;
  const { inputs, oldInputs } = job;
  const { baseline, added } = job.ledger;
  return {
    model,
    inputs,
    oldInputs,
    live,
    state,
    baseline,
    added,
    plan: job.plan(),
    unknown: [],
    isUnknown: () => false,
  };
}

/** Takes a guest that exists to what its program says. Every step looks first, so a second run finishes a failed one. */
export async function converge(guest: Guest, job: Job<GuestFields>, steps = guest.model.steps): Promise<void> {
  const first = await situationOf(guest.context, guest.model, subjectOf(guest, job));
  const { goal, facts } = first;
  // The driver has held these harms against those of the preview.
  const announced = new Set(actionsOf(steps, first).map(({ harm }) => harm));
  const run = new StepRun(guest, job, () => Object.assign(subjectOf(guest, job), { goal, facts }), announced);
  guest.acceptsPending = goal.restarts || job.inputs.reboot === "never";

  await inRebootGroup(guest, first, async () => {
    try {
      for (const step of steps) await run.take(step);
    } catch (error) {
      throw await recover(guest, first, run.begun, error);
    }
  });
  guest.remember(FINISHED);
}

class StepRun {
  /** The actions that have been started, in order. */
  readonly begun: Action[] = [];
  /** What was last written. PVE may not keep a value, and writing it again would change nothing. */
  private written?: unknown;

  constructor(
    private readonly guest: Guest,
    private readonly job: Job<GuestFields>,
    private readonly situation: () => Situation,
    private readonly announced: ReadonlySet<string | undefined>,
  ) {}

  async take(step: Step): Promise<void> {
    for (let round = 0, wrote = true; wrote && round < ROUNDS; round++) {
      wrote = false;
      await this.guest.attempt(async () => {
        for (const action of step(this.situation())) wrote = (await this.perform(action)) || wrote;
      });
    }
  }

  /** Gives whether it wrote options. */
  private async perform(action: Action): Promise<boolean> {
    const { guest, job } = this;
    const { harm, notice, writes } = action;
    const writing = writes && [guest.isRunning, writes.map(({ key, before, after }) => [key, before, after])];
    if (!action.run || (writing && isDeepStrictEqual(writing, this.written))) return false;
    if (harm !== undefined && !this.announced.has(harm)) {
      const what = notice ? describeFinding(notice) : harm;
      throw new Error(`The preview did not announce this: ${what} Run "pulumi up" again.`);
    }
    this.begun.push(action);
    await action.run(guest);
    if (!writes) return false;
    job.wrote(writes);
    this.written = writing;
    return true;
  }
}
