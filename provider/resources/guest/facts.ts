import type { Config } from "../../fields";
import type { Context } from "../../lifecycle";
import { doomedVolumes } from "./drives";
import { goalOf } from "./goal";
import { snapshotConfigs } from "./listing";
import type { GuestModel } from "./model";
import { planMove } from "./moves";
import type { Move } from "./moves/move";
import type { Situation, Subject } from "./step";
import { type Use, giveUp } from "./volume-users";

/** What the steps need to know beyond the guest's config. Each is read only when a change depends on it. */
export interface Facts {
  readonly snapshots?: readonly { name: string; config: Config }[];
  readonly move?: Move;
  /** Who else uses the volumes that are to be erased. */
  readonly uses?: readonly Use[];
}

async function erasureFacts(context: Context, { api }: GuestModel, subject: Subject): Promise<Facts> {
  const { live } = subject;
  const doomed = doomedVolumes(subject).map(({ volume }) => volume);
  if (doomed.length === 0) return {};
  const uses = await giveUp(context, live, doomed, 'as its onDiskRemoval is "destroy"');
  return {
    // State does not know of a snapshot that was taken since the guest was last read.
    snapshots: await snapshotConfigs(context.pve, api, live),
    uses,
  };
}

/** Reads the facts, and settles the goal by them: a guest that may stay and cannot go does not migrate. */
export async function situationOf(context: Context, model: GuestModel, subject: Subject): Promise<Situation> {
  const move = await planMove(context, model, subject);
  const facts = { ...(await erasureFacts(context, model, subject)), move };
  const moves = move && !(move.mayStay && move.obstacles.length > 0);
  const goal = moves ? goalOf(model, subject, { from: move.from, to: move.to }, move.stopFor) : goalOf(model, subject);
  return { ...subject, goal, facts };
}
