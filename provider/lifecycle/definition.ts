import type { Config, Fields, Inputs, Key, Values } from "../fields";
import type { Change } from "../plan";
import type { Pve } from "../pve";
import type { IdFormat } from "./identity";
import type { Context, ResourceKind, Review } from "./kind";
import type { Parameters } from "./params";

/** What is known of an object from earlier runs. Both are empty on import. */
export interface Known<F extends Fields> {
  readonly inputs: Values<F>;
  /** Write to it to remember what PVE tells only once. Its keys lie under every later read, so outputs can show them. */
  readonly memo: Record<string, string>;
}

export interface Write<F extends Fields> extends Parameters, Known<F> {
  readonly inputs: Inputs<F>;
  readonly oldInputs: Values<F>;
  /** The object as it was just read, with PVE's `digest` if it has one, and as it is to be. */
  readonly before: Config;
  readonly after: Config;
  readonly baseline: Config;
  readonly changes: readonly Change[];
  /** Whether an earlier run failed part of the way. */
  readonly unfinished: boolean;
}

/** The few calls in which one kind differs from the next. */
export interface PlainApi<F extends Fields> {
  /** PVE's reply, or undefined if the object does not exist. */
  read(key: Key<F>, known: Known<F>): Promise<object | undefined>;
  /** Not for what always exists. */
  create?(key: Key<F>, write: Write<F>): Promise<unknown>;
  /** Called when an option changes. Not needed where every field replaces the object. */
  update?(key: Key<F>, write: Write<F>): Promise<unknown>;
  /** Called after every create and update, even one that changed no option: for settings that act. */
  act?(key: Key<F>, write: Write<F>): Promise<unknown>;
  /** Not for what always exists. "Does not exist" counts as success. */
  delete?(key: Key<F>, known: Known<F> & { live: Config; baseline: Config }): Promise<unknown>;
  /** Called in place of `delete` when other resources keep the object. They are given as last read. */
  handOver?(key: Key<F>, live: Config, successors: readonly Config[]): Promise<unknown>;
  list?(): Promise<(Key<F> & { builtIn?: boolean })[]>;
  review?(review: Review<F>): void | Promise<void>;
}

export interface PlainDefinition<F extends Fields> extends Pick<
  ResourceKind<F>,
  | "description"
  | "example"
  | "importId"
  | "fields"
  | "since"
  | "validate"
  | "differences"
  | "family"
  | "owner"
  | "outlastsUpdates"
> {
  /** Needed unless the id is the identifying fields joined by slashes. */
  id?: IdFormat<Key<F>>;
  /** By PVE's keys: what a new object gets unless the program says otherwise. */
  startingValues?: Config;
  /** Settings that cannot be created or deleted: create updates them, and delete puts the declared ones back. */
  alwaysExists?: boolean;
  /** Whether the program tells `create` to take the place of an object that is already there. */
  overwrites?(inputs: Values<F>): boolean;
  api(pve: Pve, context: Context): PlainApi<NoInfer<F>>;
}
