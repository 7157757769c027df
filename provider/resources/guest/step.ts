import type { Config, Finding, Path, Spot, Values } from "../../fields";
import type { Inspection, PathLike } from "../../lifecycle";
import type { Change, Plan } from "../../plan";
import type { Facts } from "./facts";
import type { GuestFields } from "./fields";
import type { Guest } from "./guest";
import type { GuestModel } from "./model";
import type { GuestState } from "./state";

/** A guest and its program at one moment. */
export interface Subject<F extends GuestFields = GuestFields> extends Pick<Inspection<F>, "isUnknown"> {
  readonly model: Pick<GuestModel, "noun" | "nameKey" | "fields" | "volumes" | "mobility">;
  readonly inputs: Values<F>;
  readonly oldInputs: Values<F>;
  /** As last read, with pending values in place of the current ones. */
  readonly live: Config;
  /** What is left to write. */
  readonly plan: Plan;
  readonly state: GuestState;
  readonly baseline: Config;
  /** The devices that we added, by key. */
  readonly added: Config;
  /** In a preview, the fields whose value is not known yet. */
  readonly unknown: readonly Spot[];
}

/** What a running guest must go down for. */
export interface Downtime {
  /** The fields that PVE leaves pending until a restart. */
  readonly pendingFor: readonly Path[];
  /** A field that calls for a restart though nothing is pending. */
  readonly restartFor?: Path;
  /** Why the guest must be down while the work is done. */
  readonly stopFor?: Finding;
}

/** Where a create or an update is to end. It is settled once, before the first step. */
export interface Goal extends Downtime {
  readonly ranBefore: boolean;
  readonly runsAfter: boolean;
  /** `to` is undefined if no node will do. */
  readonly migration?: { readonly from: string; readonly to?: string };
  readonly restarts: boolean;
  /** The changed source for which a running VM goes down to be rebuilt. */
  readonly rebuildFor?: Path;
}

export interface Situation<F extends GuestFields = GuestFields> extends Subject<F> {
  readonly goal: Goal;
  readonly facts: Facts;
}

/** One thing to do or to say. The preview shows it, and the update runs it. */
export interface Action<F extends GuestFields = GuestFields> {
  readonly notice?: Finding;
  /** Stops the preview, and so the update before its first write. */
  readonly refusal?: Finding;
  /**
   * Names the downtime or the loss that it causes, by more than a name that PVE reuses. An update runs it only if the
   * preview had an action with the same harm.
   */
  readonly harm?: string;
  /** The outputs that the preview cannot know because of it. */
  readonly unknownOutputs?: readonly PathLike[];
  /** The changes that it writes. One write can call for another, so its step is asked again until it has no new ones. */
  readonly writes?: readonly Change[];
  run?(guest: Guest<F>): unknown;
  /** Called if this action or a later one fails, to put back what was only taken away for the work. A text that it gives joins the error. */
  undo?(guest: Guest<F>): unknown;
}

/**
 * Says what is left to do of one job. The preview asks every step about the guest as state has it. The update asks each
 * in its turn, and again after a lost reply, so a step has no actions for what is done already.
 */
export type Step<F extends GuestFields = GuestFields> = (now: Situation<F>) => Action<F>[];
