import type { Context } from "../../../lifecycle";
import { listNodes } from "../../shared/nodes";
import { NODE, VMID } from "../fields";
import { migrationOf } from "../goal";
import type { GuestModel } from "../model";
import type { Subject } from "../step";

import { describeFinding, type Difference } from "../../../lifecycle";
import { planMove } from ".";
import { stayNotices } from "./move";

const AVOIDED = Symbol("whether avoidNodes has been checked");

/**
 * The difference of a guest that is on a node where it should not be. One that cannot go gets a warning instead, in
 * every preview, so that it holds up nothing. This is the one diff that reads from PVE, and only for such a guest.
 */
export async function misplacement(
  context: Context,
  model: GuestModel,
  subject: Subject,
  refreshing: boolean,
): Promise<Difference[]> {
  const { pve, settings } = context;
  const { inputs, live, plan, state } = subject;
  const node = live[NODE] ?? "";
  if (refreshing)
    return !inputs.node && inputs.allowedNodes?.includes(node) === false ? [{ path: "allowedNodes" }] : [];
  await warnOfUnknownAvoided(context);
  if (inputs.node === node && settings.avoidNodes?.includes(node)) {
    pve.warn(`Stays on ${node} though avoidNodes lists it, because it declares that node. Declare another, or none.`);
  }
  const wish = migrationOf(subject, settings.avoidNodes);
  if (!wish || wish.to !== undefined) return [];
  const difference = [{ path: inputs.allowedNodes?.includes(node) === false ? "allowedNodes" : "node" }];
  // An update that comes anyway says what becomes of the move.
  if (plan.changes.length > 0 || state.owed.length > 0) return difference;
  if ((await pve.locate(Number(live[VMID])))?.node !== node) return difference;
  const move = await planMove(context, model, subject);
  if (!move?.mayStay || move.obstacles.length === 0) return difference;
  for (const notice of stayNotices(move)) pve.warn(describeFinding(notice));
  return [];
}

/** Once in a run, so that a misspelt name does not leave a node full. */
async function warnOfUnknownAvoided({ pve, settings: { avoidNodes = [] } }: Context): Promise<void> {
  const run = pve.perCluster(AVOIDED, () => ({ checked: false }));
  if (run.checked || avoidNodes.length === 0) return;
  run.checked = true;
  const names = (await listNodes(pve)).map(({ node }) => node);
  for (const name of avoidNodes.filter((node) => !names.includes(node))) {
    pve.warn(
      `The provider's avoidNodes names "${name}", which is no node of the cluster. The nodes are ${names.join(", ")}.`,
    );
  }
}
