import { isOption } from "../../fields";
import type { Plan } from "../../plan";
import { NODE } from "./fields";
import { ownerOf, storagesOf } from "../shared/volumes";
import { chooseNode, memoryOf } from "./placement";
import { HA_PATIENCE_MS, isHaRequest } from "./power";
import { loseTrack } from "./read";
import type { GuestSession } from "./session";
import { statedAs } from "./stated";

/** A migration under HA copies disks, and reports nothing while it does. */
const HA_MIGRATION_MS = HA_PATIENCE_MS + 6 * 3_600_000;

/** The declared moves of disks, as from and to. Made by the migration, they save a second copy. */
export function storageMoves({ changes }: Plan): Map<string, string> {
  const moves = changes.flatMap(({ edits }) => edits).filter(({ spot }) => isOption(spot) && spot.part === "storage");
  return new Map(moves.flatMap(({ from, to }) => (from && to ? [[from, to] as const] : [])));
}

/** PVE's `from:to,…,default`. A disk that declares its present storage stays on one of that name. */
function storageMap({ job, type, live, vmid }: GuestSession, fallback: string | undefined): string | undefined {
  const declared = statedAs(
    type,
    { ...job.inputs, clone: undefined, restore: undefined, migration: undefined },
    "storage",
  );
  const own = storagesOf(type.volumes(live).filter((volume) => ownerOf(volume) === String(vmid)));
  const pinned = fallback ? own.filter((name) => declared.includes(name)) : [];
  const pairs = new Map([...pinned.map((name) => [name, name] as const), ...storageMoves(job.plan())]);
  return [...[...pairs].map(([from, to]) => `${from}:${to}`), ...(fallback ? [fallback] : [])].join(",") || undefined;
}

export async function migrate(guest: GuestSession, declaredTarget: string | undefined): Promise<void> {
  const { pve, job, type } = guest;
  const fallback = job.inputs.migration?.storage ?? job.ledger.memo.storage;
  const storages = fallback ? [fallback] : storagesOf(type.volumes(job.plan().target));
  const target =
    declaredTarget ?? (await chooseNode(pve, job.inputs, { storages, volumes: [], memoryBytes: memoryOf(guest.live) }));

  await guest.attempt(async () => {
    if (guest.live[NODE] === target) return;
    const params = { target, ...(await type.prepareMigration(guest, storageMap(guest, fallback), target)) };
    const label = `migrating ${guest.label} to ${target}`;
    await pve.throttled({ node: guest.node, storages }, async () => {
      const { upid } = await pve.task("POST", `${guest.path}/migrate`, params, { label, stopOnAbort: true });
      if (!isHaRequest(upid)) return;
      const arrived = async (): Promise<true | undefined> => {
        const entry = await pve.locate(guest.vmid, { fresh: true });
        return (entry?.node === target && entry.lock === undefined) || undefined;
      };
      await pve.poll(arrived, {
        what: `the HA manager to finish ${label}`,
        timeoutMs: HA_MIGRATION_MS,
        hint: () => 'See "ha-manager status" on a node.',
      });
    });
    loseTrack(job.ledger);
    await guest.reread();
  });
}
