import type { Config, Fields, Inputs, Path, Spot, Tree, Values } from "../fields";
import type { Change, Plan, PlanRequest } from "../plan";
import type { StoredResource } from "../plugin/protocol";
import type { Pve } from "../pve";
import type { Ledger } from "./ledger";
import type { Holder, Run, Stored } from "./run";
import type { ProviderSettings } from "../settings";

export interface Context {
  readonly pve: Pve;
  readonly settings: ProviderSettings;
  /** The resource that the work is for, if any. */
  readonly urn?: string;
  readonly run: Run;
  /** Whether this run only previews. What it would create does not exist, but is in `planned`. */
  readonly preview: boolean;
  /** Set under the mocks, where every request fails. */
  readonly hasNoCluster?: boolean;
  /** The outputs, as far as known, of what this preview would create of a kind ("index:Pool") or a module ("sdn:"). */
  readonly planned: (token: string) => readonly Readonly<Record<string, unknown>>[];
  /** It starts the Pulumi CLI, so it is for a preview that would otherwise have to guess. */
  readonly stackState?: () => Promise<readonly StoredResource[] | undefined> | undefined;
}

/** PVE took a write, but it has not come into effect. A delete that throws it fails although the object is gone. */
export class NotAppliedError extends Error {}

/** A property's path, as steps or in Pulumi's spelling. */
export type PathLike = Path | string;

/** A look at a program's inputs. Mistakes are collected and shown together, each after its path. */
export interface Inspection<F extends Fields> {
  /** Without the values that are not known yet, or that were found invalid. */
  readonly inputs: Values<F>;
  /** Whether the value, or a part of it, is stated but missing from `inputs`. */
  readonly isUnknown: (path: PathLike) => boolean;
  /** Whether the program states it, known or not. */
  readonly isStated: (path: PathLike) => boolean;
  readonly refuse: (path: PathLike, message: string) => void;
  readonly warn: (path: PathLike, message: string) => void;
}

/** A look at a create or an update before it happens: in the preview, and again right before the first write. */
export interface Review<F extends Fields> extends Inspection<F> {
  readonly creating: boolean;
  readonly oldInputs: Values<F>;
  readonly ledger: Readonly<Ledger>;
  /** The object as it is, or what a new one starts from. */
  readonly before: Config;
  /** False when a new object will have more than `before` shows. */
  readonly complete: boolean;
  readonly plan: Plan;
  /** The fields whose value is not known yet. */
  readonly unknown: readonly Spot[];
  /** Announces downtime or a loss of data. An update fails if it finds one that the preview could not have seen. */
  readonly disrupt: (what: string, path: PathLike, message: string) => void;
  /** Makes an output unknown in the preview. */
  readonly markUnknown: (path: PathLike) => void;
  /** Makes the output of a key known in the preview. */
  readonly predict: (key: string, raw: string) => void;
  /** Makes one output known in the preview, even if it was marked as unknown. Undefined changes nothing. */
  readonly foretell: (path: PathLike, value: unknown) => void;
}

/** What a new object starts from, before anything declared is laid over it. */
export interface Origin {
  readonly config: Config;
  readonly complete: boolean;
}

/** A create, update or delete under way. What it puts in the ledger reaches state even if it then fails. */
export interface Job<F extends Fields> {
  readonly inputs: Inputs<F>;
  readonly oldInputs: Values<F>;
  /** The valid name for an object whose program gave none. */
  readonly defaultName?: string;
  readonly ledger: Ledger;
  /** What is left to do, given the object as last read. */
  plan(): Plan;
  /** What it takes to put back all that was ever declared, but for what other resources declare now. */
  planUndoing(holders?: readonly Holder[]): Plan;
  /** Whether the path is under `ignoreChanges`. */
  isIgnored(path: PathLike): boolean;
  /** Reads the object again into the ledger, by the kind's `read` unless given another. False if it is gone. */
  reread(read?: () => Promise<Config | undefined>): Promise<boolean>;
  /** Notes that changes were written, which for passwords is all that we will ever know. */
  wrote(changes: readonly Change[]): void;
}

/** A difference that is not in PVE's options, such as a file's content or a node that is no longer allowed. */
export interface Difference {
  readonly path: PathLike;
  readonly replace?: boolean;
}

/** What else a diff has at hand. It is expected to make no request. */
export interface DiffOccasion {
  readonly context: Context;
  readonly plan: Plan;
  readonly refreshing: boolean;
}

export interface Listed {
  readonly id: string;
  /** A suggestion for the resource's Pulumi name. */
  readonly name?: string;
  /** PVE ships with it, so nobody would import it unasked. */
  readonly builtIn?: boolean;
}

/** Another provider's resources that become a kind of ours through an alias. */
export interface Predecessor {
  /** Their Pulumi types. The SDKs declare each as an alias. */
  readonly types: readonly string[];
  /** Whether stored inputs or outputs are that provider's. */
  wrote(stored: Tree): boolean;
  isId(id: string): boolean;
  /** Throws unless the object just read is the one that it stored. Adds to the ledger what PVE does not show. */
  recognise(ledger: Ledger, stored: { inputs: Tree; outputs: Tree }): void;
}

/**
 * Looks at what an object belongs to, where PVE may give that one's id to another. It gives what to know the owner by
 * next time, or else says that a stranger has taken its place.
 */
export type Owner = (
  context: Context,
  values: Tree,
  recorded: string | undefined,
) => Promise<{ evidence: string | undefined } | { stranger: string }>;

/** All that the driver needs of one kind of resource. Most kinds get it from `resource`. */
export interface ResourceKind<F extends Fields = Fields> {
  /** "index:Pool" */
  readonly token: string;
  readonly description: string;
  /** TypeScript statements, with `proxmox` in scope. */
  readonly example: string;
  /** An id as `pulumi import` takes it. Empty for what cannot be imported. */
  readonly importId: string;
  readonly fields: F;
  readonly since?: string;
  readonly predecessor?: Predecessor;
  /** A name for the kinds among which one id means one object. Its token unless given. */
  readonly family?: string;
  readonly owner?: Owner;
  /** No update of an object that it names can remove it. */
  readonly outlastsUpdates?: boolean;

  /** Checks across fields that need no request. */
  validate?(inspection: Inspection<F>): void;
  overlays?(
    settings: ProviderSettings,
    inputs: Values<F>,
    oldInputs: Values<F>,
    ledger: Readonly<Ledger>,
  ): PlanRequest["overlays"];
  /** Whether the kind itself says what a change of this source does. */
  explainsSource?(path: Path): boolean;
  differences?(
    inspection: Inspection<F>,
    ledger: Readonly<Ledger>,
    oldInputs: Values<F>,
    occasion: DiffOccasion,
  ): Difference[] | Promise<Difference[]>;
  /** The paths whose declared value has been carried out, though PVE shows another by now. */
  fulfilled?(inputs: Values<F>, ledger: Readonly<Ledger>): Path[];
  /** The names of the data that it needs and that another resource could erase. */
  uses?(inputs: Values<F>, id: string | undefined, live: Config): string[];
  /** Whether another resource's state with the same id is of the same object, where PVE reuses ids. */
  isSameObject?(mine: Readonly<Ledger>, theirs: Readonly<Ledger>): boolean;
  /** Looks at a replacement before the engine deletes anything, in the preview and in the update. */
  reviewReplacement?(context: Context, inspection: Inspection<F>, old: Stored): Promise<void>;
  /** Whether a create that failed may be a replacement that the engine did not show, as under `--replace`. */
  mayReplace?(context: Context, job: Job<F>): Promise<boolean>;
  /** Whether a replacement would collide with the object that it replaces. */
  collides(inspection: Inspection<F>, ledger: Readonly<Ledger>): boolean;
  /** Why the object cannot stay, given what else the run does. Asked of a resource without changes, so it sends no request. */
  whyCannotStay?(run: Run, ledger: Readonly<Ledger>): string | undefined;
  /** The id of the object that these inputs made; empty if PVE chose it. */
  idIn?(inputs: Tree): string;
  /** `replaced` is the id of the object that this one replaces, where the engine lets us know. */
  origin(
    context: Context,
    inspection: Inspection<F>,
    naming: { defaultName?: string; replaced?: string },
  ): Promise<Origin>;
  review?(context: Context, review: Review<F>): void | Promise<void>;
  /** For a guest: the node that a config puts it on, if that is offline. */
  offlineNode?(context: Context, config: Config): Promise<string | undefined>;
  /** For a guest whose node in the ledger is offline: records where HA has recovered it, and tells whether it has. */
  followRecovery?(context: Context, ledger: Ledger): Promise<boolean>;
  /** Throws, with the id to use, unless this is the one spelling of an id. */
  checkId(context: Context, id: string): void | Promise<void>;

  /** Sets `job.ledger.id` as soon as the object is known to exist and to be ours. */
  create(context: Context, job: Job<F>): Promise<void>;
  /**
   * Undefined only with proof that it is gone. On import the ledger holds nothing but the id. The read that opens an
   * update also gets the `next` inputs.
   */
  read(context: Context, ledger: Ledger, inputs: Values<F>, next?: Values<F>): Promise<Config | undefined>;
  update(context: Context, job: Job<F>): Promise<void>;
  delete(context: Context, job: Job<F>): Promise<void>;
  /** Called in place of `delete` when other resources keep the object: takes back only what none of them declares. */
  handOver?(context: Context, job: Job<F>, holders: readonly Holder[]): Promise<void>;
  /** Called in place of `delete` for a successor that did not get ready, and that nobody has used. */
  discard?(context: Context, job: Job<F>): Promise<void>;
  /** Brings what only reports, such as addresses, up to date in a refresh or an import. Never waits. */
  report?(context: Context, ledger: Ledger, inputs: Values<F>): Promise<void>;
  /** What `list` can be narrowed by. */
  readonly listFilters?: Fields;
  list?(context: Context, filters?: Tree): Promise<Listed[]>;
}

/** A function that programs can call. It only reads. */
export interface FunctionKind<A extends Fields = Fields, R extends Fields = Fields> {
  /** "index:getNodes" */
  readonly token: string;
  readonly description: string;
  readonly example: string;
  readonly args: A;
  readonly result: R;
  /** The prefix of its result's type names, where it shares the types of a resource. */
  readonly typeOwner?: string;
  /** The token of the resource whose fields it reports, for one object or for a list. */
  readonly reports?: string;
  run(context: Context, args: Inputs<A>): Promise<Values<R>>;
}

export const defineFunction = <A extends Fields, R extends Fields>(
  token: string,
  definition: Omit<FunctionKind<A, R>, "token">,
): FunctionKind => ({ token, ...definition });
