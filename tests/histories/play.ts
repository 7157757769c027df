/** Plays a history on a cluster of its own, and has the oracle judge every command. */
import type { FaultKind, LoggedRequest } from "../../simulator";
import { SkippingClock } from "../support/clock";
import { Machine, interrupt } from "../support/interruptions";
import type { Program } from "../support/program";
import { BY_HAND } from "../support/raw-api";
import type { Flags, Run } from "../support/run";
import { type TestSimulator, startTestSimulator } from "../support/simulator";
import { Stack } from "../support/stack";
import { guestOf, makeTemplate } from "../support/vms";
import { changeByHand } from "./by-hand";
import type { Disturbance, HandChange, History, Round } from "./history";
import { scriptImages } from "./images";
import { type Command, Oracle, Violation } from "./oracle";
import { type Source, addGuest, applyEdit, programOf, tidy } from "./programs";

const OUTAGE_MS = 20_000;

/** What happened, for a person to read and for the real engine to repeat. */
export type Event =
  | { byHand: HandChange["do"]; vmid: number }
  | {
      program: Program;
      flags: Flags;
      steps: Run["steps"];
      disturbance?: Disturbance;
      refused?: boolean;
      said: string[];
      error?: string;
      writes?: string[];
    };

export interface Options {
  onEvent?: (event: Event, stack: Stack) => void;
  /** Each resource depends on the one before it, so that the real engine has no choice of order. */
  chained?: boolean;
}

export async function startCluster(clock = new SkippingClock()) {
  const simulator = await startTestSimulator({ nodes: 2, profile: { scale: 0.05 }, clock, direct: true });
  // Every command asks for it, and it takes a certificate's parsing.
  Object.defineProperty(simulator, "fingerprint", { value: simulator.fingerprint });
  await makeTemplate(simulator, { agent: undefined });
  scriptImages(simulator);
  return simulator;
}

/** True for the one request that a disturbance strikes. */
export function momentOf({ write, later, whileDown }: Disturbance) {
  let isAwaitingStop = whileDown;
  if (whileDown) [write, later] = [1, 0];
  return ({ method, path, userAgent }: LoggedRequest) => {
    if (userAgent === BY_HAND) return false;
    if (isAwaitingStop) {
      isAwaitingStop = !/\/status\/(shutdown|stop)$/.test(path);
      return false;
    }
    if (write > 0 && (method === "GET" || --write > 0)) return false;
    return later-- === 0;
  };
}

const outcomeOf = (command: Promise<Run>) =>
  command.then(
    (run) => ({ run, error: undefined as string }),
    (error) => {
      if (!error.run) throw error;
      if (/TypeError|ReferenceError/.test(error.message)) throw new Violation("the provider crashed", error.message);
      return { run: error.run as Run, error: error.message as string };
    },
  );

let otherCertificate: TestSimulator["cluster"]["certificate"];

class Player {
  private source: Source = { guests: [], count: 0 };
  private readonly oracle: Oracle;

  constructor(
    private readonly stack: Stack,
    private readonly machine: Machine,
    private readonly options: Options,
  ) {
    this.oracle = new Oracle(stack, machine.folder);
    this.oracle.noteHandChange();
  }

  async play({ guests, rounds }: History) {
    for (const guest of guests) addGuest(this.source, guest);
    await this.up({ oneAtATime: true });
    for (const round of rounds) await this.round(round);
    // Half of the histories are destroyed from a stale state.
    if (rounds.length % 2 && (await this.up({ refresh: true }))) await this.expectSettled();
    this.source = { guests: [], count: 0 };
    await this.up({});
    const [bug] = this.stack.simulator.cluster.bugs;
    if (bug) throw new Violation("the simulator crashed", String(bug));
  }

  private outputsOf = (name: string) => (name in this.stack.state ? this.stack.outputs(name) : undefined);

  private async round(round: Round) {
    const earlier = structuredClone(this.source);
    const nameAt = (index: number, { guests } = earlier) => guests[index % guests.length]?.name;
    const handChanges = (afterPreview?: boolean) => {
      const due = (round.byHand ?? []).filter((change) => change.afterPreview === afterPreview);
      return due.map((change) => [change.do, this.oracle.guestFor(this.stack.state[nameAt(change.guest)])] as const);
    };
    const byHand = async (changes: ReturnType<typeof handChanges>) => {
      for (const [what, guest] of changes) if (guest) await this.byHand(what, guest);
    };
    if (round.onAnotherMachine) this.machine.swap();
    if (round.misdirected) await this.misdirect(round.misdirected);
    await byHand(handChanges());
    for (const edit of round.edits) applyEdit(this.source, edit, this.outputsOf);

    const replace = [nameAt(round.replace, this.source), round.replaceFirewall && this.source.firewall];
    const flags = { refresh: round.refresh, oneAtATime: round.oneAtATime, replace: replace.filter(Boolean) };
    const done = await this.up(flags, round.disturbance, () => byHand(handChanges(true)));
    if (done === undefined || (!done && round.putBack)) this.source = { ...earlier, count: this.source.count };
    tidy(this.source, this.outputsOf);
  }

  private async byHand(what: HandChange["do"], guest: ReturnType<typeof guestOf>) {
    const { simulator } = this.stack;
    if (guestOf(simulator, guest.vmid) !== guest) return;
    await changeByHand(simulator, what, guest.vmid);
    this.oracle.noteHandChange(/stop|swapDisk/.test(what) ? guest : undefined);
    this.options.onEvent?.({ byHand: what, vmid: guest.vmid }, this.stack);
  }

  private get program() {
    const program = programOf(this.source);
    const names = Object.keys(program);
    if (this.options.chained) names.forEach((name, index) => (program[name].dependsOn = names.slice(0, index)));
    return program;
  }

  /** Tells whether the update succeeded; undefined if the preview refused it. */
  private async up(flags: Flags, disturbance?: Disturbance, afterPreview?: () => Promise<void>) {
    const { stack, oracle, program } = this;
    const atPreview = await oracle.look();
    const written = stack.writes().length;
    const { run: preview, error: refusal } = await outcomeOf(stack.preview(program, flags));
    if (stack.writes().length > written) throw new Violation("a preview wrote", stack.writes().at(-1));
    const event = { program, flags, steps: preview.steps, said: preview.warnings };
    if (refusal) return void this.options.onEvent?.({ ...event, refused: true, error: refusal }, stack);

    const requests = stack.simulator.requests.length;
    await afterPreview?.();
    const before = stack.simulator.requests.length > requests ? await oracle.look() : atPreview;
    const { error, struck } = await this.apply(program, flags, disturbance);
    const writes = stack.writes().slice(written);
    this.options.onEvent?.({ ...event, disturbance: struck && disturbance, error, writes }, stack);
    await oracle.judge({ program, flags, preview, atPreview, before, error, struck, writes });
    // The next run would advise that.
    for (const orphan of oracle.orphans()) await this.byHand("delete", orphan);
    return !error;
  }

  private async apply(program: Program, flags: Flags, disturbance?: Disturbance) {
    const { stack } = this;
    const { faults, cluster } = stack.simulator;
    const outcome: Pick<Command, "error" | "struck"> = {};
    const command = async () => (outcome.error = (await outcomeOf(stack.apply(program, flags))).error);
    const isDue = disturbance && momentOf(disturbance);
    const at = (request: LoggedRequest) => {
      if (!isDue(request)) return false;
      outcome.struck = { kind: disturbance.kind, request: `${request.method} ${request.path}` };
      return true;
    };
    const how = disturbance?.kind;
    if (how === "kill" || how === "ctrl-c") {
      await interrupt(stack, { how, at }, command);
    } else {
      if (how) faults.inject({ kind: how as FaultKind, match: at, forMs: OUTAGE_MS });
      await command();
    }
    faults.clear();
    await cluster.tasks.idle();
    return outcome;
  }

  private async expectSettled() {
    const { run, error } = await outcomeOf(this.stack.preview(this.program));
    // To Pulumi an output that is missing, as the address of a silent guest is, is unknown in every preview.
    const hasSource = () => this.outputsOf("rules").rules[0].source !== undefined;
    if (error || Object.keys(run.steps).some((name) => name !== "rules" || hasSource()))
      throw new Violation("the second up is not empty", error ?? JSON.stringify(run.steps));
  }

  /** Rule 4. */
  private async misdirect(command: "destroy" | "refresh") {
    const other = await startTestSimulator({ certificate: otherCertificate, clock: this.stack.simulator.clock });
    otherCertificate = other.cluster.certificate;
    try {
      const existing = Object.entries(this.stack.state).filter(([, stored]) => !stored.pendingReplacement);
      const stack = Object.assign(new Stack(other), { state: Object.fromEntries(existing) });
      await outcomeOf(stack[command]());
      if (stack.writes().length > 0 || Object.keys(stack.state).length < existing.length)
        throw new Violation("rule 4: another cluster was taken for the stack's", command);
    } finally {
      await other.stop();
    }
  }
}

/** Gives the first violation, if any. */
export async function play(history: History, options: Options = {}): Promise<Violation | undefined> {
  const simulator = await startCluster(new SkippingClock(setImmediate));
  const machine = new Machine();
  // The oracle checks that a preview writes nothing.
  const stack = Object.assign(new Stack(simulator), { sharesSimulator: true });
  try {
    await new Player(stack, machine, options).play(history);
  } catch (error) {
    if (error instanceof Violation) return error;
    throw error;
  } finally {
    machine.dispose();
    await simulator.stop();
  }
}
