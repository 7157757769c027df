import { type Config, field, oneOf, output, toConfig } from "../../fields";
import { type Context, type Review, resource } from "../../lifecycle";
import type { Pve } from "../../pve";
import { type PlannedGuest, findSource, guestAsOwner, guestPath, isCopy, plannedGuests } from "../guest";
import { partRules, without } from "./inherited";
import { lockOut } from "./lock-out";
import { type RuleValues, rulesOf, type Rule, describeRule, ruleList, rulesIn, sameRules } from "./rule";
import { readRules, writeRules } from "./rule-api";
import { validateRules } from "./rule-checks";
import { reviewRules } from "./rule-review";
import {
  CLUSTER_PATH,
  type Scope,
  anyScope,
  findFirewall,
  fromEveryFirewall,
  requireFirewall,
  scopeId,
  statedLevel,
} from "./scope";

/** In the memo: both parts of the list as last seen, the inherited rules that we deleted, and whether we are to. */
const OWN = "@own";
const INHERITED = "@inherited";
const DELETED = "@deleted";
const POLICY = "@policy";

const fields = {
  ...anyScope,
  rules: field("rules", ruleList, "The rules, in order: the first that matches decides.", { absent: [] }),
  inherited: field(
    POLICY,
    oneOf("keep", "delete"),
    "What happens to the rules that were there first, such as a template's: they stay below `rules`, or are deleted until this resource is.",
    { absent: "keep" },
  ),
  inheritedRules: output(INHERITED, ruleList, "The rules that were there first, and apply after `rules`.", {
    absent: [],
  }),
};

const CLAIMS = Symbol("rule lists with a new RuleSet");
const claimsOf = (pve: Pve): Set<string> => pve.perCluster(CLAIMS, () => new Set<string>());
const twice = (owner: Scope): string =>
  `Another RuleSet has the rules of ${scopeId.format(owner)}. List them all in one.`;

/** The inherited rules as they are to be. */
function inheritedIn(config: Config): Rule[] {
  const present = rulesIn(config[INHERITED]);
  const deleted = rulesIn(config[DELETED]);
  return config[POLICY] === "delete" ? [] : [...deleted, ...without(present, deleted)];
}

export const ruleSet = resource("firewall:RuleSet", {
  description:
    "The rules of a guest, a node, a vnet or the cluster. Rules that were there first, such as those a clone has from its " +
    "template, stay below them. Updates never leave a packet with a verdict that neither the old nor the new list gives.",
  example: `new proxmox.firewall.RuleSet("web", {
  vmId: 100,
  rules: [
    { direction: "in", action: "ACCEPT", macro: "SSH", source: "192.0.2.0/24" },
    { direction: "in", action: "ACCEPT", protocol: "tcp", destinationPort: "80,443" },
  ],
});`,
  importId: "vm/100",
  owner: guestAsOwner,
  fields,
  id: scopeId,
  overwrites: () => true,
  validate: (inspection) => validateRules(inspection.inputs.rules, statedLevel(inspection, anyScope), inspection),
  api: (pve, context) => ({
    async read(owner, { memo }) {
      const path = await findFirewall(pve, owner);
      if (path === undefined) return undefined;
      const last = { own: rulesIn(memo[OWN]), inherited: rulesIn(memo[INHERITED]) };
      const { own, inherited } = partRules(await readRules(pve, `${path}/rules`), last);
      Object.assign(memo, toConfig({ [OWN]: own, [INHERITED]: inherited }));
      return { rules: own };
    },
    // The update that follows writes the rules, so that a failure among them leaves this in state.
    async create(owner, { memo }) {
      const found = await readRules(pve, `${await requireFirewall(pve, owner)}/rules`);
      if (claimsOf(pve).has(scopeId.format(owner))) throw new Error(twice(owner));
      claimsOf(pve).add(scopeId.format(owner));
      Object.assign(memo, toConfig({ [OWN]: [], [INHERITED]: found }));
    },
    async update(owner, { before, after, memo }) {
      const [present, deleted] = [rulesIn(before[INHERITED]), rulesIn(before[DELETED])];
      const [own, inherited] = [rulesIn(after.rules), inheritedIn(after)];
      const policy = after[POLICY] ?? "keep";
      if (policy === "delete") memo[DELETED] = JSON.stringify([...deleted, ...without(present, deleted)]);
      const path = `${await requireFirewall(pve, owner)}/rules`;
      await writeRules(pve, path, [...rulesIn(before.rules), ...present], [...own, ...inherited]);
      Object.assign(memo, toConfig({ [OWN]: own, [INHERITED]: inherited, [POLICY]: policy }));
      if (policy === "keep") delete memo[DELETED];
    },
    // A successor that was created has put its rules on top, and takes ours for inherited ones. One that was imported has ours.
    async handOver(owner, live, [successor = {}]) {
      const path = await findFirewall(pve, owner);
      const inherited = rulesIn(successor[INHERITED]);
      if (path === undefined || without(inherited, rulesIn(live.rules)).length === inherited.length) return;
      const found = await readRules(pve, `${path}/rules`);
      const parts = partRules(found, { own: rulesIn(successor.rules), inherited });
      await writeRules(pve, `${path}/rules`, found, [...parts.own, ...without(parts.inherited, rulesIn(live.rules))]);
    },
    // Only rules that state knows go: a resource of another provider or stack may have put its own on top.
    async delete(owner, { live }) {
      claimsOf(pve).delete(scopeId.format(owner));
      const path = await findFirewall(pve, owner);
      if (path === undefined) return;
      const found = await readRules(pve, `${path}/rules`);
      const { own, inherited } = partRules(found, { own: rulesIn(live.rules), inherited: rulesIn(live[INHERITED]) });
      const others = [...without(own, rulesIn(live.rules)), ...inherited];
      await writeRules(pve, `${path}/rules`, found, [...others, ...without(rulesIn(live[DELETED]), others)]);
    },
    list: () =>
      fromEveryFirewall(pve, anyScope, async (path, owner) =>
        (await readRules(pve, `${path}/rules`)).length > 0 ? [owner] : [],
      ),
    review: (review) => reviewRuleSet(context, review),
  }),
});

/** The firewall whose aliases and IP sets a new clone inherits, if there is only one that it can be. */
async function firewallOfSource({ pve }: Context, copies: readonly PlannedGuest[]): Promise<string | undefined> {
  const [first] = copies;
  const clone = first?.outputs.clone as { vmId?: number; name?: string } | undefined;
  if (!first || copies.length > 1 || (clone?.vmId ?? clone?.name) === undefined) return undefined;
  const source = await findSource(pve, { api: first.api, noun: "guest" }, clone ?? {});
  return "message" in source ? undefined : `${guestPath(first.api, source.node, source.vmid)}/firewall`;
}

async function reviewRuleSet(context: Context, review: Review<typeof fields>): Promise<void> {
  const { pve } = context;
  const { inputs, creating, plan, isUnknown } = review;
  const isKnown = !Object.keys(anyScope).some(isUnknown);
  const isOfNewGuest = context.preview && inputs.vmId !== undefined && context.run.createsGuest(inputs.vmId);
  const path = isKnown && !isOfNewGuest ? await findFirewall(pve, inputs) : undefined;
  const isRival = (other: Scope): boolean =>
    scopeId.format(other) === scopeId.format(inputs) && Boolean(other.cluster) === Boolean(inputs.cluster);
  if (creating && isKnown && context.planned("firewall:RuleSet").some(isRival)) review.refuse([], twice(inputs));
  const copies =
    path === undefined && review.isStated("vmId")
      ? plannedGuests(context, inputs.vmId).filter(({ outputs }) => isCopy(outputs))
      : [];
  const source = await firewallOfSource(context, copies);
  await reviewRules(
    context,
    review,
    source ?? (inputs.vmId === undefined ? undefined : path),
    copies.length > 0 && !source,
  );

  if (path === undefined) {
    if (!review.isStated("vmId")) return;
    const fate =
      inputs.inherited === "delete" ? "are deleted" : 'stay, below these. To delete them, set inherited: "delete"';
    if (copies.length > 0 && inputs.inherited !== "keep")
      review.warn([], `Any rules that the new guest inherits ${fate}.`);
    return;
  }
  const present = creating ? await readRules(pve, `${path}/rules`) : rulesIn(review.before[INHERITED]);
  // In the preview of a replacement, the rules of the set that it replaces are still there.
  const former = context.preview ? context.run.triggeredFrom(context.urn)?.rules : undefined;
  const found = without(present, rulesOf(former as RuleValues[] | undefined));
  const inherited = inheritedIn({ ...plan.target, [INHERITED]: JSON.stringify(found) });
  review.predict(INHERITED, JSON.stringify(inherited));
  const listed = found.map((rule) => `\n  ${describeRule(rule)}`).join("");
  if (found.length > 0 && inputs.inherited === "delete") {
    review.warn([], `These rules were there first, and are deleted:${listed}`);
  } else if (found.length > 0 && creating && inputs.inherited === undefined) {
    review.warn(
      [],
      `These rules were there first, and stay below the new ones (inherited: "delete" deletes them):${listed}`,
    );
  }

  const [old, wanted] = [
    [...rulesIn(review.before.rules), ...found],
    [...rulesIn(plan.target.rules), ...inherited],
  ];
  if (path !== CLUSTER_PATH || isUnknown("rules") || sameRules(old, wanted)) return;
  const options = toConfig(await pve.getShared<object>(`${CLUSTER_PATH}/options`));
  const danger = await lockOut(context, options, wanted);
  if (danger && danger !== (await lockOut(context, options, old)))
    review.warn([], `The firewall is on, and ${danger}.`);
}
