import {
  type Config,
  type Fields,
  type Key,
  type Tree,
  type Values,
  isOption,
  rootOf,
  spotsIn,
  toConfig,
} from "../fields";
import { type Plan, scratchBaseline } from "../plan";
import { UnknownOutcomeError, isMissing, lookThenRetry, needsALook } from "../pve";
import type { Known, PlainApi, PlainDefinition, Write } from "./definition";
import { IF_RENAMED } from "./findings";
import { refuseSecondClaim, reportTaken } from "./taken";
import { Identity } from "./identity";
import type {
  Context,
  Difference,
  DiffOccasion,
  Inspection,
  Job,
  Listed,
  Origin,
  Owner,
  ResourceKind,
  Review,
} from "./kind";
import { NotAppliedError } from "./kind";
import { type Ledger, UNCONFIRMED, UNFINISHED, owe } from "./ledger";
import { parametersOf } from "./params";
import { modelSettings } from "./program";
import { replaces } from "./review";
import type { Holder } from "./run";

/** Whether somebody else made the object between our look and our create. */
const isRivals = (error: unknown): boolean =>
  error instanceof Error &&
  !(error instanceof UnknownOutcomeError || error instanceof NotAppliedError) &&
  /already (exists|defined|in use)/i.test(error.message);

/** A resource that is one object in PVE, with an id that follows from its fields. */
export const resource = <F extends Fields>(token: string, definition: PlainDefinition<F>): PlainKind =>
  new PlainKind(token, definition);

export class PlainKind implements ResourceKind {
  readonly description: string;
  readonly example: string;
  readonly importId: string;
  readonly since?: string;
  readonly family?: string;
  readonly owner?: Owner;
  readonly outlastsUpdates?: boolean;
  readonly identity: Identity<Fields>;
  private allFields?: Fields;

  constructor(
    readonly token: string,
    private readonly definition: PlainDefinition<Fields>,
  ) {
    ({ description: this.description, example: this.example, importId: this.importId, since: this.since } = definition);
    ({ family: this.family, owner: this.owner, outlastsUpdates: this.outlastsUpdates } = definition);
    this.identity = new Identity(definition.fields, definition.id);
  }

  get fields(): Fields {
    const { fields } = this.definition;
    const hasOptions = (): boolean =>
      spotsIn(rootOf(fields), {}).some((spot) => isOption(spot) && spot.traits.effect !== "replace");
    return (this.allFields ??= hasOptions() ? { ...fields, ...modelSettings } : fields);
  }

  validate(inspection: Inspection<Fields>): void {
    this.definition.validate?.(inspection);
  }

  async differences(
    inspection: Inspection<Fields>,
    ledger: Ledger,
    oldInputs: Values<Fields>,
    occasion: DiffOccasion,
  ): Promise<Difference[]> {
    return (await this.definition.differences?.(inspection, ledger, oldInputs, occasion)) ?? [];
  }

  checkId(_: Context, id: string): void {
    this.identity.check(id, this.importId);
  }

  idIn(inputs: Tree): string {
    return this.identity.idOf(this.identity.keyIn(inputs));
  }

  collides(inspection: Inspection<Fields>, { id }: Ledger): boolean {
    const key = this.knownKey(inspection);
    return key === undefined || this.identity.idOf(key) === id;
  }

  async origin(context: Context, inspection: Inspection<Fields>, { replaced }: { replaced?: string }): Promise<Origin> {
    const { alwaysExists, startingValues = {} } = this.definition;
    const key = this.knownKey(inspection);
    if (!context.preview || key === undefined) return { config: startingValues, complete: false };
    // What it belongs to may itself be only planned, so a failed look proves nothing yet.
    const found = await this.find(context, key, { inputs: inspection.inputs, memo: {} }).catch(async () => {
      await context.pve.version();
      return undefined;
    });
    if (alwaysExists) return { config: found ?? {}, complete: found !== undefined };
    const id = this.identity.idOf(key);
    if (!this.definition.overwrites?.(inspection.inputs)) {
      refuseSecondClaim(context, inspection, this.token, id);
      if (found && id !== replaced) await reportTaken(context, inspection, id, this.taken(id));
    }
    return { config: startingValues, complete: false };
  }

  review(context: Context, review: Review<Fields>): void | Promise<void> {
    return this.api(context).review?.(review);
  }

  read(context: Context, { id, memo }: Ledger, inputs: Values<Fields>): Promise<Config | undefined> {
    return this.find(context, this.identity.keyOf(id), { inputs, memo });
  }

  async create(context: Context, job: Job<Fields>): Promise<void> {
    const key = this.identity.keyIn(job.inputs);
    const id = this.identity.idOf(key);
    const { ledger } = job;
    // Two resources of one program with the same id must not both find it free.
    await context.pve.exclusive(`create ${this.token} ${id}`, async () => {
      const found = await this.find(context, key, { inputs: job.inputs, memo: {} });
      if (this.definition.alwaysExists) {
        if (!found) throw new Error(`${id} does not exist. Create it first, or correct the fields that name it.`);
        Object.assign(ledger, { id, baseline: found, live: found });
        await job.reread();
        ledger.baseline = ledger.live;
      } else if (found && !this.definition.overwrites?.(job.inputs)) {
        throw new Error(this.taken(id));
      } else {
        await this.make(context, job, key, found === undefined);
      }
    });
    // A route may take some options only in an update.
    await this.update(context, job);
  }

  private async make(context: Context, job: Job<Fields>, key: Key<Fields>, wasFree: boolean): Promise<void> {
    const { ledger } = job;
    const { startingValues = {} } = this.definition;
    const plan = job.plan();
    const claim = async (): Promise<void> => {
      ledger.id = this.identity.idOf(key);
      // Should the read fail, state must hold what only a create can set, or the next run would replace the object.
      const fixed = plan.changes
        .filter(({ edits }) => edits.some(replaces))
        .map((change) => [change.key, change.after]);
      ledger.live = {
        ...ledger.live,
        ...toConfig(Object.fromEntries(fixed) as object),
        ...this.identity.configOf(key),
      };
      if (!(await job.reread()))
        throw new Error(`PVE accepted ${ledger.id}, but does not list it. Check that the login may read it.`);
      ledger.baseline = scratchBaseline(this.fields, job.inputs, ledger.live, startingValues);
    };
    const send = async (): Promise<unknown> =>
      this.api(context).create?.(key, { ...this.writeOf(job, plan), ...parametersOf(plan.changes, startingValues) });
    await lookThenRetry(send, async (error) => {
      const lost = error instanceof UnknownOutcomeError;
      const made = wasFree && !isRivals(error) && (await this.exists(context, key, job).catch(() => undefined));
      if (lost && made !== undefined) return made ? "done" : "retry";
      if (lost) {
        Object.assign(ledger, { id: this.identity.idOf(key), live: plan.target });
        owe(ledger, UNCONFIRMED);
      } else if (made) {
        await claim();
      }
      throw error;
    });
    job.wrote(plan.changes);
    await claim();
  }

  async update(context: Context, job: Job<Fields>): Promise<void> {
    await this.converge(context, job, () => job.plan());
    const api = this.api(context);
    if (!api.act) return;
    await api.act(this.identity.keyOf(job.ledger.id), this.writeOf(job, job.plan()));
    await job.reread();
  }

  async delete(context: Context, job: Job<Fields>): Promise<void> {
    if (this.definition.alwaysExists) return this.handOver(context, job, []);
    const { id, memo, live, baseline } = job.ledger;
    const key = this.identity.keyOf(id);
    const send = async (): Promise<void> => {
      await this.api(context).delete?.(key, { inputs: job.inputs, memo, live, baseline });
      // PVE's reply is empty, like that of a proxy that dropped the request.
      if (await this.outlivesDelete(context, key, job))
        throw new UnknownOutcomeError(
          `PVE accepted the deletion of ${id}, but still lists it. Check that no proxy answers in its place.`,
        );
    };
    await lookThenRetry(send, async (error) => {
      if (error instanceof NotAppliedError) throw error;
      // PVE's word for a missing object varies by route, and may be about some other object: look.
      if (!(await this.exists(context, key, job).catch(() => !isMissing(error)))) return "done";
      if (!(error instanceof UnknownOutcomeError)) throw error;
      return "retry";
    });
  }

  async handOver(context: Context, job: Job<Fields>, holders: readonly Holder[]): Promise<void> {
    const { id, live } = job.ledger;
    if (!this.definition.alwaysExists)
      await this.api(context).handOver?.(
        this.identity.keyOf(id),
        live,
        holders.map(({ ledger }) => ledger.live),
      );
    else if (await job.reread()) await this.converge(context, job, () => job.planUndoing(holders));
  }

  async list(context: Context): Promise<Listed[]> {
    const keys = (await this.api(context).list?.()) ?? [];
    return keys.map(({ builtIn, ...key }) => ({ id: this.identity.idOf(key), builtIn }));
  }

  private async converge(context: Context, job: Job<Fields>, planOf: () => Plan): Promise<void> {
    const api = this.api(context);
    const send = async (): Promise<void> => {
      const plan = planOf();
      if (plan.changes.length === 0 || !api.update) return;
      await api.update(this.identity.keyOf(job.ledger.id), this.writeOf(job, plan));
      job.wrote(plan.changes);
      await job.reread();
    };
    await lookThenRetry(send, async (error) => {
      if (!needsALook(error) || !(await job.reread())) throw error;
      return "retry";
    });
  }

  private writeOf({ inputs, oldInputs, ledger }: Job<Fields>, { changes, target }: Plan): Write<Fields> {
    const { live: before, baseline, memo, owed } = ledger;
    return {
      ...parametersOf(changes),
      inputs,
      oldInputs,
      memo,
      before,
      after: target,
      baseline,
      changes,
      unfinished: owed.includes(UNFINISHED),
    };
  }

  async find(context: Context, key: Key<Fields>, known: Known<Fields>): Promise<Config | undefined> {
    const reply = await this.api(context).read(key, known);
    if (reply === null) throw new Error("PVE's reply was empty. Check that no proxy rewrites its replies.");
    return reply ? { ...known.memo, ...toConfig(reply), ...this.identity.configOf(key) } : undefined;
  }

  private async exists(context: Context, key: Key<Fields>, { inputs, ledger }: Job<Fields>): Promise<boolean> {
    return (await this.find(context, key, { inputs, memo: ledger.memo })) !== undefined;
  }

  /** What PVE ships with stays or comes back, and so does whatever a kind that overwrites had taken the place of. */
  private async outlivesDelete(context: Context, key: Key<Fields>, job: Job<Fields>): Promise<boolean> {
    if (this.definition.overwrites || !(await this.exists(context, key, job))) return false;
    return !(await this.list(context)).some(({ id, builtIn }) => builtIn && id === job.ledger.id);
  }

  private knownKey({ inputs, isUnknown }: Inspection<Fields>): Key<Fields> | undefined {
    const open = Object.entries(this.identity.fields).some(
      ([name, { options }]) => isUnknown([name]) || (options.always && inputs[name] === undefined),
    );
    return open ? undefined : this.identity.keyIn(inputs);
  }

  private api(context: Context): PlainApi<Fields> {
    return this.definition.api(context.pve, context);
  }

  private taken(id: string): string {
    return (
      `"${id}" already exists, and a create never adopts what it finds. ${IF_RENAMED} To manage it, set the resource option import: "${id}"; ` +
      "if this is a replacement, set deleteBeforeReplace: true."
    );
  }
}
