import type { Config } from "../../../fields";
import { type Pve, url } from "../../../pve";
import { ownerOf, storageOf } from "../../shared/volumes";
import { isTemplate, NODE, VMID } from "../fields";
import { cargoOf, type Traveller } from "./cargo";
import type { Tie } from "./mobility";

/** What keeps a guest from leaving its node for any other, beside its ties. */
export async function volumeObstacles(pve: Pve, traveller: Traveller, isReplicated: boolean): Promise<Tie[]> {
  const { model, config, snapshots, storages, isLive } = traveller;
  const isLocal = (volume: string): boolean => !storages.get(storageOf(volume) ?? "")?.shared;
  const holds = (cause: string): Tie => ({ message: `cannot take the ${model.noun} off ${config[NODE]}: ${cause}` });
  const local = cargoOf(traveller).filter(({ volume }) => isLocal(volume));

  const linked = local
    .filter(({ isLinked, wanted, volume }) => isLinked && (wanted ?? storageOf(volume)) === storageOf(volume))
    .map(({ slot, volume }) =>
      holds(
        `its ${slot ?? volume} is a linked clone on local storage. Declare another storage for it, which makes it a full copy.`,
      ),
    );
  const snapped = [...new Set(isLive && !isReplicated ? local.flatMap((cargo) => cargo.snapshots) : [])];
  const live =
    snapped.length > 0
      ? [
          holds(
            `PVE migrates no running VM whose local disks have snapshots. Declare started: false for the move, or delete them first: ${snapped.join(", ")}.`,
          ),
        ]
      : [];
  const foreign = snapshots.flatMap(({ name, config: section }) =>
    model
      .volumes(section)
      .filter((volume) => storageOf(volume) && isLocal(volume) && ownerOf(volume) !== config[VMID])
      .map((volume) =>
        holds(`its snapshot "${name}" holds ${volume}, which only that node has. Delete the snapshot first.`),
      ),
  );
  const clones = isTemplate(config)
    ? await linkedClonesOf(
        pve,
        config,
        local.map(({ volume }) => volume),
      )
    : [];
  const based = clones.length > 0 ? [holds(`the linked clones ${clones.join(", ")} share its local disks.`)] : [];
  return [...linked, ...live, ...foreign, ...based];
}

async function linkedClonesOf(pve: Pve, config: Config, volumes: readonly string[]): Promise<string[]> {
  const lists = volumes.map(async (volume) => {
    const path = url`/nodes/${config[NODE] ?? ""}/storage/${storageOf(volume) ?? ""}/content`;
    const rows = await pve.getShared<{ volid: string }[]>(path);
    return rows.flatMap(({ volid }) => (volid.startsWith(`${volume}/`) && ownerOf(volid)) || []);
  });
  return [...new Set((await Promise.all(lists)).flat())];
}
