import { anyUser, failure, required, type Route, route } from "../core";
import { nameParam, withDigest } from "./lists";
import { groupRules, ruleRoutes } from "./rules";
import { saveSection, type SectionKind, sectionParams, sectionRows } from "./sections";
import { CLUSTER, clusterFile, edit, firewallFiles } from "./store";

const GROUPS: SectionKind = { key: "group", title: "Security group", maxLength: 18 };
const group = required(nameParam(GROUPS.maxLength));

export const groupRoutes: Route[] = [
  route("GET /cluster/firewall/groups", { allow: anyUser }, ({ cluster }) =>
    withDigest(sectionRows(GROUPS, clusterFile(cluster).groups)),
  ),
  route(
    "POST /cluster/firewall/groups",
    { params: { group, ...sectionParams(GROUPS) }, allow: CLUSTER.mayWrite },
    (call) =>
      edit(CLUSTER, call, ({ file }) => {
        saveSection(GROUPS, file.groups, call.params);
        for (const rule of [...firewallFiles(call.cluster).values()].flatMap(({ rules }) => rules)) {
          if (rule.type === "group" && rule.action === call.params.rename) rule.action = call.params.group;
        }
      }),
  ),
  // Rules that refer to the group do not hold it back.
  route("DELETE /cluster/firewall/groups/{group}", { params: { group }, allow: CLUSTER.mayWrite }, (call) =>
    edit(CLUSTER, call, (view) => {
      const name = call.params.group;
      if (groupRules.rulesOf(view, call.params).length > 0) throw failure(`Security group '${name}' is not empty`);
      view.file.groups.delete(name);
    }),
  ),
  ...ruleRoutes(groupRules),
];
