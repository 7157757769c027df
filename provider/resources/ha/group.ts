import { field, flag, identifier } from "../../fields";
import { resource } from "../../lifecycle";
import { collectionApi } from "../cluster/collection";
import { unescapedComment } from "../cluster/values";
import { configId } from "../common";
import { checkNodes, hasRules, NODES_HELP, rankedNodes, rulesReplaceGroups } from "./placement";

export const group = resource("ha:Group", {
  description: "The nodes on which HA runs the guests that name this group. PVE 8 only: PVE 9 has `ha.Rule`.",
  example: `const fast = new proxmox.ha.Group("fast", { nodes: ["pve1:2", "pve2"], restricted: true });
new proxmox.ha.Guest("db", { vmId: 100, group: fast.name });`,
  importId: "fast",
  fields: {
    name: identifier("group", "The group's name.", configId),
    nodes: field("nodes", rankedNodes, NODES_HELP, { required: true }),
    restricted: field("restricted", flag, "Stop the guests rather than run them on any other node.", { absent: false }),
    noFailback: field("nofailback", flag, "Stay put when a node of higher priority returns.", { absent: false }),
    comment: unescapedComment,
  },
  api(pve) {
    const groups = collectionApi(pve, "/cluster/ha/groups", "group");
    return {
      ...groups,
      // A group that has become a rule is gone.
      read: async (key) => ((await hasRules(pve)) ? undefined : groups.read(key)),
      list: async () => ((await hasRules(pve)) ? [] : groups.list()),
      async review({ inputs, refuse }) {
        if (await hasRules(pve)) refuse([], await rulesReplaceGroups(pve, inputs.name));
        else await checkNodes(pve, inputs.nodes, refuse);
      },
    };
  },
});
