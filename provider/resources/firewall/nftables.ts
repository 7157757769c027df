import type { Context } from "../../lifecycle";
import { isForbidden, url } from "../../pve";
import { onlineNodeNames } from "../shared/nodes";

/** The nodes that neither use nftables nor are about to, as far as the login may see. */
export async function nodesOnIptables({ pve, planned }: Context): Promise<string[]> {
  async function usesIptables(node: string): Promise<boolean> {
    if (planned("firewall:Options").some((options) => options.node === node && options.nftables)) return false;
    try {
      return !(await pve.getShared<{ nftables?: number }>(url`/nodes/${node}/firewall/options`)).nftables;
    } catch (error) {
      if (isForbidden(error)) return false;
      throw error;
    }
  }
  const nodes = await onlineNodeNames(pve);
  const answers = await Promise.all(nodes.map(usesIptables));
  return nodes.filter((_, index) => answers[index]);
}
