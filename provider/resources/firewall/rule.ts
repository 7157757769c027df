import {
  type Config,
  type Values,
  caseless,
  field,
  flag,
  matching,
  meaningOf,
  oneOf,
  records,
  toConfig,
} from "../../fields";
import type { Params } from "../../pve";
import { addressMatch } from "./addresses";
import { comment, logLevel, lowerCaseName, ports, protocol } from "./values";

/** A rule by PVE's keys, except that one which inserts a security group has `@group` instead of a type and an action. */
export type Rule = Config;

const word = (example: string): ReturnType<typeof matching> =>
  matching(/^[a-z][\w.:-]*$/i, `a name such as "${example}"`);

export const ruleFields = {
  direction: field(
    "type",
    oneOf("in", "out", "forward"),
    "The traffic that it applies to. Give this and `action`, or `securityGroup`.",
  ),
  action: field("action", oneOf("ACCEPT", "DROP", "REJECT"), "What happens to a packet that matches."),
  securityGroup: field("@group", lowerCaseName(18), "Applies the rules of this security group at this place."),
  macro: field(
    "macro",
    caseless(word("SSH")),
    "A service that PVE knows the protocol and ports of, such as `SSH` or `Ping`.",
  ),
  protocol: field("proto", protocol, "The IP protocol, by name or number. Ports need one."),
  source: field(
    "source",
    addressMatch,
    "Where packets come from: addresses or networks parted by commas, a range, an alias, or `+` and an IP set.",
  ),
  sourcePort: field("sport", ports, "Source ports, written like `destinationPort`."),
  destination: field("dest", addressMatch, "Where packets go, written like `source`."),
  destinationPort: field("dport", ports, "Ports, ranges and service names: `80,8000:8080`."),
  icmpType: field("icmp-type", word("echo-request"), "The ICMP message, such as `echo-request`."),
  interface: field(
    "iface",
    word("net0"),
    "Only on this interface: a guest's slot, such as `net0`, or a node's own interface.",
  ),
  log: field("log", logLevel, "The level at which matches are logged.", { absent: "nolog" }),
  enabled: field("enable", flag, "False keeps the rule in the list without effect. True unless given."),
  comment: field("comment", comment, "One line of text."),
};

export type RuleValues = Values<typeof ruleFields>;

export const ruleList = records("Rule", ruleFields, { startingValues: { enable: "1" } });

const LEAVES = Object.values(ruleFields);
const KEYS = LEAVES.map(({ name = "" }) => name);
const BESIDES_MATCHING = ["action", "log", "enable", "comment"];

function meaningsOf(rule: Rule, without: readonly string[]): string {
  const counted = LEAVES.filter(({ name = "" }) => !without.includes(name));
  return JSON.stringify(counted.map((leaf) => meaningOf(leaf, rule[leaf.name ?? ""])));
}

/** Equal for rules that mean the same. */
export const identityOf = (rule: Rule): string => meaningsOf(rule, []);
/** Equal for rules that match the same packets. */
export const matcherOf = (rule: Rule): string => meaningsOf(rule, BESIDES_MATCHING);
export const isEnabled = (rule: Rule): boolean => rule.enable !== "0";

export const sameRules = (a: readonly Rule[], b: readonly Rule[]): boolean =>
  a.map(identityOf).join() === b.map(identityOf).join();

/** The rules in the text of a list, as a config holds it. */
export function rulesIn(raw = ""): Rule[] {
  const items = JSON.parse(raw || "[]") as (string | object)[];
  return items.map((item) => toConfig(typeof item === "string" ? (JSON.parse(item) as object) : item));
}

export const rulesOf = (values: readonly RuleValues[] = []): Rule[] => rulesIn(ruleList.encode([...values]));

export function fromPve(row: object): Rule {
  const { type, action, ...rest } = toConfig(row);
  const head = type === "group" ? { "@group": action } : { type, action };
  const rule: Record<string, string | undefined> = { ...head, ...rest, enable: Number(rest.enable ?? 1) ? "1" : "0" };
  return toConfig(Object.fromEntries(KEYS.map((key) => [key, rule[key]])));
}

export function toPve({ "@group": group, ...rule }: Rule): Params {
  return group === undefined ? rule : { ...rule, type: "group", action: group };
}

/** "in ACCEPT tcp port 22 from 192.0.2.0/24", for messages. */
export function describeRule(rule: Rule): string {
  const words = {
    "@group": "group ",
    type: "",
    action: "",
    macro: "",
    proto: "",
    dport: "port ",
    source: "from ",
    dest: "to ",
    iface: "on ",
  };
  const parts = Object.entries(words).flatMap(([key, prefix]) => (rule[key] ? prefix + rule[key] : []));
  return parts.join(" ") + (rule.comment ? ` (${rule.comment})` : "") + (isEnabled(rule) ? "" : ", disabled");
}
