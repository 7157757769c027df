import {
  type Config,
  type Path,
  type Spot,
  type Tree,
  childrenIn,
  decode,
  formatPath,
  isDevice,
  isLeaf,
  parsePath,
  rawAt,
  rootOf,
  spotsIn,
  valueAt,
  withValue,
} from "../fields";
import type { Plan } from "../plan";
import { type WireObject, wrap } from "../plugin/values";
import { type Ledger, storeLedger } from "./ledger";
import type { Program } from "./program";
import type { Verdict } from "./review";
import { secretOutputs } from "./secrets";

const valuesOf = (program: Program, config: Config): Tree =>
  decode(program.fields, config, (path) => valueAt(program.values, path));

function outputsOf(program: Program, ledger: Ledger, values: Tree, unknown: readonly Path[]): WireObject {
  const secret = secretOutputs(program, values).map(formatPath);
  const stored = { ...ledger, secret: [...new Set([...ledger.secret, ...secret])] };
  return {
    ...wrap({ values, unknown, secret: stored.secret.map(parsePath) }),
    ...storeLedger(stored, stored.secret.length > 0),
  };
}

/** The effective value of every field, and the ledger. */
export const stateOf = (program: Program, ledger: Ledger): WireObject =>
  outputsOf(program, ledger, valuesOf(program, ledger.live), []);

/** The outputs of a preview: known wherever they can be. */
export function forecast(
  program: Program,
  ledger: Ledger,
  { plan, verdict }: { plan: Plan; verdict: Verdict },
  origin?: { complete: boolean },
): WireObject {
  const config = { ...plan.target, ...verdict.predicted };
  const root = rootOf(program.fields);
  const isOpen = (spot: Spot): boolean =>
    valueAt(program.values, spot.path) === undefined && !(spot.key !== undefined && spot.key in verdict.predicted);

  const created = origin ? [root] : plan.changes.flatMap(({ added }) => added ?? []);
  const madeByPve = created
    .flatMap((spot) => spotsIn(spot, config))
    .filter(
      (spot) => isLeaf(spot) && (spot.node.options.generated === true || spot.node.role === "output") && isOpen(spot),
    );
  const unforeseen = origin?.complete === false ? openSpots(root, config, isOpen) : [];
  const unknown = [
    ...program.unknown,
    ...verdict.unknownOutputs,
    ...[...madeByPve, ...unforeseen].map(({ path }) => path),
  ];
  const told = verdict.foretold.map(({ path }) => formatPath(path));
  return outputsOf(
    program,
    ledger,
    verdict.foretold.reduce((values, { path, value }) => withValue(values, path, value), valuesOf(program, config)),
    told.length > 0 ? unknown.filter((path) => !told.includes(formatPath(path))) : unknown,
  );
}

/** What an object whose origin we cannot see may turn out to hold. */
function openSpots(spot: Spot, config: Config, isOpen: (spot: Spot) => boolean): Spot[] {
  if (spot.node.kind === "map" || isDevice(spot)) return [spot];
  if (isLeaf(spot))
    return spot.node.role !== "setting" && isOpen(spot) && rawAt(spot, config) === undefined ? [spot] : [];
  // Single devices may be inherited too, so they count whether or not the config has them.
  const devices = Object.entries(spot.node.kind === "group" ? spot.node.fields : {}).filter(
    ([, node]) => node.kind === "device",
  );
  const absent = devices.map(([name, node]): Spot => ({ ...spot, node, path: [...spot.path, name] }));
  return [...absent, ...childrenIn(spot, config).flatMap((child) => openSpots(child, config, isOpen))];
}
