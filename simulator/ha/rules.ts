import {
  ApiError,
  type Call,
  type Cluster,
  failure,
  flag,
  formats,
  formatted,
  list,
  needs,
  oneOf,
  required,
  type Section,
  sectionRoutes,
  text,
} from "../core";
import { activeRules, haResources, haRules, LOCK, membersOf, nodeList, preferring, prioritiesOf } from "./config";
import { problemsOf } from "./feasibility";
import { haManager } from "./manager";

/** The nodes are counted from the manager's status, which lists none before a master is elected. */
const problemsIn = (cluster: Cluster, rule: Section): string[] =>
  problemsOf(preferring(cluster, rule), activeRules(cluster), haManager(cluster).master ? cluster.nodes.length : 0);

/** PVE unescapes a comment that it is sent, as if that came from its file. */
function unescaped(comment: string): string {
  if (/[^\0-\xff]/u.test(comment)) throw failure("Wide character at /usr/share/perl5/PVE/ParseUtils.pm line 67.");
  const bytes = comment.replace(/%([0-9a-f]{2})/gi, (_, hex: string) => String.fromCharCode(parseInt(hex, 16)));
  return Buffer.from(bytes, "latin1").toString();
}

function checkMembers(rule: Section, { cluster, params }: Call): void {
  if (params.resources !== undefined) {
    const members = [...new Set(membersOf(rule))].sort();
    const unmanaged = members.filter((sid) => !haResources(cluster).has(sid));
    if (members.length === 0) throw failure("no resources were specified");
    if (unmanaged.length > 0) throw failure(`cannot use unmanaged resource(s) ${unmanaged.join(", ")}.`);
    rule.resources = members.join(",");
  }
  if (params.nodes !== undefined) {
    const nodes = [...prioritiesOf(rule)].sort();
    const unknown = nodes.map(([node]) => node).filter((node) => !cluster.findNode(node));
    if (nodes.length === 0) throw failure("no nodes were specified");
    if (unknown.length > 0) throw failure(`cannot use non-existent node(s) ${unknown.join(", ")}.`);
    rule.nodes = nodes.map(([node, priority]) => (priority ? `${node}:${priority}` : node)).join(",");
  }
}

function checkAvoidedNodes(rule: Section, { cluster }: Call): void {
  if (rule.type !== "node-affinity" || rule.affinity !== "negative" || rule.disable) return;
  const priorities = [...prioritiesOf(rule).values()];
  const excess =
    priorities.length >= cluster.nodes.length ? "all cluster nodes" : priorities.some(Boolean) && "node priorities";
  if (!excess) return;
  throw new ApiError(400, `Rule '${String(rule.rule)}' is invalid.`, {
    nodes: `negative node affinity rule must not specify ${excess}`,
  });
}

export const ruleRoutes = sectionRoutes({
  path: "/cluster/ha/rules",
  only: 9,
  idName: "rule",
  id: formatted(formats.configId),
  store: haRules,
  escaped: ["comment"],
  lock: LOCK,
  fields: {
    resources: required(list(formats.matching(/^[a-z]+:\S+$/, "value does not look like a valid ha resource id"))),
    comment: text({ maxLength: 4096 }),
    disable: flag(),
  },
  types: {
    "node-affinity": { nodes: required(nodeList), strict: flag(), affinity: oneOf("positive negative") },
    "resource-affinity": { affinity: required(oneOf("positive negative")) },
  },
  extraParams: { list: { resource: text() }, update: { type: required(oneOf("node-affinity resource-affinity")) } },
  allowRead: needs("/", "Sys.Audit"),
  allowWrite: needs("/", "Sys.Console"),
  visible: (rule, { params }) => params.resource === undefined || membersOf(rule).includes(String(params.resource)),
  errorPrefix: { create: "create ha rule failed: ", update: "update HA rules failed: " },
  exists: (id) => failure(`HA rule '${id}' already defined`),
  missing: (id, verb) => failure(verb === "read" ? `no such ha rule '${id}'` : `HA rule '${id}' does not exist`),
  deletingMissingSucceeds: true,
  beforeSave: (rule, call, previous) => {
    // PVE drops `disable=0` unread, so only `delete` enables a rule again.
    if (call.params.disable === 0) rule.disable = previous?.disable;
    if (call.params.comment !== undefined) rule.comment = unescaped(String(call.params.comment));
    checkMembers(rule, call);
    checkAvoidedNodes(rule, call);
    const problems = problemsIn(call.cluster, rule);
    if (problems.length > 0) {
      throw new ApiError(400, `Rule '${String(rule.rule)}' is invalid.`, { resources: problems.join(", ") });
    }
  },
  afterWrite: (_rule, { cluster }) => haManager(cluster).wake(),
  present: (rule, { cluster }) => {
    const problems = problemsIn(cluster, rule);
    const order = [...haRules(cluster).keys()].indexOf(String(rule.rule)) + 1;
    const defaults = rule.type === "node-affinity" && { strict: 0 };
    return { ...defaults, ...rule, order, ...(problems.length > 0 && { errors: { resources: problems } }) };
  },
});
