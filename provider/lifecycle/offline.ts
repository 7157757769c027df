import type { Saved, StateRequest } from "../plugin/protocol";
import type { WireObject } from "../plugin/values";
import { NodeOfflineError } from "../pve";
import type { Context } from "./kind";
import type { Ledger } from "./ledger";
import type { Planning } from "./program";

const WARNED = Symbol("the offline nodes that have been warned of");

type Found = Saved & { inputs: WireObject };

/** A refresh of what is on an offline node keeps the last known state, and warns once for the node. */
export async function unlessOffline(
  context: Context,
  { id, state, oldInputs }: StateRequest,
  refresh: (context: Context) => Promise<Found | undefined>,
): Promise<Found | undefined> {
  const { pve } = context;
  try {
    return await pve.provenRead(() => refresh({ ...context, pve: pve.impatient("offline") }));
  } catch (error) {
    if (!(error instanceof NodeOfflineError)) throw error;
    const warned = pve.perCluster(WARNED, () => new Set<string>());
    if (!warned.has(error.node))
      pve.warn(`Node ${error.node} is offline. This and all else on it keep their last known state.`);
    warned.add(error.node);
    return { id, state, inputs: oldInputs };
  }
}

/** Whether an update only changes where a guest on an offline node may run. That is saved, and acts once the node is back. */
export async function needsNoOfflineNode(context: Context, planning: Planning, ledger: Ledger): Promise<boolean> {
  const { kind, program, earlier } = planning;
  const changed = program.changedSettings(earlier);
  const isPlacement = changed.length > 0 && changed.every(({ path }) => path[0] === "allowedNodes");
  if (!isPlacement || ledger.owed.length > 0 || planning.plan(ledger).changes.length > 0) return false;
  const node = await kind.offlineNode?.(context, ledger.live);
  // HA may have recovered it elsewhere.
  return node !== undefined && (await context.pve.locate(Number(ledger.id)))?.node === node;
}
