import type { Tree } from "../../fields";
import type { Context } from "../../lifecycle";
import { isMissing } from "../../pve";

type Planning = Pick<Context, "planned">;

const CONTENTS = ["File", "Download", "OciImage", "Volume"];

/** The files and volumes that a preview has planned so far. */
export const plannedContents = ({ planned }: Planning): Tree[] =>
  CONTENTS.flatMap((kind) => planned(`storage:${kind}`));

/** The storages that a preview has planned so far. */
export function plannedStorages(context: Planning): Tree[] {
  const contents = new Set(plannedContents(context));
  return context.planned("storage:").filter((outputs) => !contents.has(outputs));
}

/** Whether a preview has planned a vnet of this name, or a bridge on one of these nodes. */
export const plansBridge = ({ planned }: Planning, bridge: string, nodes: readonly string[]): boolean =>
  [...planned("network:"), ...planned("sdn:")].some(
    ({ name, node }) => name === bridge && (typeof node !== "string" || nodes.includes(node)),
  );

/** Whether neither PVE nor the preview has a pool. A login may be allowed to use one that it may not read. */
export const lacksPool = async ({ pve, planned }: Context, poolid: string): Promise<boolean> =>
  !planned("index:Pool").some(({ name }) => name === poolid) &&
  pve.getShared("/pools", { poolid }).then(() => false, isMissing);
