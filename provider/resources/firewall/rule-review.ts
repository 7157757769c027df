import { type Fields, suggest } from "../../fields";
import { type Context, type Review, ofOtherProviders } from "../../lifecycle";
import { isForbidden } from "../../pve";
import { isAlias } from "./addresses";
import { type Rule, type RuleValues, describeRule, identityOf, matcherOf, rulesIn, rulesOf } from "./rule";
import { CLUSTER_PATH } from "./scope";

const NOUNS = { SecurityGroup: "security group", Alias: "alias", IpSet: "IP set" };

interface Reference {
  kind: keyof typeof NOUNS;
  name: string;
  /** The list that has it, if it exists. */
  path: string;
  params?: { type: string };
}

type RuleReview = Pick<Review<Fields>, "before" | "plan" | "refuse" | "warn" | "disrupt" | "creating" | "isUnknown"> & {
  oldInputs: { rules?: RuleValues[] };
};

/** Holds the rules that are new against what the cluster knows. `firewall` is the path of the guest's own, if any. */
export async function reviewRules(
  context: Context,
  review: RuleReview,
  firewall = CLUSTER_PATH,
  mayInherit = false,
): Promise<void> {
  const [before, after] = [rulesIn(review.before.rules), rulesIn(review.plan.target.rules)];
  const present = new Set(before.map(identityOf));
  for (const [index, rule] of after.entries()) {
    if (present.has(identityOf(rule))) continue;
    await checkMacro(context, rule, (message) => review.refuse(["rules", index, "macro"], message));
    for (const reference of referencesOf(rule, firewall)) {
      if (await exists(context, reference)) continue;
      // A new clone may inherit it. PVE ignores a rule for an unknown group, and refuses the others midway.
      const report = mayInherit || reference.kind === "SecurityGroup" ? review.warn : review.refuse;
      const remedy = "If this program makes it, use its name output, so that it is made first.";
      report(
        ["rules", index],
        `refers to the ${NOUNS[reference.kind]} "${reference.name}", which does not exist. ${remedy}`,
      );
    }
  }

  announceWidening(review, before, after);
  const known = new Set([...after, ...rulesOf(review.oldInputs.rules?.filter(Boolean))].map(matcherOf));
  for (const stranger of before.filter((rule) => !known.has(matcherOf(rule)))) {
    review.disrupt(identityOf(stranger), "rules", `deletes a rule that was added in PVE: ${describeRule(stranger)}.`);
  }
}

/** By PVE's key, the fields without which a rule matches everything. */
const LIMITS = {
  source: "source",
  dest: "destination",
  dport: "destinationPort",
  sport: "sourcePort",
  proto: "protocol",
  macro: "macro",
  iface: "interface",
};

/** A field that is left out, or an output that has no value, opens a rule without any error. */
function announceWidening({ isUnknown, warn, disrupt }: RuleReview, before: Rule[], after: Rule[]): void {
  if (isUnknown("rules"))
    return warn(
      "rules",
      "is not known yet, and may admit more: a source or destination that turns out to have no value matches every address.",
    );
  const [old, kept] = [before, after].map((rules) => new Set(rules.map(matcherOf)));
  const limits = Object.entries(LIMITS);
  for (const [index, rule] of after.entries()) {
    if (old?.has(matcherOf(rule)) || /^(DROP|REJECT)$/.test(rule.action ?? "")) continue;
    const isNarrower = (other: Rule): boolean =>
      !kept?.has(matcherOf(other)) &&
      ["type", "action", "@group"].every((key) => other[key] === rule[key]) &&
      limits.every(([key]) => rule[key] === undefined || rule[key] === other[key]);
    const former = before.find(isNarrower);
    const lost = limits
      .filter(([key]) => former?.[key] !== undefined && rule[key] === undefined)
      .map(([, name]) => name);
    if (!former || lost.length === 0) continue;
    const change = `from "${describeRule(former)}" to "${describeRule(rule)}"`;
    disrupt(
      `widen ${identityOf(former)}`,
      ["rules", index],
      `loses its ${lost.join(" and ")}, and so admits more: it goes ${change}.`,
    );
  }
}

async function checkMacro({ pve }: Context, { macro }: Rule, refuse: (message: string) => void): Promise<void> {
  if (macro === undefined) return;
  const names = (await pve.getStable<{ macro: string }[]>(`${CLUSTER_PATH}/macros`)).map((row) => row.macro);
  if (names.some((name) => name.toLowerCase() === macro.toLowerCase())) return;
  const meant = suggest(macro, names);
  refuse(`is no macro of PVE's. ${meant ? `Did you mean "${meant}"?` : "Give protocol and destinationPort instead."}`);
}

function referencesOf({ "@group": group, source = "", dest = "" }: Rule, firewall: string): Reference[] {
  if (group) return [{ kind: "SecurityGroup", name: group, path: `${CLUSTER_PATH}/groups` }];
  return [source, dest].flatMap((match): Reference[] => {
    const [, plus, scope, name = ""] = /^(\+?)(?:(\w+)\/)?(.*)$/.exec(match.toLowerCase()) ?? [];
    const path = `${firewall}/refs`;
    if (isAlias(match)) return [{ kind: "Alias", name, path, params: { type: "alias" } }];
    // SDN makes sets of its own, which appear only when it is applied.
    return plus && scope !== "sdn" ? [{ kind: "IpSet", name, path, params: { type: "ipset" } }] : [];
  });
}

/** True also where the login may not look. */
async function exists(context: Context, { kind, name, path, params }: Reference): Promise<boolean> {
  const isIt = (row: Readonly<Record<string, unknown>>): boolean =>
    String(row.group ?? row.name).toLowerCase() === name;
  if ([`firewall:${kind}`, ofOtherProviders(`firewall:${kind}`)].flatMap(context.planned).some(isIt)) return true;
  try {
    return (await context.pve.getShared<Record<string, unknown>[]>(path, params)).some(isIt);
  } catch (error) {
    if (isForbidden(error)) return true;
    throw error;
  }
}
