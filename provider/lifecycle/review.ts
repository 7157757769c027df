import {
  type Config,
  type Fields,
  type Path,
  type Spot,
  childrenIn,
  formatPath,
  isLeaf,
  isOption,
  rawAt,
  rootOf,
  spotsIn,
} from "../fields";
import type { Change, Edit, Plan } from "../plan";
import { atLeast } from "../pve";
import { Findings } from "./findings";
import type { Context, Review } from "./kind";
import type { Ledger } from "./ledger";
import { type Planning, toPath } from "./program";
import { loweredSizes } from "./shrinking";

/** All that a review found. */
export class Verdict extends Findings {
  readonly disruptions = new Map<string, string>();
  readonly unknownOutputs: Path[] = [];
  readonly predicted: Record<string, string> = {};
  readonly foretold: { path: Path; value: unknown }[] = [];
}

export const replaces = ({ spot, from, to }: Edit): boolean =>
  spot.traits.effect === "replace" || (isLeaf(spot) && spot.node.options.replaces?.(from, to) === true);

/** Holds a plan against the rules of its fields, and then lets its kind speak. */
export async function review(
  context: Context,
  planning: Planning,
  ledger: Ledger,
  { creating, complete = true, verdict = new Verdict() }: { creating: boolean; complete?: boolean; verdict?: Verdict },
): Promise<{ plan: Plan; verdict: Verdict }> {
  const { kind, program, earlier } = planning;
  const plan = planning.plan(ledger);
  const inspection = verdict.inspect(program.values, program.unknown);
  verdict.refusals.push(...plan.refusals, ...loweredSizes(planning, plan.target, creating));
  verdict.warnings.push(...plan.notices);

  const subject: Review<Fields> = {
    ...inspection,
    creating,
    complete,
    oldInputs: earlier.values as Review<Fields>["oldInputs"],
    ledger,
    before: ledger.live,
    plan,
    unknown: program.unknownSpots(plan.target),
    disrupt(what, path, message) {
      verdict.disruptions.set(what, `${formatPath(toPath(path))} ${message}`.trim());
      inspection.warn(path, message);
    },
    markUnknown: (path) => void verdict.unknownOutputs.push(toPath(path)),
    predict: (key, raw) => void (verdict.predicted[key] = raw),
    foretell: (path, value) => void (value !== undefined && verdict.foretold.push({ path: toPath(path), value })),
  };
  if (creating && kind.since) await checkRelease(context, subject, [], kind.since);
  for (const change of plan.changes) await checkTraits(context, subject, change);
  if (complete)
    checkNeeded(
      subject,
      plan.changes.flatMap(({ added }) => added ?? []),
      plan.target,
    );
  if (creating) checkNeeded(subject, [rootOf(kind.fields)], plan.target);
  if (!creating) noteChangedSources(subject, planning);
  await kind.review?.(context, subject);
  return { plan, verdict };
}

async function checkRelease({ pve }: Context, { refuse }: Review<Fields>, path: Path, since: string): Promise<void> {
  const { version } = await pve.version();
  if (atLeast(version, since)) return;
  const subject = path.length > 0 ? "needs" : "This resource needs";
  refuse(path, `${subject} PVE ${since} or later, and the cluster runs ${version}. Upgrade it, or do without.`);
}

async function checkTraits(context: Context, subject: Review<Fields>, { before, after, edits }: Change): Promise<void> {
  // A device speaks for the fields that inherit a trait from it.
  const dated = edits.filter(({ spot, to }) => spot.traits.since !== undefined && to !== undefined);
  for (const since of new Set(dated.map(({ spot }) => spot.traits.since ?? ""))) {
    await checkRelease(context, subject, dated.find(({ spot }) => spot.traits.since === since)?.spot.path ?? [], since);
  }
  const guarded = edits.find(
    ({
      spot: {
        traits: { rootOnly },
      },
    }) =>
      typeof rootOnly === "function" ? [before, after].some((raw) => raw !== undefined && rootOnly(raw)) : rootOnly,
  );
  const { principal } = context.pve;
  if (guarded && principal !== "root@pam") {
    const login = principal.includes("!")
      ? `the token ${principal} is not enough, not even a token of root`
      : `${principal} may not`;
    subject.refuse(
      guarded.spot.path,
      `can be written only by root@pam with a password: ${login}. ` +
        "Give this resource a provider with that login, or set it by hand and leave it out of the program.",
    );
  }
}

function checkNeeded({ refuse, isUnknown }: Review<Fields>, owners: Spot[], target: Config): void {
  for (const spot of owners.flatMap((owner) =>
    owner.path.length > 0 ? spotsIn(owner, target) : childrenIn(owner, target),
  )) {
    if (isOption(spot) && spot.node.options.needed && rawAt(spot, target) === undefined && !isUnknown(spot.path)) {
      refuse(spot.path, `is required here, as there is nothing to inherit it from. ${spot.node.description}`);
    }
  }
}

function noteChangedSources({ warn, plan, isStated }: Review<Fields>, { kind, program, earlier }: Planning): void {
  if (earlier.declared === undefined) return;
  const isNew = ({ key }: Spot): boolean => plan.changes.some((change) => change.added && change.key === key);
  const sources = program
    .changedSettings(earlier)
    .filter((spot) => spot.traits.source && !isNew(spot) && isStated(spot.path) && !kind.explainsSource?.(spot.path));
  for (const { path } of sources) {
    warn(
      path,
      `matters at create only, so this changes nothing in PVE. To rebuild when it changes, set the resource option replaceOnChanges: ["${formatPath(path)}"].`,
    );
  }
}
