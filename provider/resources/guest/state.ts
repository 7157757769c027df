import type { Config } from "../../fields";
import type { Ledger } from "../../lifecycle";

/** The steps that a guest can be owed. Each is a diff until an update succeeds. */
export type Owed = "baseline" | "start" | "restart" | "wait" | "cloud-init" | "unmark" | "afterStart";

/** A volume that the program gave up. PVE reuses names, so its size is part of what it is known by. */
export interface DoomedVolume {
  readonly volume: string;
  readonly size?: string;
  /** As the preview names it. A migration may rename the volume afterwards. */
  readonly namedAs: string;
}

/** A rebuild whose new disks are ready, and that can still be taken back. */
export interface Rebuild {
  /** What the swap writes, by key. Null deletes. */
  readonly swap: Readonly<Record<string, string | null>>;
  readonly baseline: Config;
  readonly formerBaseline: Config;
  readonly doomed: readonly DoomedVolume[];
}

/** How far the work on a guest has come. It reaches Pulumi's state even if the work then fails. */
export interface GuestState {
  readonly owed: readonly Owed[];

  /** Until its create has finished: the name that it is to get, and the one under which it is made. */
  readonly name?: string;
  readonly temporaryName?: string;
  /** Where a clone that was made beside its source is still to go. */
  readonly node?: string;
  readonly storage?: string;
  /** By slot, the storage that a disk which declares none is still to be moved to. */
  readonly homes: Readonly<Record<string, string>>;
  /** A failed create left it behind. Its disks may be gone, so it is never finished. */
  readonly broken: boolean;

  /** When it was created or first read, in seconds since 1970. */
  readonly knownSince?: number;
  /** By slot, the volume of its own that the program declared and that was put there. A migration may have renamed it. */
  readonly attached: Readonly<Record<string, string>>;

  /** The keys that we wrote and that are still pending. */
  readonly pending: readonly string[];
  /** The keys that the running guest refused to take. */
  readonly refused: readonly string[];
  /** The volumes to erase once they are detached. */
  readonly toErase: readonly DoomedVolume[];
  /** A task of ours that lost quorum after it had allocated disks, until those are erased. */
  readonly unrecordedTask?: string;
  /** The volumes of other owners that we detached. */
  readonly released: readonly string[];
  /** By slot, each declared drive that somebody else detached, as it was. */
  readonly detached: Readonly<Record<string, string>>;
  /** The `lxc.*` lines that we wrote. */
  readonly rawLines: readonly string[];

  /** By its path, a digest of each source that it was made from. */
  readonly sources: Readonly<Record<string, string>>;
  readonly revision?: string;
  /** Whether its baseline's disks are known to have come from a clone's source. */
  readonly isCloned: boolean;
  /** A digest of each step of `provision` that it has had. */
  readonly provisioned: readonly string[];
  /** Its bake is done but for the shutdown and the conversion. */
  readonly baked: boolean;
  readonly rebuild?: Rebuild;
  /** The disks from before a rebuild, until they are erased. */
  readonly replaced: readonly DoomedVolume[];
}

type Memo = Ledger["memo"];
type Stored = Omit<GuestState, "owed">;

/** How one field is kept in the ledger's memo. */
interface Codec<T> {
  load(memo: Readonly<Memo>): T;
  save(memo: Memo, value: T): void;
}

const text = (key: string): Codec<string | undefined> => ({
  load: (memo) => memo[key],
  save(memo, value) {
    if (value === undefined) delete memo[key];
    else memo[key] = value;
  },
});

const json = <T>(key: string, empty: T): Codec<T> => ({
  load: (memo) => (memo[key] === undefined ? empty : (JSON.parse(memo[key]) as T)),
  save(memo, value) {
    const raw = JSON.stringify(value);
    text(key).save(memo, raw === JSON.stringify(empty) ? undefined : raw);
  },
});

const set = (key: string): Codec<readonly string[]> => {
  const list = json<readonly string[]>(key, []);
  return { load: (memo) => list.load(memo), save: (memo, items) => list.save(memo, [...new Set(items)]) };
};

const prefixed = (prefix: string): Codec<Readonly<Record<string, string>>> => ({
  load: (memo) =>
    Object.fromEntries(
      Object.entries(memo)
        .filter(([key]) => key.startsWith(prefix))
        .map(([key, raw]) => [key.slice(prefix.length), raw]),
    ),
  save(memo, values) {
    for (const key of Object.keys(memo)) if (key.startsWith(prefix)) delete memo[key];
    for (const [key, raw] of Object.entries(values)) memo[prefix + key] = raw;
  },
});

const doomedNames = set("erase");
const doomedDetails = json<Record<string, Omit<DoomedVolume, "volume">>>("eraseDetails", {});

const CODECS: { [K in keyof Required<Stored>]: Codec<Stored[K]> } = {
  name: text("name"),
  temporaryName: text("temporaryName"),
  node: text("node"),
  storage: text("storage"),
  homes: json("homes", {}),
  broken: {
    load: (memo) => memo.broken !== undefined,
    save: (memo, broken) => text("broken").save(memo, broken ? "1" : undefined),
  },
  knownSince: json<number | undefined>("knownSince", undefined),
  attached: json("attached", {}),
  pending: set("pending"),
  refused: set("refused"),
  toErase: {
    load: (memo) =>
      doomedNames.load(memo).map((volume) => ({ volume, namedAs: volume, ...doomedDetails.load(memo)[volume] })),
    save(memo, doomed) {
      doomedNames.save(
        memo,
        doomed.map(({ volume }) => volume),
      );
      doomedDetails.save(memo, Object.fromEntries(doomed.map(({ volume, ...details }) => [volume, details])));
    },
  },
  unrecordedTask: text("unrecordedTask"),
  released: set("released"),
  detached: prefixed("detached "),
  rawLines: set("rawLines"),
  sources: json("sources", {}),
  revision: text("revision"),
  isCloned: json("isCloned", false),
  provisioned: json<readonly string[]>("provisioned", []),
  baked: json("baked", false),
  rebuild: json<Rebuild | undefined>("rebuild", undefined),
  replaced: json<readonly DoomedVolume[]>("replaced", []),
};

const codecs = Object.entries<Codec<unknown>>(CODECS);
/** A copy of this is much quicker to fill than an empty object. */
const EMPTY = Object.fromEntries(codecs.map(([name]) => [name, undefined]));
/** Every step asks for the state, and few change it. */
const decoded = new WeakMap<Memo, { from: Readonly<Memo>; state: GuestState }>();

const isSame = (a: Readonly<Memo>, b: Readonly<Memo>): boolean => {
  const keys = Object.keys(a);
  return keys.length === Object.keys(b).length && keys.every((key) => a[key] === b[key]);
};

export function stateIn({ memo, owed }: Readonly<Ledger>): GuestState {
  const known = decoded.get(memo);
  if (known?.state.owed === owed && isSame(known.from, memo)) return known.state;
  const loaded: Record<string, unknown> = { ...EMPTY, owed };
  for (const [name, codec] of codecs) loaded[name] = codec.load(memo);
  const state = loaded as unknown as GuestState;
  decoded.set(memo, { from: { ...memo }, state });
  return state;
}

export function saveState({ memo }: Ledger, changes: Partial<Stored>): void {
  for (const [name, value] of Object.entries(changes))
    (CODECS[name as keyof Stored] as Codec<unknown>).save(memo, value);
}

/** What a finished create or update no longer needs to remember. */
export const FINISHED: Partial<Stored> = {
  name: undefined,
  temporaryName: undefined,
  node: undefined,
  storage: undefined,
  refused: [],
  detached: {},
  baked: false,
};
