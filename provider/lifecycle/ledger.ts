import { type Config, isTree } from "../fields";
import { withGarbledMark } from "../plan";
import { type WireObject, asSecret, unwrap } from "../plugin/values";

/** Raise it, and migrate in `loadLedger`, whenever a stored field changes its meaning. */
const FORMAT = 1;
/** The engine stores keys that start with `__`, and hides them from every display. */
const STATE_KEY = "__ledger";

/** The cluster that an object is in. */
export interface ClusterMark {
  readonly endpoint: string;
  /** The fingerprint of the cluster's own certificate authority. */
  readonly authority?: string;
}

/** What state remembers of a resource, beside its outputs. */
export interface Ledger {
  /** Empty until the object exists. */
  id: string;
  /** The object before the program's first change, in PVE's own text. */
  baseline: Config;
  /** The object as last read. Diffs are made against it, so that a preview needs no request. */
  live: Config;
  /** The paths that the last create or update declared, and that it had in `remove`. */
  declared: string[];
  removed: string[];
  /** The devices that we added, each with the name of its data if it holds any. */
  added: Record<string, string>;
  /** Steps that are still to do. Any of them makes the next preview show an update. */
  owed: string[];
  /** Whatever else a kind needs to remember. */
  memo: Record<string, string>;
  /** The paths that have been secret. They stay so, as their values may linger in PVE. */
  secret: string[];
  /** State of version 0.1.0 lacks these two until its next refresh or update. */
  cluster?: ClusterMark;
  /** What its kind's `owner` is known by. */
  owner?: string;
}

/** Owed after any failure, because a refresh clears the engine's own mark. */
export const UNFINISHED = "unfinished";

/** Owed by a create whose reply was lost, and that could not look either: the object may not exist. */
export const UNCONFIRMED = "unconfirmed";

export const emptyLedger = (id = ""): Ledger => ({
  id,
  baseline: {},
  live: {},
  declared: [],
  removed: [],
  added: {},
  owed: [],
  memo: {},
  secret: [],
});

export function owe(ledger: Ledger, step: string): void {
  if (!ledger.owed.includes(step)) ledger.owed = [...ledger.owed, step];
}

export function settle(ledger: Ledger, step: string): void {
  ledger.owed = ledger.owed.filter((other) => other !== step);
}

/** Undefined for state that we did not write: an import, or a resource that an alias brought from another provider. */
export function loadLedger(id: string, state: WireObject): Ledger | undefined {
  const stored = unwrap({ stored: state[STATE_KEY] }).values.stored;
  if (!isTree(stored)) return undefined;
  const { format, readsBytes, ...fields } = stored;
  if (format !== FORMAT) {
    throw new Error(
      `Its state was written by a newer pulumi-proxmox (format ${String(format)}). Upgrade the provider.`,
    );
  }
  const ledger = { ...emptyLedger(), ...fields, id };
  return readsBytes ? ledger : { ...ledger, baseline: withGarbledMark(ledger.baseline) };
}

export function storeLedger({ id, baseline, live, ...rest }: Ledger, secret: boolean): WireObject {
  const stored = {
    format: FORMAT,
    readsBytes: true,
    ...rest,
    baseline: withoutDigest(baseline),
    live: withoutDigest(live),
  };
  return { [STATE_KEY]: secret ? asSecret(stored) : stored };
}

/** A digest is only good for the write that follows its read. */
const withoutDigest = ({ digest, ...config }: Config): Config => config;
