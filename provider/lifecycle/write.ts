import { type Fields, type Values, formatPath } from "../fields";
import { PartialFailure, type Saved } from "../plugin/protocol";
import { ApiError, NodeOfflineError } from "../pve";
import { checkCluster, enterCluster } from "./cluster";
import { Refusal, describeFinding } from "./findings";
import { RunningJob, observe, strangeOwner } from "./job";
import type { Context } from "./kind";
import { type Ledger, UNCONFIRMED, UNFINISHED, emptyLedger, owe } from "./ledger";
import { needsNoOfflineNode } from "./offline";
import { forecast, stateOf } from "./outputs";
import type { Planning } from "./program";
import { Verdict, replaces, review } from "./review";
import { discardSuccessor } from "./successor";
import { LOOK_AGAIN, refuseSurprises } from "./surprises";
import { type Former, takeOver } from "./takeover";

/** How long a failed or cancelled run may take to see what it leaves behind. */
const LAST_LOOK_MS = 5000;

/** Finds what a new object starts from, and reviews the plan against that. */
export async function reviewCreate(context: Context, planning: Planning) {
  const { kind, program } = planning;
  const triggeredFrom = context.run.triggeredFrom(context.urn);
  const replaced = triggeredFrom ? kind.idIn?.(triggeredFrom) : context.run.replacedBy(context.urn)?.ledger.id;
  const verdict = new Verdict();
  const inspection = verdict.inspect(program.values, program.unknown);
  const origin = await kind.origin(context, inspection, { defaultName: program.defaultName, replaced });
  const ledger: Ledger = { ...emptyLedger(), baseline: origin.config, live: origin.config };
  return {
    origin,
    ledger,
    ...(await review(context, planning, ledger, { creating: true, complete: origin.complete, verdict })),
  };
}

export async function create(context: Context, planning: Planning): Promise<Saved> {
  const reviewed = await reviewCreate(context, planning);
  const { ledger, origin, verdict } = reviewed;
  const stranger = await strangeOwner(context, planning.kind, ledger, planning.program.values);
  if (stranger) verdict.refusals.push({ path: [], message: `${stranger} Run "pulumi up --refresh".` });
  // A new resource has no state of its own to tell the stack's cluster by.
  for (const cluster of context.run.clusters) await checkCluster(context, cluster);
  reportVerdict(context, verdict);
  if (context.preview) return { id: "", state: forecast(planning.program, ledger, reviewed, origin) };
  await enterCluster(context, ledger);
  return carryOut(context, planning, ledger, "create");
}

export async function update(
  context: Context,
  planning: Planning,
  former: Former,
  stored: Ledger | undefined,
): Promise<Saved> {
  const { kind, program } = planning;
  const { id } = former;
  const ledger = stored ?? (await takeOver(context, kind, former, program.values as Values<Fields>));
  if (ledger) await (context.preview ? checkCluster(context, ledger.cluster) : enterCluster(context, ledger));
  if (stored && !context.preview && (await needsNoOfflineNode(context, planning, stored))) {
    planning.note(stored, "done");
    return { id, state: stateOf(program, stored) };
  }
  if (stored && !context.preview) await kind.followRecovery?.(context, stored);
  const previewed = ledger && structuredClone(ledger);
  if (
    !previewed ||
    (stored && !context.preview && !(await observe(context, kind, ledger, planning.earlier.values, program.values)))
  ) {
    if (stored?.owed.includes(UNCONFIRMED)) return create(context, planning);
    const remedy = stored ? 'Run "pulumi up --refresh"' : 'Forget it with "pulumi state delete"';
    throw new Error(`${id} no longer exists in PVE. ${remedy} to create it again.`);
  }

  const look = () => review(context, planning, ledger, { creating: false });
  const reviewed = await look().catch(async (error: unknown) => {
    if (error instanceof NodeOfflineError && (await kind.followRecovery?.(context, ledger))) return look();
    throw error;
  });
  for (const { spot } of reviewed.plan.changes.flatMap(({ edits }) => edits).filter(replaces)) {
    reviewed.verdict.refusals.push({
      path: spot.path,
      message: `differs in PVE, and only a replacement can change it. ${stored ? LOOK_AGAIN : TAKE_AS_IT_IS}`,
    });
  }
  if (!context.preview) await refuseSurprises(context, planning, previewed, reviewed.verdict);
  reportVerdict(context, reviewed.verdict);
  if (context.preview) return { id, state: forecast(program, ledger, reviewed) };
  return carryOut(context, planning, ledger, "update");
}

const TAKE_AS_IT_IS = "A takeover never replaces: declare the value that it has, or leave it out.";

function reportVerdict({ pve }: Context, { refusals, warnings }: Verdict): void {
  if (refusals.length > 0) throw new Refusal(refusals);
  for (const line of new Set(warnings.map(describeFinding))) pve.warn(line);
}

/** Whatever fails, an object that exists reaches state, with the steps that it is still owed. */
async function carryOut(
  context: Context,
  planning: Planning,
  ledger: Ledger,
  verb: "create" | "update",
): Promise<Saved> {
  const { kind, program } = planning;
  const job = new RunningJob(context, planning, ledger);
  try {
    await kind[verb](context, job);
  } catch (error) {
    const message = explain(error, planning, ledger);
    if (ledger.id === "") throw new Error(message, { cause: error });
    const lastLook = { ...context, pve: context.pve.withSignal(AbortSignal.timeout(LAST_LOOK_MS)) };
    const exists =
      (await job.reread(() => kind.read(lastLook, ledger, job.inputs)).catch(() => false)) || verb === "update";
    planning.note(ledger, "failed");
    owe(ledger, UNFINISHED);
    const fate = verb === "create" ? await discardSuccessor(context, planning, ledger) : undefined;
    if (fate) throw new Error(`${message}\n${fate}`, { cause: error });
    context.run.noteSaved(context.urn ?? "", kind, ledger);
    const saved = { id: ledger.id, state: stateOf(program, ledger) };
    throw new PartialFailure(
      `${message}\n${ledger.id} ${exists ? "exists" : "may exist,"} and is in the stack's state; the next "pulumi up" goes on from here.`,
      saved,
    );
  }
  const stays = await kind.offlineNode?.(context, planning.plan(ledger).target);
  const unmet = planning
    .plan(ledger)
    .changes.filter(({ after }) => stays === undefined || after !== stays)
    .flatMap(({ edits }) => edits.map(({ spot }) => formatPath(spot.path)));
  if (unmet.length > 0) {
    context.pve.warn(
      `PVE did not keep what was written to ${unmet.join(", ")}, so the next preview shows it again. Declare the value that the output shows.`,
    );
  }
  planning.note(ledger, "done");
  ledger.owed = [];
  context.run.noteSaved(context.urn ?? "", kind, ledger);
  return { id: ledger.id, state: stateOf(program, ledger) };
}

/** PVE names its own parameters; the user knows them by ours. */
function explain(error: unknown, planning: Planning, ledger: Ledger): string {
  if (!(error instanceof Error)) return String(error);
  if (!(error instanceof ApiError)) return error.message;
  const keys = Object.keys(error.errors ?? {});
  const culprits = planning.plan(ledger).changes.filter(({ key }) => keys.includes(key));
  const paths = culprits.flatMap(({ edits }) => edits.map(({ spot }) => formatPath(spot.path)));
  return paths.length > 0 ? `${error.message}\nCheck ${paths.join(", ")}.` : error.message;
}
