import { type Fields, suggest } from "../../fields";
import type { Context, Review } from "../../lifecycle";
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

type RuleReview = Pick<Review<Fields>, "before" | "plan" | "refuse" | "warn" | "disrupt" | "creating"> & {
  oldInputs: { rules?: RuleValues[] };
};

/** Holds the rules that are new against what the cluster knows. `firewall` is the path of the guest's own, if any. */
export async function reviewRules(context: Context, review: RuleReview, firewall = CLUSTER_PATH): Promise<void> {
  const [before, after] = [rulesIn(review.before.rules), rulesIn(review.plan.target.rules)];
  const present = new Set(before.map(identityOf));
  for (const [index, rule] of after.entries()) {
    if (present.has(identityOf(rule))) continue;
    await checkMacro(context, rule, (message) => review.refuse(["rules", index, "macro"], message));
    for (const reference of referencesOf(rule, firewall)) {
      if (await exists(context, reference)) continue;
      // In a preview it may be on its way. PVE ignores a rule for an unknown group, and refuses the others midway.
      const report = context.preview || reference.kind === "SecurityGroup" ? review.warn : review.refuse;
      const remedy = "If this program makes it, use its name output, so that it is made first.";
      report(
        ["rules", index],
        `refers to the ${NOUNS[reference.kind]} "${reference.name}", which does not exist. ${remedy}`,
      );
    }
  }

  const known = new Set([...after, ...rulesOf(review.oldInputs.rules?.filter(Boolean))].map(matcherOf));
  for (const stranger of before.filter((rule) => !known.has(matcherOf(rule)))) {
    review.disrupt(identityOf(stranger), "rules", `deletes a rule that was added in PVE: ${describeRule(stranger)}.`);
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
  if (context.planned(`firewall:${kind}`).some(isIt)) return true;
  try {
    return (await context.pve.getShared<Record<string, unknown>[]>(path, params)).some(isIt);
  } catch (error) {
    if (isForbidden(error)) return true;
    throw error;
  }
}
