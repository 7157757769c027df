import type { Config } from "../../fields";
import type { Context } from "../../lifecycle";
import { isForbidden, url } from "../../pve";
import { askNodes } from "../shared/nodes";
import { mayOverlap } from "./overlap";
import { type Rule, type RuleValues, describeRule, rulesOf } from "./rule";
import { readRules } from "./rule-api";
import { CLUSTER_PATH } from "./scope";

const API_TRAFFIC: Rule = { type: "in", proto: "tcp", dport: "8006" };

/** Of PVE's macros only the Mail Gateway's has the port of the API, and so does no service name. */
function concernsApi(rule: Rule): boolean {
  const { macro = "pmg", proto = "tcp", dport } = rule;
  const numbered = dport?.split(",").filter((item) => /^\d/.test(item));
  if (macro.toLowerCase() !== "pmg" || !/^(tcp|6)$/.test(proto) || numbered?.length === 0) return false;
  return mayOverlap(numbered ? { ...rule, dport: numbered.join() } : rule, API_TRAFFIC);
}

/** The first rule that admits somebody to the API or shuts everybody out. */
async function decidingRule(context: Context, rules: readonly Rule[]): Promise<Rule | undefined> {
  for (const rule of rules.filter(concernsApi)) {
    const group = rule["@group"];
    const found = group === undefined ? rule : await decidingRule(context, await groupRules(context, group));
    const isNarrow = [rule, found].some((part) => part?.source ?? part?.dest ?? part?.iface ?? part?.sport);
    if (found && (found.action === "ACCEPT" || !isNarrow)) return found;
  }
  return undefined;
}

function plannedRules(outputs?: Readonly<Record<string, unknown>>): Rule[] | undefined {
  const lists = outputs && ([outputs.rules, outputs.inheritedRules] as (RuleValues[] | undefined)[]);
  return lists && rulesOf(lists.flatMap((list) => list ?? []).filter(Boolean));
}

async function groupRules(context: Context, group: string): Promise<Rule[]> {
  const planned = plannedRules(context.planned("firewall:SecurityGroup").find(({ name }) => name === group));
  const groups = planned ? [] : await context.pve.getShared<{ group: string }[]>(`${CLUSTER_PATH}/groups`);
  if (!groups.some((row) => row.group === group)) return planned ?? [];
  return readRules(context.pve, url`/cluster/firewall/groups/${group}`);
}

async function nodeRules(context: Context, node: string): Promise<Rule[]> {
  const planned = plannedRules(context.planned("firewall:RuleSet").find((outputs) => outputs.node === node));
  try {
    return planned ?? (await readRules(context.pve, url`/nodes/${node}/firewall/rules`));
  } catch (error) {
    if (isForbidden(error)) return [];
    throw error;
  }
}

/** PVE admits the members of the IP set `management`, and the alias `local_network`, after all rules. */
async function hasManagementAddresses(context: Context): Promise<boolean> {
  const isSpecial = ({ name }: { name?: unknown }): boolean => name === "management" || name === "local_network";
  const coming = [...context.planned("firewall:IpSet"), ...context.planned("firewall:Alias")].filter(
    ({ cluster }) => cluster,
  );
  return (
    coming.some(isSpecial) || (await context.pve.getShared<{ name: string }[]>(`${CLUSTER_PATH}/refs`)).some(isSpecial)
  );
}

/**
 * Why the API would be out of reach with these cluster options and rules, or undefined if something admits it.
 * Whether that something covers this machine's own address cannot be told from here.
 */
export async function lockOut(
  context: Context,
  options: Config,
  clusterRules?: readonly Rule[],
): Promise<string | undefined> {
  if (!Number(options.enable)) return undefined;
  const rules =
    clusterRules ??
    plannedRules(context.planned("firewall:RuleSet").find(({ cluster }) => cluster)) ??
    (await readRules(context.pve, `${CLUSTER_PATH}/rules`));
  const decider = await decidingRule(context, rules);
  if (decider?.action === "ACCEPT") return undefined;
  if (!decider && (options.policy_in === "ACCEPT" || (await hasManagementAddresses(context)))) return undefined;

  // A node's own rules come before the cluster's.
  for (const own of (await askNodes(context.pve, (pve, node) => nodeRules({ ...context, pve }, node))).values()) {
    if ((await decidingRule(context, own))?.action === "ACCEPT") return undefined;
  }
  const admission = '{ direction: "in", action: "ACCEPT", protocol: "tcp", destinationPort: "8006" }';
  return decider
    ? `the rule "${describeRule(decider)}" shuts everyone out of the API and the web interface. Put ${admission} above it`
    : "no rule admits the API, so only the nodes' own subnet will reach it and the web interface. From anywhere " +
        `else, this locks you out. Add ${admission} to the cluster's RuleSet`;
}
