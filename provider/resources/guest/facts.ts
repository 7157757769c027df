import type { Config } from "../../fields";
import type { Context } from "../../lifecycle";
import { doomedVolumes } from "./drives";
import { snapshotConfigs } from "./listing";
import type { GuestModel } from "./model";
import type { Subject } from "./step";
import { type Use, givenUp, usesByGuests, usesInProgram } from "./volume-users";

/** What the steps need to know beyond the guest's config. Each is read only when a change depends on it. */
export interface Facts {
  readonly snapshots?: readonly { name: string; config: Config }[];
  /** Who else uses the volumes that are to be erased. */
  readonly uses?: readonly Use[];
}

export async function readFacts(context: Context, { api }: GuestModel, subject: Subject): Promise<Facts> {
  const { live } = subject;
  const doomed = doomedVolumes(subject).map(({ volume }) => volume);
  if (doomed.length === 0) return {};
  for (const volume of doomed) givenUp(context).add(volume);
  return {
    // A guest with a snapshot has a parent.
    snapshots: live.parent === undefined ? [] : await snapshotConfigs(context.pve, api, live),
    uses: [...(await usesByGuests(context, live, doomed)), ...usesInProgram(context, doomed, context.urn)],
  };
}
