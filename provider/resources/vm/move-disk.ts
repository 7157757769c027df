import { eraseAfterMove, type Disk, type Guest } from "../guest";
import { formatOf, storagesOf } from "../shared/volumes";
import { fileOf } from "./drive-format";

/** Copies a disk to a storage or into a format. PVE deletes the source only once the copy is complete and attached. */
export async function moveDisk(
  guest: Guest,
  { slot, volume }: Pick<Disk, "slot" | "volume">,
  { storage, format }: { storage: string; format?: string },
): Promise<void> {
  const { pve, node, path } = guest;
  const params = { disk: slot, storage, format, delete: true };
  const result = await pve.throttled({ node, storages: [...storagesOf([volume]), storage] }, () =>
    pve.task("POST", `${path}/move_disk`, params, { label: `moving ${slot} to ${storage}`, stopOnAbort: true }),
  );
  await eraseAfterMove(pve, node, result, volume);
  await guest.reread();
  const made = fileOf(guest.live[slot] ?? "");
  // Else the next round would copy it again.
  if (format && made && formatOf(made) !== format) {
    throw new Error(
      `${storage} holds no ${format}, so PVE made ${slot} ${formatOf(made)}. Declare that format, or none.`,
    );
  }
}
