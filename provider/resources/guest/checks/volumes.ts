import type { Context, Review } from "../../../lifecycle";
import { localVolumes } from "../../shared/storages";
import { ownerOf } from "../../shared/volumes";
import { unusedSlots } from "../drives";
import { type GuestFields, VMID } from "../fields";
import type { GuestModel } from "../model";
import type { Goal } from "../step";
import { HAND_OVER, describeUses, ownVolumes, takenAlong, usesByGuests, usesInProgram } from "../volume-users";

/** A migration numbers a guest's local volumes anew, so a name that the program gives would then be another disk's. */
export async function checkVolumesToAttach(
  { pve }: Context,
  { plan, before, refuse }: Review<GuestFields>,
  { migration }: Goal,
): Promise<void> {
  if (!migration) return;
  for (const { spot, to: volume } of plan.changes.flatMap(({ edits }) => edits)) {
    if (spot.path.at(-1) !== "volume" || volume === undefined || ownerOf(volume) !== before[VMID]) continue;
    if ((await localVolumes(pve, migration.from, [volume])).length === 0) continue;
    refuse(
      spot.path,
      `names ${volume}, which the migration may rename. Attach it in one update, and migrate in the next.`,
    );
  }
}

/** A migration takes along every local volume that the guest owns, also from under a guest that has borrowed it. */
export async function checkLentVolumes(
  context: Context,
  model: GuestModel,
  { before, refuse }: Review<GuestFields>,
  { migration }: Goal,
): Promise<void> {
  const owned = migration ? ownVolumes(model, before).map(({ volume }) => volume) : [];
  if (!migration || owned.length === 0) return;
  const leaving = await localVolumes(context.pve, migration.from, owned);
  for (const volume of leaving) takenAlong(context).add(volume);
  // A disk that was handed on is an unused one, so only those are worth reading the other guests for.
  const unused = leaving.filter((volume) => Object.values(unusedSlots(before)).includes(volume));
  const byGuests = unused.length > 0 ? await usesByGuests(context, before, unused) : [];
  const uses = [...usesInProgram(context, leaving, context.urn), ...byGuests];
  if (uses.length > 0)
    refuse([], `The migration would take ${describeUses(uses)}, away from ${migration.from}. ${HAND_OVER}`);
}
