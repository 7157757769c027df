import type { Finding } from "../../../fields";
import type { Context } from "../../../lifecycle";
import { askNodes, onlineNodeNames } from "../../shared/nodes";
import { isRunning } from "../fields";
import type { GuestModel } from "../model";
import { currentOf } from "../pending";
import type { Goal, Subject } from "../step";
import { missingBridge } from "./survey";

/** Why a running guest must go down for a move, where it takes a look at the cluster to tell. */
export async function downtimeOfMove(
  context: Context,
  { mobility, noun }: GuestModel,
  { live, plan, inputs }: Subject,
  { from, to }: NonNullable<Goal["migration"]>,
): Promise<Finding | undefined> {
  const { pve } = context;
  if (!isRunning(live)) return undefined;
  const config = currentOf(live);
  const field = await mobility.barsLiveMove?.(pve, config);
  if (field) return { path: [], message: `This PVE migrates no running ${noun} with ${field}` };

  // A running guest arrives with its present cards, so it needs their bridges there though the plan changes them.
  if (!Object.keys(config).some((key) => /^net\d+$/.test(key) && config[key] !== plan.target[key])) return undefined;
  const targets = (await onlineNodeNames(pve)).filter(
    (node) => node !== from && ((to ? [to] : inputs.allowedNodes)?.includes(node) ?? true),
  );
  const lacking = await askNodes(pve, (asking, node) => missingBridge(context, asking, config, from, node), targets);
  const [bridge] = lacking.values();
  return bridge && [...lacking.values()].every(Boolean)
    ? { path: [], message: `The running ${noun} is on the bridge ${bridge}, which it does not find where it goes` }
    : undefined;
}
