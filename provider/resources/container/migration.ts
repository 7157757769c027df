import { type Config, flag, pveSizeInBytes } from "../../fields";
import type { Review } from "../../lifecycle";
import { ApiError } from "../../pve";
import { type Disk, type Guest, isMigrating, type Mobility, type Step, type Tie, VMID } from "../guest";
import { ownerOf } from "../shared/volumes";
import type { ContainerFields } from "./fields";
import { mountsIn, parseMount, pathOfMount } from "./mount-format";

const disks = (config: Config): Disk[] =>
  mountsIn(config).flatMap(([slot, { volume = "", storage, size = "0" }]) =>
    storage === undefined ? [] : [{ slot, path: pathOfMount(slot), volume, storage, bytes: pveSizeInBytes(size) }],
  );

/** PVE would find these only after the container has been shut down. */
function ties(config: Config, node: string, isLocal: (volume: string) => boolean): Map<string, Tie> {
  const found = mountsIn(config).flatMap(([key, { hostPath, shared = "0", volume }]): [string, Tie][] => {
    const tie = (cause: string, remedy: string): [string, Tie][] => [
      [key, { path: pathOfMount(key), message: `${cause}, so PVE will not migrate the container. ${remedy}` }],
    ];
    if (hostPath && !flag.decode(shared))
      return tie(`mounts ${hostPath} of its node`, "Remove it, or mark it shared if every node has it.");
    if (!volume || !isLocal(volume) || ownerOf(volume) === config[VMID]) return [];
    return tie(
      `mounts ${volume}, which is local to ${node} and not its own`,
      "Remove it, or keep that data on shared storage.",
    );
  });
  return new Map(found);
}

export async function moveVolume(
  guest: Guest,
  { slot, volume }: Pick<Disk, "slot" | "volume">,
  { storage }: { storage: string },
): Promise<void> {
  const { pve, path, label, node } = guest;
  const move = (erase: boolean) =>
    pve.task(
      "POST",
      `${path}/move_volume`,
      { volume: slot, storage, delete: erase, digest: guest.live.digest },
      { label: `moving ${slot} of ${label} to ${storage}`, stopOnAbort: true },
    );
  await pve.throttled({ node, storages: [storage] }, () =>
    move(true).catch((error: unknown) => {
      if (!(error instanceof ApiError && error.message.includes("volume with snapshots"))) throw error;
      pve.warn(`${volume} stays in unusedDisks after the move, because snapshots need it.`);
      return move(false);
    }),
  );
  await guest.reread();
}

export const mobility: Mobility = {
  disks,
  ties,
  formatOn: ({ type }) => (type === "zfspool" ? "subvol" : "raw"),
  moveDisk: moveVolume,
  migrationParams: (_, storageMap) => ({ "target-storage": storageMap }),
};

/** Unmounts what ties the container to its node, where the plan changes it anyway. What takes its place is mounted there. */
export const releaseMounts: Step = (now) => {
  const { live, facts } = now;
  const keys = facts.move?.released.filter((key) => live[key] !== undefined) ?? [];
  if (!isMigrating(now) || keys.length === 0) return [];
  return [
    {
      run(guest) {
        guest.remember({
          released: [...guest.state.released, ...keys.flatMap((key) => parseMount(live[key]).volume ?? [])],
        });
        return guest.write({}, keys);
      },
      async undo(guest) {
        if (guest.node === facts.move?.from) await guest.write(Object.fromEntries(keys.map((key) => [key, live[key]])));
      },
    },
  ];
};

/** A migration may rename a volume, and `migration.storage` moves it. */
export function markMovedUnknown({ before, inputs, isStated, markUnknown }: Review<ContainerFields>): void {
  for (const { path } of disks(before)) {
    markUnknown([...path, "volume"]);
    if (inputs.migration?.storage && !isStated([...path, "storage"])) markUnknown([...path, "storage"]);
  }
}
