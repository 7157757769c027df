import type { Section } from "../core";
import { membersOf, prioritiesOf } from "./config";

const sharedBy = (a: Section, b: Section): string[] => membersOf(a).filter((sid) => membersOf(b).includes(sid));

function nodeRuleProblems(rule: Section, others: Section[]): string[] {
  return others
    .filter(({ type }) => type === "node-affinity")
    .flatMap((other) => sharedBy(rule, other))
    .map((sid) => `resource '${sid}' is already used in another node affinity rule`);
}

function resourceRuleProblems(rule: Section, others: Section[], nodeCount: number): string[] {
  const size = membersOf(rule).length;
  const opposite = rule.affinity === "positive" ? "negative" : "positive";
  const problems: string[] = [];
  if (size < 2) problems.push("rule is ineffective as there are less than two resources");
  if (rule.affinity === "negative" && size > nodeCount)
    problems.push("rule defines more resources than available nodes");
  if (others.some((other) => other.affinity === opposite && sharedBy(rule, other).length > 1)) {
    problems.push(`rule shares two or more resources with a ${opposite} resource affinity rule`);
  }
  return problems;
}

/** What is wrong between a resource affinity rule and the node affinity rules of its members, as each side is told. */
function pairProblems(rule: Section, nodeRules: Section[]): [resourceSide: string, nodeSide: string][] {
  const problems: [string, string][] = [];
  if (nodeRules.some((nodeRule) => new Set(prioritiesOf(nodeRule).values()).size > 1)) {
    problems.push([
      "resources are in node affinity rules with multiple priorities",
      "resources are in a resource affinity rule and cannot be in a node affinity rule with multiple priorities",
    ]);
  }
  if (rule.affinity === "positive" && nodeRules.length > 1) {
    problems.push([
      "resources are in multiple node affinity rules",
      "at least one resource is in a positive resource affinity rule and there are other resources in at least one other node affinity rule already",
    ]);
  }
  const nodes = new Set(nodeRules.flatMap((nodeRule) => [...prioritiesOf(nodeRule).keys()]));
  const confined = new Set(nodeRules.flatMap((nodeRule) => sharedBy(rule, nodeRule)));
  if (rule.affinity === "negative" && nodes.size < confined.size) {
    problems.push([
      "two or more resources are restricted to less nodes than available to the resources",
      "at least one resource is in a negative resource affinity rule and this rule would restrict these to less nodes than available to the resources",
    ]);
  }
  return problems;
}

/** Why a rule cannot hold beside the other enabled rules. */
export function problemsOf(rule: Section, active: Section[], nodeCount: number): string[] {
  if (rule.disable) return [];
  const others = active.filter((other) => other.rule !== rule.rule);
  const overlapping = (one: Section, type: string): Section[] =>
    [rule, ...others].filter((other) => other.type === type && sharedBy(one, other).length > 0);
  if (rule.type === "node-affinity") {
    const pairs = overlapping(rule, "resource-affinity").flatMap((other) =>
      pairProblems(other, overlapping(other, "node-affinity")),
    );
    return [...nodeRuleProblems(rule, others), ...pairs.map(([, nodeSide]) => nodeSide)];
  }
  const pairs = pairProblems(rule, overlapping(rule, "node-affinity"));
  return [...resourceRuleProblems(rule, others, nodeCount), ...pairs.map(([resourceSide]) => resourceSide)];
}
