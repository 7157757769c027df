/* Whether a guest leaves its node, for which one, and how its volumes get there. It only reads; `steps/migrate.ts` acts. */
import type { Context } from "../../../lifecycle";
import { onlineNodeNames } from "../../shared/nodes";
import { migrationOf } from "../goal";
import { isUnderHa } from "../ha";
import type { GuestModel } from "../model";
import type { Subject } from "../step";

import type { Move } from "./move";
import { findWay } from "./way";

/** Undefined if the guest is where it belongs. */
export async function planMove(context: Context, model: GuestModel, subject: Subject): Promise<Move | undefined> {
  const { pve, settings } = context;
  const { inputs, live } = subject;
  const wish = migrationOf(subject, settings.avoidNodes);
  if (!wish) return undefined;
  const { from, to } = wish;
  const isDrain = to === undefined && (inputs.allowedNodes?.includes(from) ?? true);
  const path = isDrain ? [] : [inputs.node === undefined && inputs.allowedNodes ? "allowedNodes" : "node"];
  const stays = (message: string): Move => ({
    from,
    path,
    released: [],
    obstacles: [{ path, message }],
    mayStay: true,
  });

  const offline = await pve.offlineNodes();
  if (offline.includes(from)) return stays(`cannot take the ${model.noun} off ${from}, which is offline.`);
  const underHa = subject.state.temporaryName === undefined && (await isUnderHa(pve, model.api, live));
  if (to !== undefined && offline.includes(to) && underHa) {
    return stays(`is ${to}, which is offline. The ${model.noun} stays on ${from} until that node is back.`);
  }
  if (to === undefined && underHa && inputs.allowedNodes?.every((node) => offline.includes(node))) {
    return stays(`names only nodes that are offline. The ${model.noun} stays on ${from} until one is back.`);
  }
  // The check of the program's references explains a node that is missing or offline.
  const online = await onlineNodeNames(pve);
  const wanted = to === undefined ? inputs.allowedNodes : [to];
  if (!isDrain && !wanted?.some((node) => online.includes(node)))
    return { from, path, released: [], obstacles: [], mayStay: false };

  const found = await findWay(context, model, subject, wish, underHa);
  const obstacles = found.obstacles.map(({ path: own, message }) => ({ path: own ?? path, message }));
  return { ...found, from, path, obstacles, mayStay: isDrain };
}
