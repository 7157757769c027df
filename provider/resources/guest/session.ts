import { type Config, toConfig } from "../../fields";
import type { Context, Job } from "../../lifecycle";
import {
  ApiError,
  type Params,
  type Pve,
  TaskError,
  UnknownOutcomeError,
  isBusy,
  isDigestMismatch,
  isLockTimeout,
} from "../../pve";
import { withAddresses } from "./addresses";
import { type GuestFields, NODE, STARTED } from "./fields";
import { recall, remember } from "./memo";
import { pendingKeys } from "./pending";
import { guestPath, loseTrack } from "./read";
import type { Guest, GuestType } from "./type";

/** How often a step is looked into and tried again after a lost reply, a busy lock or somebody else's edit. */
const ATTEMPTS = 5;
const CLEAN_UP_MS = 15_000;

const isHotplugProblem = (error: unknown): error is Error =>
  (error instanceof ApiError || error instanceof TaskError) && /hotplug problem|unable to hotplug/.test(error.message);

/** The client has waited out a lack of quorum in a request already, but not one that struck in mid-task. */
const wasCutShort = (error: unknown): boolean => (error instanceof TaskError ? isBusy(error) : isLockTimeout(error));

export class GuestSession implements Guest {
  readonly pve: Pve;
  /** Whether a change that the running guest refuses may stay pending: a restart is coming, or none is wanted. */
  acceptsPending = false;

  constructor(
    readonly context: Context,
    readonly type: GuestType,
    readonly job: Job<GuestFields>,
  ) {
    this.pve = context.pve;
  }

  get live(): Config {
    return this.job.ledger.live;
  }

  get vmid(): number {
    return Number(this.job.ledger.id);
  }

  get node(): string {
    return this.live[NODE] ?? "";
  }

  get path(): string {
    return guestPath(this.type, this.node, this.vmid);
  }

  get label(): string {
    return `${this.type.noun} ${this.vmid}`;
  }

  get isRunning(): boolean {
    return this.live[STARTED] === "1";
  }

  /** Records what we have just made so, which saves asking. */
  note(facts: Readonly<Record<string, string | undefined>>): void {
    const config = toConfig({ ...this.live, ...facts });
    this.job.ledger.live = withAddresses(config, this.type.cards(config), this.job.inputs.waitFor?.cidr);
  }

  async reread(): Promise<void> {
    if (!(await this.job.reread()))
      throw new Error(`${this.label} was deleted meanwhile. Run "pulumi up --refresh" to create it again.`);
  }

  /** Runs a step that looks at `live` before it acts. A write of unknown fate is so checked, never blindly repeated. */
  async attempt(step: () => Promise<void>): Promise<void> {
    for (let attempt = 1; ; attempt++) {
      try {
        return await step();
      } catch (error) {
        const lost = error instanceof UnknownOutcomeError;
        if (attempt === ATTEMPTS || !(lost || isDigestMismatch(error) || wasCutShort(error))) throw error;
        this.pve.status(`${lost ? "the reply was lost" : "somebody else is at work"}; checking ${this.label}`);
        if (lost) await this.pve.waitForIdle(this.node, { vmid: this.vmid });
        loseTrack(this.job.ledger);
        await this.reread();
      }
    }
  }

  async write(
    set: Params,
    unset: readonly string[] = [],
    { allocatesOn = [] }: { allocatesOn?: readonly string[] } = {},
  ): Promise<void> {
    const { pve, job, path } = this;
    const keys = [...Object.keys(set), ...unset];
    if (keys.length === 0) return;
    const params = { ...set, delete: unset.join(",") || undefined, digest: this.live.digest };
    const pendingBefore = pendingKeys(this.live);
    const label = `configuring ${this.label}`;
    remember(job.ledger, "pending", [...recall(job.ledger, "pending"), ...keys]);
    try {
      // Only VMs can be configured in a task, which an allocation needs: it may outlast a request.
      const send = () =>
        this.type.api === "qemu" && allocatesOn.length > 0
          ? pve.task("POST", `${path}/config`, params, { label })
          : pve.put(`${path}/config`, params);
      await (allocatesOn.length > 0 ? pve.throttled({ node: this.node, storages: allocatesOn }, send) : send());
    } catch (error) {
      if (error instanceof UnknownOutcomeError || isDigestMismatch(error)) throw error;
      if (!isHotplugProblem(error) || !this.acceptsPending) throw await this.withdraw(error, keys, pendingBefore);
    }
    await this.reread();
  }

  /** PVE keeps a part of a failed write pending, and would apply it with the next unrelated one. */
  private async withdraw(error: unknown, keys: readonly string[], pendingBefore: readonly string[]): Promise<unknown> {
    const pve = this.pve.withSignal(AbortSignal.timeout(CLEAN_UP_MS));
    try {
      const rows = await pve.get<{ key: string; pending?: unknown; delete?: number }[]>(`${this.path}/pending`);
      // PVE edits the boot order along with a drive.
      const ours = rows
        .filter(
          (row) =>
            (row.delete || row.pending !== undefined) &&
            [...keys, "boot"].includes(row.key) &&
            !pendingBefore.includes(row.key),
        )
        .map(({ key }) => key);
      if (ours.length > 0) await pve.put(`${this.path}/config`, { revert: ours.join(",") }, { repeatable: true });
      if (!isHotplugProblem(error)) return error;
      remember(this.job.ledger, "refused", ours);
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
