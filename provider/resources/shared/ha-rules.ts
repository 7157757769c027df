import { ApiError, atLeast, isForbidden, type Pve, url } from "../../pve";

interface RuleRow {
  rule: string;
  type: string;
  resources?: string;
  nodes?: string;
  affinity?: string;
  strict?: number;
  disable?: number;
  errors?: unknown;
}

/** A node-affinity rule of PVE 9, or a group of PVE 8. */
export interface NodePreference {
  /** 'the HA rule "db-nodes"' */
  readonly name: string;
  /** "pve1:2,pve2" */
  readonly nodes: string;
  /** It names the nodes to keep off. */
  readonly negative: boolean;
  readonly strict: boolean;
  /** HA takes a running guest back to the best node. */
  readonly failback: boolean;
}

/** What HA demands of one guest's node. */
export interface HaConstraints {
  readonly preference?: NodePreference;
  /** The guests to keep away from and to stay with, each with the rule that says so. */
  readonly apart: ReadonlyMap<number, string>;
  readonly together: ReadonlyMap<number, string>;
}

export const NO_CONSTRAINTS: HaConstraints = { apart: new Map(), together: new Map() };

export const sidOf = (type: "qemu" | "lxc", vmid: number | string): string =>
  `${type === "qemu" ? "vm" : "ct"}:${vmid}`;

/** None if the login may not read them; HA then has the last word. */
export async function haConstraints(pve: Pve, sid: string): Promise<HaConstraints> {
  try {
    const resources =
      await pve.getStable<{ sid: string; group?: string; failback?: number }[]>("/cluster/ha/resources");
    const { group, failback = 1 } = resources.find((resource) => resource.sid === sid) ?? {};
    if (group) return { ...NO_CONSTRAINTS, preference: await groupPreference(pve, group) };
    if (!atLeast(await pve.version(), "9.0")) return NO_CONSTRAINTS;
    return fromRules(await pve.getStable<RuleRow[]>("/cluster/ha/rules"), sid, Boolean(Number(failback)));
  } catch (error) {
    if (isForbidden(error) || (error instanceof ApiError && /migrated to rules/.test(error.reason)))
      return NO_CONSTRAINTS;
    throw error;
  }
}

async function groupPreference(pve: Pve, group: string): Promise<NodePreference> {
  const { nodes, restricted, nofailback } = await pve.getStable<{
    nodes: string;
    restricted?: number;
    nofailback?: number;
  }>(url`/cluster/ha/groups/${group}`);
  return {
    name: `the HA group "${group}"`,
    nodes,
    negative: false,
    strict: Boolean(Number(restricted)),
    failback: !Number(nofailback),
  };
}

/** HA ignores a rule that is disabled or contradicts another. */
function fromRules(rows: readonly RuleRow[], sid: string, failback: boolean): HaConstraints {
  const membersOf = ({ resources = "" }: RuleRow): string[] => resources.split(",");
  const nameOf = ({ rule }: RuleRow): string => `the HA rule "${rule}"`;
  const rules = rows.filter((row) => !Number(row.disable) && !row.errors && membersOf(row).includes(sid));
  const partners = (affinity: string): Map<number, string> =>
    new Map(
      rules
        .filter((row) => row.type === "resource-affinity" && row.affinity === affinity)
        .flatMap((row) =>
          membersOf(row).flatMap((member): [number, string][] =>
            member === sid ? [] : [[Number(member.split(":")[1]), nameOf(row)]],
          ),
        ),
    );
  const rule = rules.find(({ type }) => type === "node-affinity");
  return {
    preference: rule && {
      name: nameOf(rule),
      nodes: rule.nodes ?? "",
      negative: rule.affinity === "negative",
      strict: Boolean(Number(rule.strict)),
      failback,
    },
    apart: partners("negative"),
    together: partners("positive"),
  };
}

/** Why HA would not leave a guest on a node, to follow the node's name. `usable` are online and not in maintenance. */
export function preferenceObjection(
  { name, nodes, negative, strict, failback }: NodePreference,
  node: string,
  usable: readonly string[],
  runs: boolean,
): string | undefined {
  const listed = new Map(nodes.split(",").map((entry) => [entry.replace(/:.*/, ""), Number(entry.split(":")[1] ?? 0)]));
  const rank = (other: string): number => (listed.has(other) === negative ? -1 : (listed.get(other) ?? 0));
  if (strict && rank(node) < 0) return `is ruled out by ${name}`;
  const better = usable.find((other) => rank(other) > rank(node));
  return runs && failback && better ? `would lose it again, as ${name} prefers ${better}` : undefined;
}
