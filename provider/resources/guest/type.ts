import type { Config, Finding, Path, Values } from "../../fields";
import type { Context, Difference, Inspection, Job, Ledger, ResourceKind, Review } from "../../lifecycle";
import type { Change, Edit, Plan } from "../../plan";
import type { GuestType as ApiType, Params, Pve } from "../../pve";
import type { Card, ReportedInterface } from "./addresses";
import type { GuestFields } from "./fields";

/** A guest in the hands of a create, an update or a delete. */
export interface Guest<F extends GuestFields = GuestFields> {
  readonly context: Context;
  readonly pve: Pve;
  readonly job: Job<F>;
  readonly vmid: number;
  readonly node: string;
  /** "/nodes/pve1/qemu/100" */
  readonly path: string;
  /** "VM 100", for status lines. */
  readonly label: string;
  /** As last read, with pending values in place of the current ones. */
  readonly live: Config;
  readonly isRunning: boolean;
  /** One write of its config, guarded by the digest and read back. A failure leaves nothing new pending. */
  write(set: Params, unset?: readonly string[], options?: { allocatesOn?: readonly string[] }): Promise<void>;
  /** Reads the config back after a task has changed it. */
  reread(): Promise<void>;
}

/** What an update will do beside writing options. The preview announces it, and the update keeps to it. */
export interface Course {
  readonly running: boolean;
  readonly runsAfter: boolean;
  /** `to` is undefined while the node is still to be chosen. */
  readonly migration?: { readonly to?: string };
  /** The fields that a running guest takes only by a restart. */
  readonly restartFor: readonly Path[];
  /** Why the guest must be down while the work is done. */
  readonly stopFor?: Finding;
  readonly restarts: boolean;
}

/** The call that makes a guest from nothing, or from a backup. */
export interface Birth {
  /** Without the id, the name and the pool, which the caller adds. */
  readonly params: Params;
  /** Where it allocates. */
  readonly storages: readonly string[];
}

/** What sets virtual machines and containers apart. */
export interface GuestType<F extends GuestFields = GuestFields> extends Pick<
  ResourceKind<F>,
  "token" | "description" | "example" | "fields"
> {
  readonly api: ApiType;
  /** "VM" or "container" */
  readonly noun: string;
  readonly nameKey: string;
  /** By PVE's keys: what a guest gets that is made from nothing. */
  startingValues(inputs: Values<F>): Config;
  /** Whether PVE lets only one clone of a source run at a time. */
  readonly clonesOneAtATime?: boolean;

  /** The config as the fields see it, where that differs from how PVE reports it. */
  view?(config: Config): Config;
  /** What `/pending` does not tell, to be laid over what it does. */
  readMore?(pve: Pve, path: string, config: Config, ledger: Readonly<Ledger>): Promise<Config>;
  /** The UUID and the MAC addresses in lower case, by which a guest is told from a stranger that holds its id. */
  identifiers(config: Config): string[];
  /** Every volume id that the config names, CD images included. */
  volumes(config: Config): string[];
  /** The config of a source as a clone will have it. */
  cloned(config: Config, clone: NonNullable<Values<F>["clone"]>): Config;
  /** The cards in slot order, each with its MAC and static addresses. */
  cards(config: Config): Card[];

  validate?(inspection: Inspection<F>): void;
  differences?(
    inspection: Inspection<F>,
    ledger: Readonly<Ledger>,
    oldInputs: Values<F>,
  ): Difference[] | Promise<Difference[]>;
  /** Whether the program names something that two guests cannot have at once. */
  holdsUniqueThings(inspection: Inspection<F>): boolean;
  review(context: Context, review: Review<F>, course: Course): Promise<void>;
  /** Overrules a field's declared effect. Undefined leaves it as declared. */
  restartsFor?(edit: Edit, change: Change, live: Config): boolean | undefined;
  /** A restart that no pending option calls for. */
  wantsRestart?(plan: Plan, inputs: Values<F>, oldInputs: Values<F>, ledger: Readonly<Ledger>): Path | undefined;
  stopsFor?(plan: Plan, live: Config, migrates: boolean): Finding | undefined;

  birth(context: Context, job: Job<F>, node: string): Birth | Promise<Birth>;
  /** Makes as many of the changes as it can. It is called again with what is left. */
  configure(guest: Guest<F>, changes: readonly Change[]): Promise<void>;
  /** Called once the options are written, before any start or restart. */
  configured?(guest: Guest<F>, course: Course): Promise<void>;
  /** Called after any shutdown has applied what was pending, before the guest is started again. */
  tidy?(guest: Guest<F>): Promise<void>;
  /** Lets go of what would tie the guest to its node, and gives the parameters of the migration. */
  prepareMigration(guest: Guest<F>, storageMap: string | undefined, target: string): Promise<Params>;
  /** Undefined while the guest cannot tell. Never waits. */
  interfaces(pve: Pve, path: string, config: Config): Promise<ReportedInterface[] | undefined>;
  /** The conditions of `waitFor` beyond addresses. */
  awaitReady?(guest: Guest<F>, remainingMs: () => number): Promise<void>;
  /** Clears away what the guest had outside itself. Called even if it was gone already. */
  destroyed?(context: Context, job: Job<F>): Promise<void>;
}
