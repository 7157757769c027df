import { isDeepStrictEqual } from "node:util";
import {
  type Config,
  type Fields,
  type Path,
  type Spot,
  type Tree,
  type Values,
  childrenIn,
  formatPath,
  isOption,
  isSetting,
  isWithin,
  isWithinAny,
  list,
  oneOf,
  parsePath,
  secretPaths,
  setting,
  spotAt,
  spotsIn,
  statedIn,
  text,
  valueAt,
} from "../fields";
import { type Plan, declaredPaths, plan } from "../plan";
import { type WireObject, unwrap } from "../plugin/values";
import { promotedPaths } from "./extra-config";
import type { PathLike, ResourceKind } from "./kind";
import { type Ledger, UNFINISHED } from "./ledger";
import type { ProviderSettings } from "../settings";

/** The settings of the model itself, which every resource with options has. */
export const modelSettings = {
  remove: setting(
    list(text, { repeated: true }),
    "Paths of fields or devices to delete, whether inherited, imported or set by hand. Off this list again, each returns to its baseline.",
  ),
  undeclared: setting(
    oneOf("ignore", "revert"),
    "What to do when a field that the program does not declare departs from its baseline: leave it, or treat it as drift.",
    { absent: "ignore" },
  ),
};

/** Declaring a value that already matches skips Update, so Check notes the declared paths in the inputs. */
export const DECLARED_KEY = "__declared";
export const NAME_KEY = "__name";

export const toPath = (path: PathLike): Path => (typeof path === "string" ? parsePath(path) : path);

/** Whether a path, or an entry, is none of our hidden inputs. */
const isVisible = ([name]: readonly unknown[]): boolean => !String(name).startsWith("__");

/** One set of a resource's inputs, with Pulumi's markers taken off. */
export class Program {
  readonly values: Tree;
  readonly unknown: readonly Path[];
  readonly secret: readonly Path[];
  /** Undefined for inputs that no program has stated: those of an import. */
  readonly declared?: readonly string[];
  readonly defaultName?: string;

  constructor(
    readonly fields: Fields,
    wire: WireObject,
  ) {
    const { values, unknown, secret } = unwrap(wire);
    this.values = Object.fromEntries(Object.entries(values).filter(isVisible));
    this.unknown = unknown.filter(isVisible);
    this.secret = [...secret.filter(isVisible), ...secretPaths(fields, this.values)];
    this.declared = values[DECLARED_KEY] as string[] | undefined;
    this.defaultName = values[NAME_KEY] as string | undefined;
  }

  get remove(): string[] {
    return Array.isArray(this.values.remove) ? (this.values.remove as string[]) : [];
  }

  /** The fields at and below the unknown paths, as far as the config has room for them. */
  unknownSpots(config: Config): Spot[] {
    return this.unknown.flatMap((path) => {
      const spot = spotAt(this.fields, path);
      return spot ? spotsIn(spot, config) : [];
    });
  }

  /** The settings that differ from those of another run. */
  changedSettings(earlier: Program): Spot[] {
    const stated = [this, earlier].flatMap(({ values }) => statedIn(this.fields, values).map(({ spot }) => spot));
    const spots = new Map(stated.filter(isSetting).map((spot) => [formatPath(spot.path), spot]));
    return [...spots.values()].filter(({ path, node }) => {
      const [now, before] = [this, earlier].map(({ values }) => {
        const value = valueAt(values, path) ?? node.options.absent;
        return value !== undefined && node.type.canonical ? node.type.canonical(node.type.encode(value)) : value;
      });
      return !isWithinAny(path, this.unknown) && !isDeepStrictEqual(now, before);
    });
  }
}

/** A program held against a ledger. */
export class Planning {
  readonly ignored: readonly Path[];
  /** The last plan, with the parts of the ledger that it was made from. Each of them is replaced, never edited. */
  private last?: { from: unknown[]; plan: Plan };

  constructor(
    readonly kind: ResourceKind,
    private readonly settings: ProviderSettings,
    readonly program: Program,
    readonly earlier: Program,
    ignoreChanges: readonly string[] = [],
  ) {
    this.ignored = ignoreChanges.flatMap((path) => promotedPaths(kind.fields, parsePath(path)));
  }

  /** The engine keeps old inputs after a failure, so the ledger then has the newer list. */
  private remembered(ledger: Ledger): Pick<Ledger, "declared" | "removed"> {
    const trustLedger = ledger.owed.includes(UNFINISHED) || this.earlier.declared === undefined;
    return {
      declared: [...new Set([...(this.earlier.declared ?? []), ...(trustLedger ? ledger.declared : [])])],
      removed: [...new Set([...this.earlier.remove, ...(trustLedger ? ledger.removed : [])])],
    };
  }

  /** With `forget`, what earlier programs declared plays no part: a refresh compares the object with one program. */
  plan(ledger: Ledger, { forget = false } = {}): Plan {
    const { live, baseline, added, declared, removed, owed } = ledger;
    const from = [live, baseline, added, declared, removed, owed.includes(UNFINISHED), forget];
    if (!this.last?.from.every((part, index) => part === from[index]))
      this.last = { from, plan: this.planAnew(ledger, forget) };
    return this.last.plan;
  }

  private planAnew(ledger: Ledger, forget: boolean): Plan {
    const { program, kind } = this;
    // Until the lists themselves are known, nothing can be said to have left them.
    const removeKnown = !program.unknown.some((path) => isWithin(path, ["remove"]));
    const { declared, removed } = forget ? { declared: [], removed: [] } : this.remembered(ledger);
    return plan({
      fields: kind.fields,
      inputs: program.values,
      live: ledger.live,
      history: { baseline: ledger.baseline, added: ledger.added, declared, removed: removeKnown ? removed : [] },
      remove: program.remove,
      revert: program.values.undeclared === "revert",
      handsOff: [
        ...program.unknown,
        ...this.ignored,
        ...(kind.fulfilled?.(program.values as Values<Fields>, ledger) ?? []),
      ],
      overlays: kind.overlays?.(
        this.settings,
        program.values as Values<Fields>,
        this.earlier.values as Values<Fields>,
        ledger,
      ),
    });
  }

  planUndoing(ledger: Ledger, handsOff: readonly Path[]): Plan {
    const history = { baseline: ledger.baseline, added: ledger.added, ...this.remembered(ledger) };
    return plan({ fields: this.kind.fields, inputs: {}, live: ledger.live, history, handsOff });
  }

  /** Until a run succeeds, both what it declares and what it was to put back stay on record. */
  note(ledger: Ledger, outcome: "done" | "failed"): void {
    const earlier = outcome === "failed" ? this.remembered(ledger) : { declared: [], removed: [] };
    ledger.declared = [...new Set([...earlier.declared, ...declaredPaths(this.kind.fields, this.program.values)])];
    ledger.removed = [...new Set([...earlier.removed, ...this.program.remove])];
  }
}

/** The top-level field that takes the Pulumi name when it is omitted. */
export function autoNamed(root: Spot): Spot | undefined {
  return childrenIn(root, {}).find((spot) => isOption(spot) && spot.node.options.autoName);
}
