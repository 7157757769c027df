import type { Config, Values } from "../../fields";
import type { Context, Difference, Inspection, Job, Ledger, ResourceKind, Review } from "../../lifecycle";
import type { GuestType, Params, Pve } from "../../pve";
import type { Card, ReportedInterface } from "./addresses";
import type { GuestFields } from "./fields";
import type { Guest } from "./guest";
import type { Mobility } from "./moves/mobility";
import type { Downtime, Goal, Step, Subject } from "./step";

/** The parameters that make a guest from nothing or from a backup. */
export interface CreateParams {
  /** Without the id, the name and the pool, which the engine adds. */
  readonly params: Params;
  /** Where it allocates. */
  readonly storages: readonly string[];
}

/** What sets virtual machines and containers apart. */
export interface GuestModel<F extends GuestFields = GuestFields> extends Pick<
  ResourceKind<F>,
  "token" | "description" | "example" | "fields" | "validate" | "overlays"
> {
  readonly api: GuestType;
  /** "VM" or "container" */
  readonly noun: string;
  readonly nameKey: string;
  /** What a create or an update does once the guest exists, in order. */
  readonly steps: readonly Step<F>[];

  readonly mobility: Mobility;

  /** The config as the fields see it, where that differs from how PVE reports it. */
  view?(config: Config): Config;
  /** Every volume id that the config names, CD images included. */
  volumes(config: Config): string[];
  /** The cards in slot order, each with its MAC and static addresses. */
  cards(config: Config): Card[];
  /** What a new guest starts from: its source's config as a clone gets it, or else our starting values. */
  origin(inputs: Values<F>, source?: Config): Config;
  differences?(
    inspection: Inspection<F>,
    ledger: Readonly<Ledger>,
    oldInputs: Values<F>,
  ): Difference[] | Promise<Difference[]>;
  downtime(subject: Subject<F>, migrates: boolean): Downtime;

  /** What `/pending` does not tell, to be laid over what it does. `again` is set when a write is read back. */
  readMore?(pve: Pve, config: Config, ledger: Readonly<Ledger>, again: boolean): Promise<Config>;
  /** Undefined while the guest cannot tell. Never waits. */
  interfaces(pve: Pve, path: string, config: Config): Promise<ReportedInterface[] | undefined>;
  /** Holds a plan against what PVE would refuse. It may read, and never acts. */
  review(context: Context, review: Review<F>, goal: Goal, subject: Subject<F>): Promise<void>;
  createParams(context: Context, job: Job<F>, node: string): CreateParams | Promise<CreateParams>;
  /** Clears away what the guest had outside itself. Called even if it was gone already. */
  afterDestroy?(guest: Guest<F>): Promise<void>;
}
