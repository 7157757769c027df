import { type Config, type Path, isOption, pveSizeInBytes, statedIn } from "../../fields";
import type { Ledger } from "../../lifecycle";
import type { Pve } from "../../pve";
import { volumeIn } from "../shared/attachments";
import { ownerOf, storageOf } from "../shared/volumes";
import { findVolume } from "../storage/content";
import { unusedSlots, withSize } from "./drives";
import { type GuestInputs, NODE } from "./fields";
import type { GuestModel } from "./model";
import { currentOf } from "./pending";
import { type DoomedVolume, saveState, stateIn } from "./state";

/*
 * A volume's name does not stay with its data. A migration numbers a guest's volumes anew, and PVE gives a freed name to
 * the next disk. So each read brings the names that state remembers up to date, or lets go of them.
 */

type Model = Pick<GuestModel, "fields">;

/** The slots that a program fills with a volume of the guest's own. */
function ownDeclarations(
  { fields }: Model,
  inputs: GuestInputs,
  id: string,
): { key: string; path: Path; volume: string }[] {
  return statedIn(fields, inputs).flatMap(({ spot, value }) =>
    isOption(spot) && spot.path.at(-1) === "volume" && ownerOf(String(value)) === id
      ? [{ key: spot.key, path: spot.path, volume: String(value) }]
      : [],
  );
}

/** The declared volumes that were put into their slots, whatever they are called by now. A disk is its slot. */
export function attachedAsDeclared(model: Model, inputs: GuestInputs, ledger: Readonly<Ledger>): Path[] {
  const { attached } = stateIn(ledger);
  if (Object.keys(attached).length === 0) return [];
  return ownDeclarations(model, inputs, ledger.id).flatMap(({ key, path, volume }) =>
    attached[key] === volume ? [path] : [],
  );
}

function attachedNow(model: Model, ledger: Readonly<Ledger>, config: Config, programs: readonly GuestInputs[]): Config {
  const { id, live: earlier } = ledger;
  const [before, after] = [earlier, config].map((each) => (key: string) => volumeIn(each[key] ?? ""));
  const seen = programs
    .flatMap((inputs) => ownDeclarations(model, inputs, id))
    .filter(({ key, volume }) => before?.(key) === volume || after?.(key) === volume);
  const known = { ...stateIn(ledger).attached, ...Object.fromEntries(seen.map(({ key, volume }) => [key, volume])) };
  const holds = ([key, volume]: [string, string]): boolean => {
    // Without a migration, a volume that has left its slot for the unused ones was detached, and must go back.
    const wasDetached =
      earlier[NODE] === config[NODE] && before?.(key) === volume && Object.values(unusedSlots(config)).includes(volume);
    return ownerOf(after?.(key) ?? "") === id && !wasDetached;
  };
  return Object.fromEntries(Object.entries(known).filter(holds));
}

/** What a volume of the earlier read is called now. Undefined if a migration has left that open. */
function renaming(earlier: Config, config: Config): (volume: string) => string | undefined {
  if (earlier[NODE] === config[NODE]) return (volume) => volume;
  const [before, after] = [currentOf(earlier), currentOf(config)];
  return (volume) => {
    const key = Object.keys(before).find((slot) => volumeIn(before[slot] ?? "") === volume);
    return key === undefined ? undefined : volumeIn(after[key] ?? "");
  };
}

/** Whether the guest still has the very disk that the program gave up. `verifies` asks the storage about an unused one. */
async function isStillThere(
  pve: Pve,
  config: Config,
  { volume, size }: DoomedVolume,
  verifies: boolean,
): Promise<boolean> {
  const drive = Object.values(currentOf(config)).find((raw) => volumeIn(raw) === volume);
  if (drive === undefined) return false;
  if (size === undefined || !verifies) return true;
  const address = { node: config[NODE] ?? "", storage: storageOf(volume) ?? "", volid: volume };
  const stated = withSize(volume, drive).size;
  const found = stated ? { size: stated } : await findVolume(pve, address, { vmid: Number(ownerOf(volume)) });
  // An erasure that lost quorum has left only the entry. PVE drops that for a file, and refuses to for a block device.
  if (!found) return /\.\w+$/.test(volume);
  return pveSizeInBytes(String(found.size ?? 0)) === pveSizeInBytes(size);
}

export async function followVolumes(
  pve: Pve,
  model: Model,
  ledger: Ledger,
  config: Config,
  { programs, isFirstLook }: { programs: readonly GuestInputs[]; isFirstLook: boolean },
): Promise<void> {
  const { toErase, replaced, detached } = stateIn(ledger);
  const nameOf = renaming(ledger.live, config);
  const follow = async (volumes: readonly DoomedVolume[]): Promise<DoomedVolume[]> => {
    const doomed: DoomedVolume[] = [];
    for (const earlier of volumes) {
      const volume = nameOf(earlier.volume);
      if (volume && (await isStillThere(pve, config, { ...earlier, volume }, isFirstLook)))
        doomed.push({ ...earlier, volume });
    }
    return doomed;
  };
  const renamed = Object.entries(detached).map(([key, drive]): [string, string] => {
    const volume = volumeIn(drive) ?? "";
    return [key, drive.replace(volume, nameOf(volume) ?? volume)];
  });
  saveState(ledger, {
    toErase: await follow(toErase),
    replaced: await follow(replaced),
    detached: Object.fromEntries(renamed),
    attached: attachedNow(model, ledger, config, programs),
  });
}
