import {
  type Bound,
  type Config,
  type Device,
  type Fields,
  type Finding,
  type Leaf,
  type Path,
  type Spot,
  type Stated,
  type Tree,
  formatPath,
  isDevice,
  isOption,
  isPresent,
  isWithinAny,
  parsePath,
  rawAt,
  rootOf,
  spotAt,
  spotsIn,
  statedIn,
} from "../fields";
import { isEcho } from "./baseline";
import { type Cause, type Change, Draft } from "./draft";

/** What earlier runs left to remember. */
export interface History {
  readonly baseline: Config;
  /** The paths that the program declared before. */
  readonly declared: readonly string[];
  /** What was listed in `remove` before. */
  readonly removed: readonly string[];
  /** The devices that we added, each with the name of its data if it holds any. */
  readonly added: Config;
}

export interface PlanRequest {
  readonly fields: Fields;
  readonly inputs: Tree;
  readonly live: Config;
  readonly history: History;
  readonly remove?: readonly string[];
  /** Whether a departure from the baseline is drift even where nothing is declared. */
  readonly revert?: boolean;
  /** Paths whose value is not known yet, and those under `ignoreChanges`. Nothing is planned for them. */
  readonly handsOff?: readonly Path[];
  /** By top-level field: the last word on its text, such as adding the default tags. */
  readonly overlays?: Readonly<Record<string, (raw: string | undefined) => string | undefined>>;
}

export interface Plan {
  readonly changes: readonly Change[];
  /** The object as it will be, as far as we can tell. */
  readonly target: Config;
  readonly notices: readonly Finding[];
  readonly refusals: readonly Finding[];
}

/** The paths that count as declared: options and devices, not settings. */
export const declaredPaths = (fields: Fields, inputs: Tree): string[] =>
  statedIn(fields, inputs)
    .filter(({ spot }) => isOption(spot) || isDevice(spot))
    .map(({ spot }) => formatPath(spot.path));

/** Desired is the baseline overlaid with what is declared; the plan is what parts it from the live object. */
export function plan(request: PlanRequest): Plan {
  return new Planner(request).run();
}

/** Whether a field keeps its value when it is no longer declared. Leaving a field out never replaces anything. */
export const isKept = ({ options }: Leaf): boolean =>
  Boolean(options.keep ?? options.needed ?? options.required) || options.effect === "replace";
const holdsData = (spot: Spot): boolean => spot.device?.options.dataOf !== undefined;

class Planner {
  private readonly draft: Draft;
  private readonly stated: Stated[];
  private readonly declared: Set<string>;
  private readonly removals: Path[];
  private readonly notices: Finding[] = [];
  private readonly refusals: Finding[] = [];
  /** Baseline values that depend on which devices remain, and so go back last. */
  private readonly late: (() => void)[] = [];

  constructor(private readonly request: PlanRequest) {
    this.draft = new Draft(request.live);
    this.stated = statedIn(request.fields, request.inputs);
    this.declared = new Set(this.stated.map(({ spot }) => formatPath(spot.path)));
    this.removals = (request.remove ?? []).map(parsePath);
  }

  run(): Plan {
    const { history, revert, fields, overlays = {} } = this.request;
    for (const spot of this.spotsAt(history.declared.map(parsePath))) this.undeclare(spot);
    for (const spot of this.spotsAt(history.removed.map(parsePath))) this.restore(spot, "restored");
    if (revert) this.revert();
    for (const spot of this.spotsAt(this.removals)) this.remove(spot);
    for (const stated of this.stated) this.declare(stated);
    for (const step of this.late) step();
    for (const [name, overlay] of Object.entries(overlays)) {
      const spot = spotAt(fields, [name]);
      if (spot && isOption(spot) && !this.isHandsOff(spot))
        this.draft.set(spot, overlay(rawAt(spot, this.draft.config)), "declared");
    }
    return { changes: this.draft.changes(), target: this.draft.config, notices: this.notices, refusals: this.refusals };
  }

  private spotsAt(paths: Path[]): Spot[] {
    return paths.flatMap((path) => spotAt(this.request.fields, path) ?? []);
  }

  private isHandsOff({ path }: Spot): boolean {
    return isWithinAny(path, this.request.handsOff ?? []);
  }

  /** Whether the program has nothing to say about the spot. */
  private isFree(spot: Spot): boolean {
    return (
      !this.declared.has(formatPath(spot.path)) && !this.isHandsOff(spot) && !isWithinAny(spot.path, this.removals)
    );
  }

  private undeclare(spot: Spot): void {
    if (!this.isFree(spot) || !this.draft.has(spot)) return;
    if (isOption(spot)) return this.backToBaseline(spot, "undeclared");
    if (!isDevice(spot)) return;
    const data = spot.node.options.dataOf?.(this.draft.config[spot.key] ?? "") ?? "";
    if (this.request.history.added[spot.key] === data) return this.draft.drop(spot, "undeclared");
    const message = `stays, as this program did not add it; only its declared fields go back. To delete it, list "${formatPath(spot.path)}" in remove.`;
    this.notices.push({ path: spot.path, message });
  }

  private backToBaseline(spot: Bound<Leaf>, cause: Cause): void {
    const { options } = spot.node;
    if (cause !== "restored" && isKept(spot.node)) return;
    // The baseline of a password is only its mask.
    if (options.writeOnly) return cause === "undeclared" ? this.draft.set(spot, undefined, cause) : undefined;
    const isUnknown = isEcho(spot, this.request.history.baseline);
    if (isUnknown && cause !== "undeclared") return;
    const baseline = isUnknown ? undefined : rawAt(spot, this.request.history.baseline);
    if (baseline === undefined && isKept(spot.node)) return;
    if (!options.restore) return this.draft.set(spot, baseline, cause);
    this.late.push(() => this.draft.set(spot, options.restore?.(baseline, this.draft.config), cause));
  }

  /** Brings back what the baseline has at and below a spot. A device that holds data returns only when it is declared. */
  private restore(top: Spot, cause: Cause): void {
    const { baseline } = this.request.history;
    for (const spot of spotsIn(top, baseline)) {
      if (!this.isFree(spot) || !isPresent(spot, baseline)) continue;
      if (isOption(spot) && this.draft.has(spot) && !(holdsData(spot) && (cause === "reverted" || !isOption(top)))) {
        this.backToBaseline(spot, cause);
      } else if (isDevice(spot) && !holdsData(spot) && this.draft.config[spot.key] === undefined) {
        this.draft.add(spot, this.startOf(spot), cause);
      }
    }
  }

  private revert(): void {
    const root = rootOf(this.request.fields);
    const { baseline } = this.request.history;
    for (const spot of spotsIn(root, this.request.live)) {
      if (!this.isFree(spot) || holdsData(spot) || !this.draft.has(spot)) continue;
      if (isDevice(spot) && !isPresent(spot, baseline)) this.draft.drop(spot, "reverted");
      else if (isOption(spot) && rawAt(spot, baseline) === undefined) this.backToBaseline(spot, "reverted");
    }
    this.restore(root, "reverted");
  }

  private remove(top: Spot): void {
    for (const spot of spotsIn(top, this.draft.config)) {
      if (this.isHandsOff(spot) || !this.draft.has(spot)) continue;
      if (isDevice(spot)) this.draft.drop(spot, "removed");
      else if (isOption(spot) && (spot === top || !isKept(spot.node))) this.draft.set(spot, undefined, "removed");
    }
  }

  private declare({ spot, value }: Stated): void {
    if (this.isHandsOff(spot) && !this.draft.isNew(spot)) return;
    if (isOption(spot) && this.draft.has(spot)) return this.draft.set(spot, spot.node.type.encode(value), "declared");
    if (!isDevice(spot) || this.draft.has(spot)) return;
    if (this.draft.config[spot.key] === undefined) return this.draft.add(spot, this.startOf(spot), "declared");

    const holder = spotsIn(rootOf(this.request.fields), this.draft.config).find(
      (other) => isDevice(other) && other.key === spot.key,
    );
    const remedy = holder ? `, or list "${formatPath(holder.path)}" in remove` : "";
    this.refusals.push({
      path: spot.path,
      message: `is a slot that holds another kind of device. Use a free slot${remedy}.`,
    });
  }

  /** A device that the baseline has comes back as it was; any other gets its starting values. */
  private startOf(spot: Bound<Device>): Record<string, string> {
    const { baseline } = this.request.history;
    const { format, startingValues } = spot.node.options;
    return isPresent(spot, baseline) && !holdsData(spot)
      ? format.parse(baseline[spot.key] ?? "")
      : { ...startingValues };
  }
}
