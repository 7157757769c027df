import { type Pve, UnknownOutcomeError } from "../../pve";
import { type Party, blame } from "./blame";
import type { Fault } from "./faults";

/** A write that PVE only stages. `Session` is what the transaction around it provides, such as a lock's token. */
export interface Edit<Session> extends Omit<Party, "pve"> {
  /** The object that it changes. */
  readonly subject: string;
  stage(pve: Pve, session: Session): Promise<unknown>;
}

export interface Batch<Session> {
  /** Whether any edit still waits. All may have been cancelled. */
  isWanted(): boolean;
  /** Stages the edits that wait or arrive meanwhile, and gives the subjects of those that PVE may have taken. */
  stage(session: Session): Promise<string[]>;
  /** Fails the edits that have to do with these faults of the apply. */
  report(faults: readonly Fault[], remedy: string): void;
}

/** Checks that nothing foreign is staged, calls `batch.stage` once, and applies. */
export type Transaction<Session> = (pve: Pve, batch: Batch<Session>) => Promise<void>;

interface Member<Session> {
  readonly edit: Edit<Session>;
  readonly pve: Pve;
  /** Why PVE did not take the edit, or may not have. */
  error?: Error;
  /** What the apply left wrong with it. */
  fault?: Error;
  settle(error?: Error): void;
}

const LONGEST_GATHERING_MS = 1000;
const mayBeStaged = ({ error }: Pick<Member<unknown>, "error">): boolean =>
  error === undefined || error instanceof UnknownOutcomeError;

/** Lets many edits share few applies: one transaction runs at a time, and the next takes all that queued up. */
export class Batcher<Session> {
  private waiting: Member<Session>[] = [];
  private running = false;
  private previous = { endedAt: -Infinity, tookMs: 0, company: 0 };

  constructor(private readonly transaction: Transaction<Session>) {}

  /** Resolves once the edit is applied. An edit that has been staged is seen through, even if its run is cancelled. */
  submit(pve: Pve, edit: Edit<Session>): Promise<void> {
    pve.signal.throwIfAborted();
    return new Promise((resolve, reject) => {
      const leave = (): void => {
        if (!this.waiting.includes(member)) return;
        this.waiting = this.waiting.filter((other) => other !== member);
        member.settle(pve.signal.reason as Error);
      };
      const settle = (error?: Error): void => {
        pve.signal.removeEventListener("abort", leave);
        if (error) reject(error);
        else resolve();
      };
      const member: Member<Session> = { edit, pve, settle };
      pve.signal.addEventListener("abort", leave);
      this.waiting.push(member);
      if (this.running) pve.status("waiting to be applied with other network changes");
      else void this.run();
    });
  }

  private async run(): Promise<void> {
    this.running = true;
    for (let first = this.waiting[0]; first; first = this.waiting[0]) {
      await this.runBatch(first.pve.withSignal(new AbortController().signal));
    }
    this.running = false;
  }

  private async runBatch(pve: Pve): Promise<void> {
    const members: Member<Session>[] = [];
    const patienceMs = this.patienceAt(pve.clock.now());
    let stagedAt: number | undefined;
    let failure: Error | undefined;
    const stage = async (session: Session): Promise<string[]> => {
      await this.gather(pve, session, members, patienceMs);
      await retryRefused(pve, session, members);
      stagedAt = pve.clock.now();
      return members.filter(mayBeStaged).map(({ edit }) => edit.subject);
    };
    const report: Batch<Session>["report"] = (faults, remedy) => {
      const staged = members.filter(mayBeStaged);
      const parties = staged.map((member) => ({ ...member.edit, pve: member.pve }));
      const errors = blame(parties, faults, remedy);
      for (const [index, member] of staged.entries()) member.fault = errors[index];
    };
    try {
      await this.transaction(pve, { isWanted: () => this.waiting.length > 0, stage, report });
    } catch (error) {
      failure = error as Error;
      if (stagedAt === undefined) members.push(...this.waiting.splice(0));
    }
    const endedAt = pve.clock.now();
    this.previous = { endedAt, tookMs: endedAt - (stagedAt ?? endedAt), company: members.length + this.waiting.length };
    for (const member of members)
      member.settle(mayBeStaged(member) ? (failure ?? member.fault ?? member.error) : member.error);
  }

  /**
   * The engine starts new resources as earlier ones finish. Right after an apply, a fraction of its length is well spent
   * on waiting for them. At any other time nothing waits.
   */
  private patienceAt(now: number): number {
    const patienceMs = Math.min(this.previous.tookMs / 4, LONGEST_GATHERING_MS);
    return now - this.previous.endedAt <= patienceMs ? patienceMs : 0;
  }

  private async gather(pve: Pve, session: Session, members: Member<Session>[], patienceMs: number): Promise<void> {
    do {
      for (let member = this.waiting.shift(); member; member = this.waiting.shift()) {
        members.push(member);
        await attempt(pve, session, member);
      }
      if (patienceMs > 0 && members.length < this.previous.company) await pve.clock.sleep(patienceMs);
    } while (this.waiting.length > 0);
  }
}

async function attempt<Session>(pve: Pve, session: Session, member: Member<Session>): Promise<void> {
  try {
    await member.edit.stage(pve, session);
    member.error = undefined;
  } catch (error) {
    member.error = error as Error;
  }
}

/** PVE judges each edit against those before it, so one that came too early gets another chance after the rest. */
async function retryRefused<Session>(pve: Pve, session: Session, members: Member<Session>[]): Promise<void> {
  let refused = members.slice(0, members.findLastIndex(mayBeStaged) + 1).filter((member) => !mayBeStaged(member));
  while (refused.length > 0) {
    for (const member of refused) await attempt(pve, session, member);
    refused = refused.some(mayBeStaged) ? members.filter((member) => !mayBeStaged(member)) : [];
  }
}
