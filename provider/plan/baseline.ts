import {
  type Config,
  type Fields,
  type Leaf,
  MASK,
  type Spot,
  type Tree,
  isDevice,
  isGarbled,
  isOption,
  isSatisfied,
  rawAt,
  rootOf,
  spotsIn,
  statedIn,
} from "../fields";
import { Draft } from "./draft";

/** The baseline of what we made from nothing: our starting values, and what PVE added by itself. */
export function scratchBaseline(fields: Fields, inputs: Tree, created: Config, startingValues: Config): Config {
  const draft = new Draft(created);
  for (const { spot, value } of statedIn(fields, inputs)) {
    if (isDevice(spot)) draft.drop(spot, "undeclared");
    if (!isOption(spot) || !draft.has(spot)) continue;
    // Another value is PVE's own, where the declared one is still to be written.
    const isOurs = isSatisfied(spot.node, rawAt(spot, created), spot.node.type.encode(value), created);
    if (isOurs) draft.set(spot, undefined, "undeclared");
  }
  return { ...draft.config, ...startingValues };
}

/** What PVE reported, with the values that it hides filled in from what we knew before. */
export function withWriteOnly(fields: Fields, reported: Config, earlier: Config): Config {
  const config = { ...reported };
  for (const { key, mode } of writeOnlyKeys(fields)) {
    if (mode === "masked" && reported[key] === undefined) continue;
    const known = earlier[key] ?? (mode === "masked" ? MASK : undefined);
    if (known === undefined) delete config[key];
    else config[key] = known;
  }
  return config;
}

const found = new WeakMap<Fields, { key: string; mode: "masked" | "hidden" }[]>();

export function writeOnlyKeys(fields: Fields): { key: string; mode: "masked" | "hidden" }[] {
  const keys =
    found.get(fields) ??
    spotsIn(rootOf(fields), {}).flatMap((spot) =>
      isOption(spot) && spot.node.options.writeOnly ? [{ key: spot.key, mode: spot.node.options.writeOnly }] : [],
    );
  found.set(fields, keys);
  return keys;
}

const GARBLED = "@garbled";

/**
 * For state without `readsBytes`. That release did not know its own text again when PVE gave it back garbled, and took
 * it into the baseline as a value that PVE had chosen.
 */
export const withGarbledMark = (baseline: Config): Config =>
  Object.values(baseline).some(isGarbled) ? { ...baseline, [GARBLED]: "1" } : baseline;

/** Whether the baseline's text for a field may be such an echo of the program. */
export const isEcho = (spot: Spot<Leaf>, baseline: Config): boolean =>
  GARBLED in baseline && spot.node.type.isUnescaped === true && isGarbled(rawAt(spot, baseline) ?? "");
