import type { Fields } from "../../fields";
import type { Inspection } from "../../lifecycle";
import { familyOf } from "./addresses";
import type { RuleValues } from "./rule";
import type { Level } from "./scope";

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
  if (holder === "vnet" && direction !== undefined && direction !== "forward")
    yield ["direction", 'must be "forward" for a vnet, which filters the traffic that crosses it.'];
  if (iface === undefined) return;
  if (holder === "vnet") yield ["interface", "cannot be set for a vnet. Use source and destination."];
  if (holder === "group") yield ["interface", "cannot be set inside a security group. Set it where the group is used."];
  if (holder === "guest" && !/^net\d+$/.test(iface)) yield ["interface", 'must be the slot of a NIC, such as "net0".'];
}
