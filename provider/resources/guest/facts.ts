import type { Config } from "../../fields";
import type { Pve } from "../../pve";
import { doomedVolumes } from "./drives";
import { snapshotConfigs } from "./listing";
import type { GuestModel } from "./model";
import type { Subject } from "./step";

/** What the steps need to know beyond the guest's config. Each is read only when a change depends on it. */
export interface Facts {
  readonly snapshots?: readonly { name: string; config: Config }[];
}

export async function readFacts(pve: Pve, { api }: GuestModel, subject: Subject): Promise<Facts> {
  const { live } = subject;
  // A guest with a snapshot has a parent.
  const erases = live.parent !== undefined && doomedVolumes(subject).length > 0;
  return { snapshots: erases ? await snapshotConfigs(pve, api, live) : undefined };
}
