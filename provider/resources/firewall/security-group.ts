import { field } from "../../fields";
import { resource } from "../../lifecycle";
import { url } from "../../pve";
import { ruleList, rulesIn } from "./rule";
import { readRules, rowsOf, writeRules } from "./rule-api";
import { validateRules } from "./rule-checks";
import { reviewRules } from "./rule-review";
import { inTurn } from "./scope";
import { comment, lowerCaseIdentifier } from "./values";

const GROUPS = "/cluster/firewall/groups";
const pathOf = (name: string): string => url`/cluster/firewall/groups/${name}`;

export const securityGroup = resource("firewall:SecurityGroup", {
  description: "A named list of rules that any `RuleSet` can apply with `securityGroup`.",
  example: `new proxmox.firewall.SecurityGroup("web", {
  comment: "Web servers",
  rules: [
    { direction: "in", action: "ACCEPT", macro: "Ping" },
    { direction: "in", action: "ACCEPT", protocol: "tcp", destinationPort: "80,443" },
  ],
});`,
  importId: "web",
  fields: {
    name: lowerCaseIdentifier("group", "The group's name, in lower case.", 18),
    comment: field("comment", comment, "One line of text."),
    rules: field("rules", ruleList, "The rules, in order: the first that matches decides.", { absent: [] }),
  },
  validate: (inspection) => validateRules(inspection.inputs.rules, "group", inspection),
  api: (pve, context) => {
    const groups = async (): Promise<{ group: string; comment?: string }[]> =>
      rowsOf(await pve.getShared(GROUPS), GROUPS);
    return {
      async read({ name }) {
        const row = (await groups()).find(({ group }) => group === name);
        return row && { comment: row.comment, rules: await readRules(pve, pathOf(name)) };
      },
      // The update that follows writes the rules.
      create: ({ name }, { after }) =>
        inTurn(pve, GROUPS, () => pve.post(GROUPS, { group: name, comment: after.comment })),
      async update({ name }, { before, after }) {
        await writeRules(pve, pathOf(name), rulesIn(before.rules), rulesIn(after.rules));
        if (before.comment === after.comment) return;
        const renaming = { group: name, rename: name, comment: after.comment ?? "" };
        await inTurn(pve, GROUPS, () => pve.post(GROUPS, renaming, { repeatable: true }));
      },
      // PVE deletes only an empty group.
      async delete({ name }) {
        await writeRules(pve, pathOf(name), await readRules(pve, pathOf(name)), []);
        await inTurn(pve, GROUPS, () => pve.delete(pathOf(name)));
      },
      list: async () => (await groups()).map(({ group }) => ({ name: group })),
      review: (review) => reviewRules(context, review),
    };
  },
});
