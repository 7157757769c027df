import { type Fields, suggest } from "../../fields";
import type { Context, Inspection, Review } from "../../lifecycle";
import { isForbidden } from "../../pve";
import { familyOf, isAlias } from "./addresses";
import { type Rule, type RuleValues, describeRule, identityOf, matcherOf, rulesIn, rulesOf } from "./rule";
import { CLUSTER_PATH, type Level } from "./scope";

type Findings = Pick<Inspection<Fields>, "isStated" | "refuse">;
type Problems = Generator<[field: keyof RuleValues, message: string]>;

const WITH_PORTS = /^(tcp|udp|udplite|sctp|dccp|6|17|33|132|136)$/i;
const ICMP = /^(icmp|icmpv6|ipv6-icmp)$/i;
const MATCHING = ["macro", "protocol", "source", "sourcePort", "destination", "destinationPort", "icmpType"] as const;

/** What PVE would refuse halfway through an update, or silently leave out. */
export function validateRules(
  rules: readonly (RuleValues | undefined)[] = [],
  holder: Level | "group" | undefined,
  { isStated, refuse }: Findings,
): void {
  for (const [index, rule] of rules.entries()) {
    if (!rule) continue;
    const has = (name: keyof RuleValues): boolean => isStated(["rules", index, name]);
    const problems = has("securityGroup") ? groupProblems(has, holder) : filterProblems(rule, has);
    for (const [name, message] of [...problems, ...placeProblems(rule, holder)])
      refuse(["rules", index, name], message);
  }
}

function* groupProblems(has: (name: keyof RuleValues) => boolean, holder?: string): Problems {
  if (holder === "group") yield ["securityGroup", "cannot be used inside a security group. List both in the RuleSet."];
  for (const name of (["direction", "action", "log", ...MATCHING] as const).filter(has)) {
    yield [name, "cannot stand beside securityGroup, whose own rules decide. Put it in the group, or leave it out."];
  }
}

function* filterProblems(rule: RuleValues, has: (name: keyof RuleValues) => boolean): Problems {
  const { direction, action, protocol = "", source, destination } = rule;
  if (!has("direction")) yield ["direction", 'is required: "in", "out" or "forward".'];
  if (!has("action")) yield ["action", 'is required: "ACCEPT", "DROP" or "REJECT".'];
  if (direction === "forward" && action === "REJECT") yield ["action", 'cannot reject forwarded traffic. Use "DROP".'];

  const lacks = (kind: RegExp): boolean => !has("protocol") || (protocol !== "" && !kind.test(protocol));
  for (const name of (["sourcePort", "destinationPort"] as const).filter(has)) {
    // Older rules keep their ICMP type in the destination port.
    if (name === "destinationPort" && ICMP.test(protocol) && !has("icmpType")) continue;
    if (lacks(WITH_PORTS)) yield [name, 'needs a protocol that has ports. Set protocol to "tcp" or "udp".'];
  }
  if (has("icmpType") && lacks(ICMP)) yield ["icmpType", 'needs the protocol "icmp" or "ipv6-icmp".'];

  const icmpFamily = ICMP.test(protocol) ? (protocol.includes("6") ? 6 : 4) : 0;
  if (new Set([icmpFamily, familyOf(source), familyOf(destination)].filter(Boolean)).size > 1) {
    yield [familyOf(destination) ? "destination" : "source", "mixes IPv4 and IPv6 in one rule. Make it two rules."];
  }
}

function* placeProblems({ direction, interface: iface }: RuleValues, holder?: string): Problems {
  if (holder === "guest" && direction === "forward") yield ["direction", 'must be "in" or "out" for a guest.'];
  if (iface === undefined) return;
  if (holder === "group") yield ["interface", "cannot be set inside a security group. Set it where the group is used."];
  if (holder === "guest" && !/^net\d+$/.test(iface)) yield ["interface", 'must be the slot of a NIC, such as "net0".'];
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
    for (const missing of await missingReferences(context, rule, firewall)) {
      const remedy = "If this program makes it, use its name output, so that it is made first.";
      review.warn(["rules", index], `refers to ${missing}, which does not exist. ${remedy}`);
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

/** PVE accepts a rule for a group that does not exist, and ignores it. It refuses unknown aliases and sets itself. */
async function missingReferences(context: Context, rule: Rule, firewall: string): Promise<string[]> {
  const exists = async (token: string, name: string, path: string): Promise<boolean> => {
    const isIt = (row: Readonly<Record<string, unknown>>): boolean =>
      String(row.group ?? row.name).toLowerCase() === name;
    if (context.planned(`firewall:${token}`).some(isIt)) return true;
    try {
      return (await context.pve.getShared<Record<string, unknown>[]>(path)).some(isIt);
    } catch (error) {
      if (isForbidden(error)) return true;
      throw error;
    }
  };
  const missing: string[] = [];
  const group = rule["@group"];
  if (group && !(await exists("SecurityGroup", group, `${CLUSTER_PATH}/groups`)))
    missing.push(`the security group "${group}"`);
  for (const match of context.preview ? [rule.source ?? "", rule.dest ?? ""] : []) {
    const [token, noun] = isAlias(match) ? ["Alias", "alias"] : ["IpSet", "IP set"];
    if (!isAlias(match) && !/^\+(?!sdn\/)/.test(match)) continue;
    const name = match.replace(/^\+?(\w+\/)?/, "").toLowerCase();
    if (!(await exists(token, name, `${firewall}/refs`))) missing.push(`the ${noun} "${name}"`);
  }
  return missing;
}
