import type { Context, Review } from "../../../lifecycle";
import { localVolumes } from "../../shared/storages";
import { ownerOf } from "../../shared/volumes";
import { type GuestFields, VMID } from "../fields";
import type { Goal } from "../step";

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
