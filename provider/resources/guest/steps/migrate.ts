import { isOption } from "../../../fields";
import type { Plan } from "../../../plan";
import type { Params } from "../../../pve";
import { ownerOf, storagesOf } from "../../shared/volumes";
import { chooseNode } from "../create/placement";
import { NODE, VMID, memoryOf } from "../fields";
import type { Guest } from "../guest";
import { HA_PATIENCE_MS, isHaRequest } from "../power";
import { statedAs } from "../stated";
import type { Action, Situation, Step } from "../step";

/** A migration under HA copies disks, and reports nothing while it does. */
const HA_MIGRATION_MS = HA_PATIENCE_MS + 6 * 3_600_000;

/** The parameters of a migration, in which the types of guest differ. */
type MigrationParams = (guest: Guest, storageMap: string | undefined) => Params;

/** Whether the guest has still to leave its node. */
export const isMigrating = ({ goal: { migration }, live }: Pick<Situation, "goal" | "live">): boolean =>
  migration !== undefined && (migration.to ? live[NODE] !== migration.to : live[NODE] === migration.from);

export const migrate =
  (paramsOf: MigrationParams): Step =>
  (now) => {
    const { model, goal, inputs } = now;
    if (!goal.migration || !isMigrating(now)) return mayMigrate(now);
    const { from, to } = goal.migration;
    const how = goal.ranBefore && goal.runsAfter && !goal.stopFor ? " while it runs" : "";
    return [
      {
        harm: "migration",
        notice: {
          path: [inputs.node ? "node" : "allowedNodes"],
          message: `migrates the ${model.noun} from ${from} to ${to ?? "an allowed node"}${how}.`,
        },
        unknownOutputs: inputs.node === undefined ? ["node"] : [],
        run: (guest) => move(guest, now, paramsOf),
      },
    ];
  };

function mayMigrate({ model, live, inputs, isUnknown }: Situation): Action[] {
  const open = isUnknown("node") ? "node" : isUnknown("allowedNodes") && !inputs.node ? "allowedNodes" : undefined;
  if (!open) return [];
  const condition = open === "node" ? `not to be ${live[NODE]}` : `to lack ${live[NODE]}`;
  const message = `is not known yet, and may move the ${model.noun}. If it turns out ${condition}, the ${model.noun} migrates.`;
  return [{ notice: { path: [open], message }, unknownOutputs: ["node"] }];
}

/** The declared moves of disks, as from and to. Made by the migration, they save a second copy. */
function storageMoves({ changes }: Plan): Map<string, string> {
  const moves = changes.flatMap(({ edits }) => edits).filter(({ spot }) => isOption(spot) && spot.part === "storage");
  return new Map(moves.flatMap(({ from, to }) => (from && to ? [[from, to] as const] : [])));
}

/** PVE's `from:to,…,default`. A disk that declares its present storage stays on one of that name. */
function storageMap({ model, inputs, live, plan }: Situation, fallback: string | undefined): string | undefined {
  const declared = statedAs(
    model,
    { ...inputs, clone: undefined, restore: undefined, migration: undefined },
    "storage",
  );
  const own = storagesOf(model.volumes(live).filter((volume) => ownerOf(volume) === live[VMID]));
  const pinned = fallback ? own.filter((name) => declared.includes(name)) : [];
  const pairs = new Map([...pinned.map((name) => [name, name] as const), ...storageMoves(plan)]);
  return [...[...pairs].map(([from, to]) => `${from}:${to}`), ...(fallback ? [fallback] : [])].join(",") || undefined;
}

async function move(guest: Guest, now: Situation, paramsOf: MigrationParams): Promise<void> {
  const { pve } = guest;
  const { model, goal, inputs, state, plan, live } = now;
  const fallback = inputs.migration?.storage ?? state.storage;
  const storages = fallback ? [fallback] : storagesOf(model.volumes(plan.target));
  const target =
    goal.migration?.to ?? (await chooseNode(pve, inputs, { storages, volumes: [], memoryBytes: memoryOf(live) }));

  const params = { target, ...paramsOf(guest, storageMap(now, fallback)) };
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
  guest.remember({ node: undefined, storage: undefined });
  await guest.reread("ours");
}
