import type { Context } from "../../lifecycle";
import { isForbidden, type Pve, url } from "../../pve";
import { askNodes } from "../shared/nodes";

/** The nodes that neither use nftables nor are about to, as far as the login may see. */
export async function nodesOnIptables({ pve, planned }: Context): Promise<string[]> {
  async function usesIptables(asking: Pve, node: string): Promise<boolean> {
    if (planned("firewall:Options").some((options) => options.node === node && options.nftables)) return false;
    try {
      return !(await asking.getShared<{ nftables?: number }>(url`/nodes/${node}/firewall/options`)).nftables;
    } catch (error) {
      if (isForbidden(error)) return false;
      throw error;
    }
  }
  return [...(await askNodes(pve, usesIptables))].flatMap(([node, uses]) => (uses ? node : []));
}
