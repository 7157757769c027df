import { ALIAS_REFERENCE, familyOf, findAlias } from "./addresses";
import { type Level, type Rule, storedComment, type View } from "./store";
import { ICMP_FAMILIES, ICMP_TYPES, MACRO_SETTINGS, MACROS, PROTOCOLS_WITH_PORTS } from "./vocabulary";

export type RuleEnv = Level["env"] | "group";

type Problems = Generator<[key: string, complaint: string]>;
type Texts = Partial<Record<string, string>>;

const macroNamed = (name: string): string | undefined =>
  MACROS.find((macro) => macro.toLowerCase() === name.toLowerCase());

/** A rule as it reads back from its file, where a group's line has no room for anything but its interface. */
export function storedRule(rule: Rule): Rule {
  const { comment, enable, macro, ...rest } = rule;
  const { type, action, iface } = rest;
  const matches = type === "group" ? { type, action, iface } : { ...rest, macro: macro && macroNamed(String(macro)) };
  const stored = { ...matches, enable: enable === 0 ? 0 : 1, comment: storedComment(comment) };
  return Object.fromEntries(
    Object.entries(stored).filter((entry): entry is [string, string] => entry[1] !== undefined),
  );
}

/** A rule as PVE lists it. One whose alias or IP set has gone carries `errors`, and is not in force. */
export function presentRule(rule: Rule, env: RuleEnv, view: View): object {
  const errors = Object.fromEntries(problemsOf(rule, env, view));
  const [ipversion] = familiesOf(rule as Texts, view).map(([, family]) => family);
  return { ...rule, ipversion, errors: Object.keys(errors).length > 0 ? errors : undefined };
}

/** In the order in which PVE finds them. */
export function* problemsOf(rule: Rule, env: RuleEnv, view: View): Problems {
  const texts = rule as Texts;
  yield* headProblems(texts, env);
  yield* protocolProblems(texts);
  yield* addressProblems(texts, view);
  for (const [key, value] of Object.entries(MACRO_SETTINGS[macroNamed(texts.macro ?? "") ?? ""] ?? {})) {
    if ((texts[key] ?? value) !== value) yield [key, `parameter '${key}' already define in macro (value = '${value}')`];
  }
}

function* headProblems({ type, action = "", iface, macro }: Texts, env: RuleEnv): Problems {
  const isGuest = env === "vm" || env === "ct";
  const lacking = isGuest ? ["forward"] : env === "vnet" ? ["in", "out"] : env === "group" ? ["group"] : [];
  if (lacking.includes(type ?? "")) {
    yield ["type", `invalid rule type '${type}' for rule_env '${env}'`];
  }
  if (type === "forward" && action === "REJECT") yield ["action", "cannot define REJECT rules on forward chain"];
  if (type !== "group" && !/^(ACCEPT|DROP|REJECT)$/.test(action)) yield ["action", `unknown action '${action}'`];
  if (iface && (env === "group" || env === "vnet")) yield ["type", "parameter -i not allowed for this rule type"];
  if (iface && isGuest && !/^net\d+$/.test(iface)) yield ["iface", "value does not match the regex pattern 'net\\d+'"];
  if (macro && !macroNamed(macro)) yield ["macro", `unknown macro '${macro}'`];
}

function* protocolProblems(rule: Texts): Problems {
  const { proto = "", dport, "icmp-type": icmpType } = rule;
  const icmpFamily = ICMP_FAMILIES[proto];
  for (const key of ["dport", "sport"].filter((port) => rule[port])) {
    if (!proto) yield ["proto", `missing property - '${key}' requires this property`];
    else if (!PROTOCOLS_WITH_PORTS.includes(proto) && !(icmpFamily && key === "dport")) {
      yield [key, `protocol '${proto}' does not support ports`];
    }
  }
  if (!icmpType) return;
  if (!icmpFamily) yield ["proto", "missing property - 'icmp-type' requires this property"];
  else if (dport) yield ["icmp-type", "'icmp-type' cannot be specified together with 'dport'"];
  else if (!ICMP_TYPES[icmpFamily]?.includes(icmpType)) {
    yield ["icmp-type", `invalid icmp-type '${icmpType}' for proto '${proto}'`];
  }
}

function* addressProblems(rule: Texts, view: View): Problems {
  for (const key of ["source", "dest"]) {
    const value = rule[key] ?? "";
    const [, scope, ipSet] = /^\+(guest\/|dc\/|sdn\/)?([A-Za-z][\w-]+)$/.exec(value) ?? [];
    const alias = ALIAS_REFERENCE.exec(value)?.[2];
    if (value.startsWith("+") && !ipSet) yield [key, `invalid ipset name '${value}'`];
    // The sets that SDN generates are not modelled: any of them is taken to exist.
    if (ipSet && scope !== "sdn/" && !view.file.ipSets.has(ipSet) && !view.datacenter.ipSets.has(ipSet)) {
      yield [key, `no such ipset '${ipSet}'`];
    }
    if (alias && !findAlias(view, alias)) yield [key, `no such alias '${value}'`];
  }
  const families = familiesOf(rule, view);
  const stranger = families.find(([, family]) => family !== families[0]?.[1]);
  if (stranger) yield [stranger[0], "detected mixed ipv4/ipv6 addresses in rule"];
}

function familiesOf(rule: Texts, view: View): [key: string, family: number][] {
  const ofAddress = (value = ""): number =>
    familyOf(ALIAS_REFERENCE.test(value) ? (findAlias(view, value)?.cidr ?? "") : (value.split(/[,-]/)[0] ?? ""));
  const families = {
    proto: ICMP_FAMILIES[rule.proto ?? ""] ?? 0,
    source: ofAddress(rule.source),
    dest: ofAddress(rule.dest),
  };
  return Object.entries(families).filter(([, family]) => family !== 0);
}
