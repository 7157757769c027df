import { formatOf, storageOf, storagesOf } from "../../shared/volumes";
import { NODE } from "../fields";
import type { Guest } from "../guest";
import { awaitHaAtRest, followHa, isHaRequest } from "../ha";
import { declaredStorage } from "../moves/cargo";
import { type Move, stayNotices } from "../moves/move";
import type { Leg } from "../moves/route";
import type { Action, Situation, Step } from "../step";

/** Whether the guest has still to leave its node. */
export const isMigrating = ({ goal: { migration }, live }: Pick<Situation, "goal" | "live">): boolean =>
  migration !== undefined && (migration.to ? live[NODE] !== migration.to : live[NODE] === migration.from);

/** Takes the guest to its node, by the route that the facts hold. */
export const migrate: Step = (now) => {
  const {
    model,
    goal,
    inputs,
    facts: { move },
  } = now;
  if (!move) return mayMigrate(now);
  const { from, to, path, obstacles, passage } = move;
  if (!goal.migration)
    return stayNotices(move).map((notice) => ({ notice, unknownOutputs: inputs.node ? ["node"] : [] }));
  if (obstacles.length > 0) return obstacles.map((refusal) => ({ refusal }));
  if (!isMigrating(now)) return [];

  const how = goal.ranBefore && goal.runsAfter && !goal.stopFor ? " while it runs" : "";
  // The node is chosen again in the update, by the load that the nodes have then.
  const chosen = inputs.node ?? `an allowed node${to ? ` (${to}, as things stand)` : ""}`;
  const message = `${path.length > 0 ? "" : "avoidNodes "}migrates the ${model.noun} from ${from} to ${chosen}${how}.`;
  return [
    ...(passage?.legs ?? []).filter(({ copies }) => copies > 1).map((leg) => detour(leg, move)),
    {
      harm: "migration",
      notice: { path, message },
      unknownOutputs: inputs.node === undefined ? ["node"] : [],
      run: (guest) => travel(guest, move),
    },
  ];
};

function detour({ cargo: { path = [], volume }, first, arrives, ends }: Leg, { from, to }: Move): Action {
  const converts = first && first.format !== formatOf(volume);
  const stop = first ? `${first.storage}${converts ? ` as ${first.format}` : ""} on ${from}` : `${arrives} on ${to}`;
  return {
    notice: { path, message: `goes to ${ends} by way of ${stop}, as PVE cannot take it there in one step.` },
    unknownOutputs: converts && path[0] !== "rootfs" && path[0] !== "mountPoints" ? [[...path, "format"]] : [],
  };
}

function mayMigrate({ model, goal, live, inputs, isUnknown }: Situation): Action[] {
  const open = isUnknown("node") ? "node" : isUnknown("allowedNodes") && !inputs.node ? "allowedNodes" : undefined;
  if (!open) return [];
  const condition = open === "node" ? `not to be ${live[NODE]}` : `to lack ${live[NODE]}`;
  const stop = goal.ranBefore ? " If it cannot move while it runs, it is shut down for that." : "";
  const message = `is not known yet, and may move the ${model.noun}. If it turns out ${condition}, the ${model.noun} migrates.${stop}`;
  return [{ notice: { path: [open], message }, unknownOutputs: ["node"] }];
}

async function travel(guest: Guest, { to: target, passage }: Move): Promise<void> {
  const {
    pve,
    model: { mobility },
    inputs,
  } = guest;
  if (target === undefined || !passage)
    throw new Error(`The node or a storage that ${guest.label} is to move to is missing.`);
  const { legs, map } = passage;
  await awaitHaAtRest(guest, "migrate");
  // HA moves the guests that a rule keeps together all at once.
  if (guest.node === target) return;

  const strays = legs.filter(
    ({ cargo, first, arrives, ends }) =>
      cargo.path && (first || arrives !== ends) && !declaredStorage(inputs, { path: cargo.path }),
  );
  guest.remember({
    homes: { ...guest.state.homes, ...Object.fromEntries(strays.map(({ cargo, ends }) => [cargo.slot ?? "", ends])) },
  });
  for (const { cargo, first } of legs) {
    const disk = mobility.disks(guest.live).find(({ slot }) => slot === cargo.slot);
    if (!first || !disk || (storageOf(disk.volume) === first.storage && disk.volume !== cargo.volume)) continue;
    await mobility.moveDisk(guest, disk, first);
  }

  const pairs = [...map].filter(([from, to]) => from !== to).map((pair) => pair.join(":"));
  const params = { target, ...mobility.migrationParams(guest.isRunning, pairs.join(",") || undefined) };
  const label = `migrating ${guest.label} to ${target}`;
  const storages = [...new Set([...storagesOf(guest.model.volumes(guest.live)), ...map.values()])];
  await pve.throttled({ node: guest.node, storages }, async () => {
    const { upid } = await pve.task("POST", `${guest.path}/migrate`, params, { label, stopOnAbort: true });
    if (isHaRequest(upid)) await followHa(guest, upid, { node: target }, label);
  });
  guest.remember({ node: undefined, storage: undefined });
  await guest.reread("ours");
}
