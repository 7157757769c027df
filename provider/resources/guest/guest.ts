import { type Config, type Values, toConfig } from "../../fields";
import { type Context, type Job, type Ledger, owe, settle } from "../../lifecycle";
import {
  ApiError,
  isBusy,
  lackedQuorum,
  lookThenRetry,
  needsALook,
  type Params,
  type Pve,
  TaskError,
  UnknownOutcomeError,
} from "../../pve";
import { withAddresses } from "./addresses";
import { type GuestFields, NODE, isRunning } from "./fields";
import { guestPath, shellCommands } from "./listing";
import type { GuestModel } from "./model";
import { allocateForContainer, eraseAfterLostQuorum } from "./orphaned-volumes";
import { pendingKeys, pendingKeysIn } from "./pending";
import { type Certainty, readGuest } from "./read";
import { keepingMark } from "./restart-mark";
import { type GuestState, type Owed, saveState, stateIn } from "./state";

const WITHDRAW_MS = 15_000;
const LOCK_PATIENCE_MS = 5 * 60_000;

const isHotplugProblem = (error: unknown): error is Error =>
  (error instanceof ApiError || error instanceof TaskError) && /hotplug problem|unable to hotplug/.test(error.message);

/** Where a handle keeps what it learns. */
type GuestRecord<F extends GuestFields> = Pick<Job<F>, "ledger" | "reread"> & { readonly inputs: Values<F> };

/** A handle on one guest that has just been read: it reads, writes and remembers, and decides nothing. */
export class Guest<F extends GuestFields = GuestFields> {
  readonly pve: Pve;
  /** Whether a change that the running guest refuses may stay pending: a restart is coming, or none is wanted. */
  acceptsPending = false;
  /** Whether `beforeStop` has run in this operation. */
  isReadyToStop = false;

  constructor(
    readonly context: Context,
    readonly model: GuestModel,
    private readonly record: GuestRecord<F>,
  ) {
    this.pve = context.pve;
  }

  get ledger(): Ledger {
    return this.record.ledger;
  }

  get inputs(): Values<F> {
    return this.record.inputs;
  }

  /** As last read, with pending values in place of the current ones. */
  get live(): Config {
    return this.ledger.live;
  }

  get state(): GuestState {
    return stateIn(this.ledger);
  }

  get vmid(): number {
    return Number(this.ledger.id);
  }

  get node(): string {
    return this.live[NODE] ?? "";
  }

  /** "/nodes/pve1/qemu/100" */
  get path(): string {
    return guestPath(this.model.api, this.node, this.vmid);
  }

  /** "VM 100" */
  get label(): string {
    return `${this.model.noun} ${this.vmid}`;
  }

  get isRunning(): boolean {
    return isRunning(this.live);
  }

  /** How to get rid of it where the API cannot. */
  get removalAdvice(): string {
    const commands = shellCommands(this.model.api, this.vmid, "unlock", "destroy");
    return `run "${commands} --purge" on ${this.node}, and then this command again.`;
  }

  /** The same guest for clean-up, which goes on after Ctrl-C or a timeout. */
  forCleanUp(timeoutMs: number): Guest<F> {
    const pve = this.pve.withSignal(AbortSignal.timeout(timeoutMs));
    return new Guest({ ...this.context, pve }, this.model, this.record);
  }

  remember(changes: Parameters<typeof saveState>[1]): void {
    saveState(this.ledger, changes);
  }

  owe(step: Owed): void {
    owe(this.ledger, step);
  }

  settle(step: Owed): void {
    settle(this.ledger, step);
  }

  /** Records what we have just made so, which saves asking. */
  note(facts: Partial<Config>): void {
    const config = toConfig({ ...this.live, ...facts });
    this.ledger.live = withAddresses(config, this.model.cards(config), (this as Guest).inputs.waitFor?.cidr);
  }

  /** Reads the config back. After a failure or a move, "ours" reads its node, pool and power too. */
  async reread(certainty: Certainty = "followed"): Promise<void> {
    if (!(await this.read(certainty)))
      throw new Error(`${this.label} was deleted meanwhile. Run "pulumi up --refresh" to create it again.`);
  }

  /**
   * Looks whether the guest exists and is ours. One that is still being made has no name to tell that by, and may be a
   * rival's: so this waits until its lock is lifted.
   */
  existsAsOurs(): Promise<boolean> {
    const probe = async (): Promise<boolean | undefined> => {
      if (!(await this.read("unproven"))) return false;
      return this.live.lock !== undefined && this.state.owed.includes("baseline") ? undefined : true;
    };
    return this.pve.poll(probe, {
      what: `the task that is making ${this.label} to end`,
      timeoutMs: LOCK_PATIENCE_MS,
      hint: () => `If PVE's task list shows none, ${this.removalAdvice}`,
    });
  }

  /** Runs work that looks at `live` before it acts, and again after a lost reply, a busy lock or somebody else's edit. */
  attempt(work: () => Promise<unknown>): Promise<void> {
    return lookThenRetry(work, async (error) => {
      if (!needsALook(error) && !isBusy(error)) throw error;
      const lost = error instanceof UnknownOutcomeError;
      this.pve.status(`${lost ? "the reply was lost" : "somebody else is at work"}; checking ${this.label}`);
      if (lost) await this.pve.waitForIdle(this.node, { vmid: this.vmid });
      await this.reread("ours");
      return "retry";
    });
  }

  /** One write of its config, guarded by the digest and read back. A failure leaves nothing new pending. */
  async write(
    set: Params,
    unset: readonly string[] = [],
    { allocatesOn = [] }: { allocatesOn?: readonly string[] } = {},
  ): Promise<void> {
    const { pve, path } = this;
    const keys = [...Object.keys(set), ...unset];
    if (keys.length === 0) return;
    const tags = keys.includes("tags") ? keepingMark(this.live, set.tags?.toString()) : undefined;
    const deleted = unset.filter((key) => key !== "tags" || tags === undefined);
    const params = { ...set, tags, delete: deleted.join(",") || undefined, digest: this.live.digest };
    const pendingBefore = pendingKeys(this.live);
    this.remember({ pending: [...this.state.pending, ...keys] });
    try {
      const put = () => pve.put(`${path}/config`, params);
      // Only VMs can be configured in a task, which an allocation needs: it may outlast a request.
      const allocate = (): Promise<unknown> =>
        this.model.api === "qemu"
          ? pve.task("POST", `${path}/config`, params, { label: `configuring ${this.label}` })
          : allocateForContainer(this, Object.keys(set).length > 0 ? allocatesOn : [], put);
      await (allocatesOn.length > 0 ? pve.throttled({ node: this.node, storages: allocatesOn }, allocate) : put());
    } catch (error) {
      if (needsALook(error)) throw error;
      if (error instanceof TaskError && lackedQuorum(error)) {
        this.remember({ unrecordedTask: error.upid });
        await eraseAfterLostQuorum(this);
      }
      if (!isHotplugProblem(error) || !this.acceptsPending) throw await this.withdraw(error, keys, pendingBefore);
    }
    await this.reread();
  }

  private read(certainty: Certainty): Promise<boolean> {
    return this.record.reread(() => readGuest(this.context, this.model, this.ledger, [this.inputs], certainty));
  }

  /** PVE keeps a part of a failed write pending, and would apply it with the next unrelated one. */
  private async withdraw(error: unknown, keys: readonly string[], pendingBefore: readonly string[]): Promise<unknown> {
    const { pve } = this.forCleanUp(WITHDRAW_MS);
    try {
      // PVE edits the boot order along with a drive.
      const ours = pendingKeysIn(await pve.get(`${this.path}/pending`)).filter(
        (key) => [...keys, "boot"].includes(key) && !pendingBefore.includes(key),
      );
      if (ours.length > 0) await pve.put(`${this.path}/config`, { revert: ours.join(",") }, { repeatable: true });
      if (!isHotplugProblem(error)) return error;
      this.remember({ refused: ours });
      const remedy =
        'The running guest did not take the change, and the preview announced no restart, so it was withdrawn. Run "pulumi up" again to make it with a restart.';
      return new Error(`${error.message}\n${remedy}`, { cause: error });
    } catch {
      this.pve.warn(
        `Could not withdraw what the failed write left pending in ${this.label}. The next "pulumi up" finishes it.`,
      );
      return error;
    }
  }
}
