import {
  type Bound,
  type Leaf,
  type Spot,
  decodeLeaf,
  formatPath,
  isLeaf,
  isOption,
  isWithinAny,
  meaningOf,
  parsePath,
  rawAt,
  valueAt,
} from "../fields";
import type { Change, Edit } from "../plan";
import type { DiffResult, PropertyDiff } from "../plugin/protocol";
import { Findings } from "./findings";
import type { Context } from "./kind";
import type { Ledger } from "./ledger";
import { type Planning, toPath } from "./program";
import { replaces } from "./review";
import { secretKeyIn } from "./secrets";
import { loweredSizes } from "./shrinking";

type Details = [path: string, diff: PropertyDiff][];

/** Compares a program with the object as state last saw it. It makes no request, but for a guest that should leave its node. */
export async function diff(
  context: Context,
  planning: Planning,
  ledger: Ledger,
  refreshing: boolean,
): Promise<DiffResult> {
  const { kind, program, earlier } = planning;
  const inspection = new Findings().inspect(program.values, program.unknown);
  const plan = planning.plan(ledger, { forget: refreshing });
  const others =
    (await kind.differences?.(inspection, ledger, earlier.values as typeof inspection.inputs, {
      context,
      plan,
      refreshing,
    })) ?? [];
  const details: Details = [
    ...plan.changes.flatMap((change) => changeDetails(change, ledger)),
    ...plan.refusals.map(({ path }): Details[number] => [formatPath(path), { kind: "add" }]),
    ...loweredSizes(planning, plan.target, false).map(({ path }): Details[number] => [
      formatPath(path),
      { kind: "update" },
    ]),
    ...settingDetails(planning),
    ...unknownDetails(planning, ledger),
    ...others
      .filter(({ path }) => !isWithinAny(toPath(path), planning.ignored))
      .map(({ path, replace }): Details[number] => [formatPath(toPath(path)), { kind: "update", replace }]),
  ];
  const secret = [...program.secret, ...ledger.secret.map(parsePath)];
  const withoutSecretKey = ([text, detail]: Details[number]): Details[number] => {
    const path = parsePath(text);
    const index = secretKeyIn(path, kind.fields, secret);
    return index < 0 ? [text, detail] : [formatPath(path.slice(0, index)), { ...detail, kind: "update" }];
  };
  // A value that has become secret must not stay readable in state.
  const exposed = program.secret.some((path) => !isWithinAny(path, ledger.secret.map(parsePath)));
  return {
    changed: details.length > 0 || (!refreshing && (ledger.owed.length > 0 || exposed)),
    details: Object.fromEntries(
      (refreshing ? details : details.map((detail) => displayable(planning, detail)))
        .map(withoutSecretKey)
        .sort(([, a], [, b]) => Number(a.replace ?? false) - Number(b.replace ?? false)),
    ),
    // Under `replaceOnChanges` the engine makes a replacement of any change, and takes its order from here.
    deleteBeforeReplace: details.length > 0 && kind.collides(inspection, ledger),
  };
}

/**
 * The engine draws a diff from the old outputs to the new inputs. Where those lack a path's parent, it would show the
 * whole parent as deleted: every device, for one option of one device. Between inputs it shows only what the program changed.
 */
function displayable({ program }: Planning, [path, detail]: Details[number]): Details[number] {
  const parent = parsePath(path).slice(0, -1);
  if (valueAt(program.values, parent) !== undefined || isWithinAny(parent, program.unknown)) return [path, detail];
  // It leaves out an update of a field that neither side states, but names an addition.
  return [path, { ...detail, kind: detail.kind === "update" ? "add" : detail.kind, inputDiff: true }];
}

function changeDetails({ edits, added }: Change, ledger: Ledger): Details {
  // A new device is one line, not one for each of its fields.
  const shown = added ? edits.filter(({ spot }) => !isLeaf(spot)) : edits;
  return shown.flatMap((edit): Details => {
    const { spot, cause, to } = edit;
    const replace = replaces(edit);
    if (isOption(spot) && isRecordList(spot) && cause === "declared" && !replace) return recordDetails(spot, edit);
    const known = isLeaf(spot) && decodeLeaf(spot, ledger.live) !== undefined;
    const kind = to === undefined && cause !== "declared" ? "delete" : known ? "update" : "add";
    return [[formatPath(spot.path), { kind, replace }]];
  });
}

const isRecordList = ({
  node: {
    type: { shape },
  },
}: Spot<Leaf>): boolean => shape.kind === "list" && shape.of.kind === "object";

/** A list of records, such as firewall rules, is shown record by record. */
function recordDetails({ node, path }: Bound<Leaf>, { from, to }: Edit): Details {
  const meanings = (raw?: string): string[] =>
    (raw ? (node.type.decode(raw) as unknown[]) : []).map((record) => meaningOf(node, node.type.encode([record])));
  const [before, after] = [meanings(from), meanings(to)];
  const details = Array.from({ length: Math.max(before.length, after.length) }).flatMap((_, index): Details => {
    if (before[index] === after[index]) return [];
    const kind = index >= before.length ? "add" : index >= after.length ? "delete" : "update";
    return [[formatPath([...path, index]), { kind }]];
  });
  return details.length > 0 ? details : [[formatPath(path), { kind: "update" }]];
}

function settingDetails({ program, earlier, ignored }: Planning): Details {
  // An import knows no settings. The engine stores the program's without an update, which keeps that preview empty.
  const matters = (spot: Spot): boolean =>
    earlier.declared !== undefined || (isLeaf(spot) && spot.node.options.acts === true);
  return program
    .changedSettings(earlier)
    .filter((spot) => matters(spot) && !isWithinAny(spot.path, ignored))
    .map(({ path, traits }) => {
      const [was, is] = [earlier, program].map(({ values }) => valueAt(values, path) !== undefined);
      const replace = traits.effect === "replace" && earlier.declared !== undefined;
      return [formatPath(path), { kind: was ? (is ? "update" : "delete") : "add", inputDiff: true, replace }];
    });
}

/** What may turn out to replace the object is shown as a replacement, so that none comes unannounced. */
function unknownDetails({ program, ignored }: Planning, { live }: Ledger): Details {
  const spots = program.unknownSpots(live);
  return program.unknown
    .filter((path) => !isWithinAny(path, ignored))
    .map((path) => {
      const below = spots.filter((spot) => isWithinAny(spot.path, [path]));
      const replace = below.some((spot) => replaces({ spot, cause: "declared", from: rawAt(spot, live) }));
      return [formatPath(path), { kind: "update", replace }];
    });
}
