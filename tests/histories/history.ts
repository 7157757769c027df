/** What a history is, and how one is drawn from a seed. It is plain data, so it can be printed and shrunk. */
import fc from "fast-check";
import { FAULT_KINDS } from "../../simulator";

const weighted = <K extends string>(weights: Record<K, number>) =>
  fc.constantFrom(...(Object.entries<number>(weights).flatMap(([key, weight]) => Array(weight).fill(key)) as K[]));
const sometimes = <T>(percent: number, value: fc.Arbitrary<T>) =>
  fc.oneof({ weight: 100 - percent, arbitrary: fc.constant(undefined) }, { weight: percent, arbitrary: value });
const flag = (percent: number) => sometimes(percent, fc.constant(true));
/** Which of the program's guests, counted round. */
const guest = fc.nat(2);

const newGuest = fc.record({
  kind: weighted({ vm: 2, clone: 2, container: 2 }),
  declaresId: flag(50),
  /** A declared MAC and UUID, or none for a container, leave the least to know a guest by. */
  card: weighted({ generated: 3, static: 2, declared: 1, none: 1 }),
  dataDisk: flag(70),
  secret: flag(15),
  userData: flag(8),
});

const edit = fc.record({
  do: weighted({
    addGuest: 2,
    dropGuest: 2,
    restart: 4,
    addDisk: 2,
    dropDisk: 2,
    eraseDisk: 4,
    eraseDiskAndRestart: 3,
    moveDisk: 1,
    keepRemovedDisks: 1,
    toggleReboot: 1,
    togglePower: 1,
    migrate: 3,
    rebuild: 5,
    renumber: 2,
    cloneItself: 1,
    toggleDeleteFirst: 1,
    rename: 1,
    renameWithAlias: 1,
    renameAndImport: 2,
    handOnDisk: 2,
    handOnDiskAndLeave: 2,
    attachVolume: 2,
    dropVolume: 1,
    toggleAttachments: 2,
    toggleRule: 1,
    renameFirewall: 1,
  }),
  guest,
  newGuest,
  /** The input that this run's preview does not know. */
  unknown: sometimes(15, weighted({ disks: 3, started: 1, node: 1, onDiskRemoval: 1, cpu: 1 })),
});

const byHand = fc.record({
  do: weighted({ snapshot: 4, migrate: 2, stop: 2, delete: 2, stranger: 3, swapDisk: 2, newMac: 1, rename: 1 }),
  guest,
  afterPreview: flag(30),
});

const disturbance = fc.record({
  kind: fc.oneof(weighted({ kill: 3, "ctrl-c": 3, "failed-task": 4, "500": 2 }), fc.constantFrom(...FAULT_KINDS)),
  /** It strikes this many requests after the run's nth write; with no write before it, from the start. */
  write: fc.nat(4),
  later: fc.oneof(fc.constant(0), fc.nat(6)),
  /** It strikes the first write after a shutdown instead, which chance alone would hardly ever hit. */
  whileDown: flag(30),
});

const round = fc.record({
  edits: fc.array(edit, { minLength: 1, maxLength: 2 }),
  byHand: sometimes(45, fc.array(byHand, { minLength: 1, maxLength: 2 })),
  refresh: flag(35),
  replace: sometimes(8, guest),
  replaceFirewall: flag(3),
  oneAtATime: flag(50),
  disturbance: sometimes(70, disturbance),
  /** After a failure, the program goes back to what it was. */
  putBack: flag(50),
  onAnotherMachine: flag(20),
  /** First somebody runs this with another cluster's login. */
  misdirected: sometimes(4, weighted({ destroy: 1, refresh: 1 })),
});

const history = fc.record({
  guests: fc.array(newGuest, { minLength: 1, maxLength: 2 }),
  rounds: fc.array(round, { minLength: 2, maxLength: 4 }),
});

type Drawn<A> = A extends fc.Arbitrary<infer T> ? T : never;
export type NewGuest = Drawn<typeof newGuest>;
export type Edit = Drawn<typeof edit>;
export type HandChange = Drawn<typeof byHand>;
export type Disturbance = Drawn<typeof disturbance>;
export type Round = Drawn<typeof round>;
export type History = Drawn<typeof history>;

export const historyOf = (seed: number): History =>
  JSON.parse(JSON.stringify(fc.sample(history, { seed, numRuns: 1, unbiased: true })[0]));

/** The values that are one element or one option short of this one. */
export function* simplerThan(value) {
  if (typeof value !== "object") return;
  for (const key of Object.keys(value)) {
    if (Array.isArray(value)) yield value.toSpliced(Number(key), 1);
    else if (!/^(do|guest|kind|card|write|later|newGuest|edits|guests|rounds)$/.test(key))
      yield Object.fromEntries(Object.entries(value).filter(([other]) => other !== key));
  }
  for (const [key, inner] of Object.entries(value)) {
    for (const simpler of simplerThan(inner))
      yield Array.isArray(value) ? value.with(Number(key), simpler) : { ...value, [key]: simpler };
  }
}
