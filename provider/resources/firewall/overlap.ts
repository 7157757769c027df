import { type Rule, isEnabled } from "./rule";

const PROTOCOL_NAMES: Readonly<Record<string, string>> = { 1: "icmp", 6: "tcp", 17: "udp" };

/** The macros that rules use most. Any other is taken to match anything. */
const MACROS: Readonly<Record<string, Rule>> = {
  ssh: { proto: "tcp", dport: "22" },
  http: { proto: "tcp", dport: "80" },
  https: { proto: "tcp", dport: "443" },
  web: { proto: "tcp", dport: "80,443" },
  dns: { dport: "53" },
};

const expanded = (rule: Rule): Rule => ({ ...MACROS[rule.macro?.toLowerCase() ?? ""], ...rule });

function transportOf({ proto = "" }: Rule): string | undefined {
  const name = PROTOCOL_NAMES[proto] ?? proto;
  return Object.values(PROTOCOL_NAMES).includes(name) ? name : undefined;
}

/** Undefined for every port, and for service names. */
function rangesOf({ dport }: Rule): [low: number, high: number][] | undefined {
  if (!dport || /[^\d,:]/.test(dport)) return undefined;
  return dport.split(",").map((item) => [parseInt(item), Number(item.split(":").at(-1))]);
}

/** False only where no packet can match both. */
export function mayOverlap(first: Rule, second: Rule): boolean {
  if (!isEnabled(first) || !isEnabled(second)) return false;
  const [a, b] = [expanded(first), expanded(second)];
  const differ = (x?: string, y?: string): boolean => x !== undefined && y !== undefined && x !== y;
  if (differ(a.type, b.type) || differ(transportOf(a), transportOf(b))) return false;
  const [ours, theirs] = [rangesOf(a), rangesOf(b)];
  return !ours || !theirs || ours.some(([low, high]) => theirs.some(([from, to]) => low <= to && from <= high));
}
