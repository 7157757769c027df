import {
  type Bound,
  type Config,
  type Device,
  type Fields,
  type Tree,
  decode,
  isDevice,
  isPresent,
  isWithinAny,
  rootOf,
  spotsIn,
} from "../fields";
import { type Change, type Plan, declaredPaths, withWriteOnly, writeOnlyKeys } from "../plan";
import type { Context, Job, PathLike, ResourceKind } from "./kind";
import { type Ledger, emptyLedger } from "./ledger";
import { type Planning, toPath } from "./program";
import type { Holder } from "./run";

/** Takes a read into the ledger. False if the object is gone. */
function record({ fields }: ResourceKind, ledger: Ledger, reported: Config | undefined): boolean {
  if (reported) ledger.live = withWriteOnly(fields, reported, ledger.live);
  return reported !== undefined;
}

/** Records what the object belongs to. Says so instead, if a stranger has taken that one's place. */
export async function strangeOwner(
  context: Context,
  kind: ResourceKind,
  ledger: Ledger,
  values: object,
): Promise<string | undefined> {
  const found = await kind.owner?.(context, values as Tree, ledger.owner);
  if (found && "stranger" in found) return found.stranger;
  if (found?.evidence !== undefined) ledger.owner = found.evidence;
  return undefined;
}

/** Reads an object into its ledger. False if it is gone. */
export async function observe(
  context: Context,
  kind: ResourceKind,
  ledger: Ledger,
  inputs: object,
  next?: object,
): Promise<boolean> {
  if (await strangeOwner(context, kind, ledger, inputs)) return false;
  return record(kind, ledger, await kind.read(context, ledger, inputs, next));
}

/** The ledger of an object that we meet for the first time: its baseline is what it is now. */
export async function firstRead(context: Context, kind: ResourceKind, id: string): Promise<Ledger | undefined> {
  const ledger = emptyLedger(id);
  if (!(await observe(context, kind, ledger, {}))) return undefined;
  if (kind.owner) await strangeOwner(context, kind, ledger, decode(kind.fields, ledger.live));
  return { ...ledger, baseline: ledger.live };
}

/** The same for an id that a user gave. */
export async function meet(context: Context, kind: ResourceKind, id: string): Promise<Ledger | undefined> {
  await kind.checkId(context, id);
  return firstRead(context, kind, id);
}

const markOf = ({ node, key }: Bound<Device>, config: Config): string => node.options.dataOf?.(config[key] ?? "") ?? "";

export class RunningJob implements Job<Fields> {
  /** The devices that we added or are about to. Our own work may rename their data, so they are marked anew after each read. */
  private readonly ours = new Map<string, Bound<Device>>();

  constructor(
    private readonly context: Context,
    private readonly planning: Planning,
    readonly ledger: Ledger,
  ) {
    if (Object.keys(ledger.added).length === 0) return;
    for (const spot of spotsIn(rootOf(planning.kind.fields), ledger.live).filter(isDevice)) {
      if (ledger.added[spot.key] === markOf(spot, ledger.live)) this.ours.set(spot.key, spot);
    }
  }

  get inputs(): Job<Fields>["inputs"] {
    return this.planning.program.values as Job<Fields>["inputs"];
  }

  get oldInputs(): Job<Fields>["oldInputs"] {
    return this.planning.earlier.values as Job<Fields>["oldInputs"];
  }

  get defaultName(): string | undefined {
    return this.planning.program.defaultName;
  }

  plan(): Plan {
    const plan = this.planning.plan(this.ledger);
    for (const { added } of plan.changes) if (added) this.ours.set(added.key, added);
    return plan;
  }

  planUndoing(holders: readonly Holder[] = []): Plan {
    const kept = holders.flatMap(({ kind, inputs }) => [
      ...declaredPaths(kind.fields, inputs),
      ...((inputs.remove ?? []) as string[]),
    ]);
    return this.planning.planUndoing(this.ledger, kept.map(toPath));
  }

  isIgnored(path: PathLike): boolean {
    return isWithinAny(toPath(path), this.planning.ignored);
  }

  async reread(read = () => this.planning.kind.read(this.context, this.ledger, this.inputs)): Promise<boolean> {
    const { ledger } = this;
    if (!record(this.planning.kind, ledger, await read())) return false;
    const isInherited = (spot: Bound<Device>): boolean =>
      isPresent(spot, ledger.baseline) && markOf(spot, ledger.baseline) === markOf(spot, ledger.live);
    const added = [...this.ours.values()].filter((spot) => isPresent(spot, ledger.live) && !isInherited(spot));
    ledger.added = Object.fromEntries(added.map((spot) => [spot.key, markOf(spot, ledger.live)]));
    return true;
  }

  wrote(changes: readonly Change[]): void {
    for (const { key, after } of changes) {
      if (!writeOnlyKeys(this.planning.kind.fields).some((hidden) => hidden.key === key)) continue;
      const { [key]: _, ...others } = this.ledger.live;
      this.ledger.live = after === undefined ? others : { ...others, [key]: after };
    }
  }
}
