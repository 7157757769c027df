import { type Config, field, flag, identifier, list, matching, oneOf, output, restricted, text } from "../../fields";
import { type Inspection, type Parameters, resource } from "../../lifecycle";
import { ApiError, type Param, type Pve, atLeast } from "../../pve";
import { collectionApi } from "../cluster/collection";
import { withChanges } from "../cluster/edits";
import { comment, enabled } from "../cluster/values";
import { configId } from "../common";
import { haStatus } from "../shared/ha-status";
import { listNodes } from "../shared/nodes";
import { checkNodes, hasRules, NODES_HELP, rankedNodes } from "./placement";

const sid = matching(/^(vm|ct):\d+$/, 'the sid output of an ha.Guest, such as "vm:100"');
const sids = restricted(
  list(sid, { separator: ",", unordered: true }),
  (items) => items.length > 0,
  "one or more guests",
);
const AVOIDING_SINCE = "9.2.6";
const typeOf = (hasNodes: boolean): string => (hasNodes ? "node-affinity" : "resource-affinity");

/** A manager and a round of its own take 20 s at most. */
const ELECTION_MS = 60_000;

/** PVE counts the nodes in the manager's status, and a cluster has no manager until just after its first HA resource. */
async function onceHaKnowsNodes(pve: Pve, write: () => Promise<unknown>): Promise<unknown> {
  try {
    return await write();
  } catch (error) {
    if (!(error instanceof ApiError && error.message.includes("more resources than available nodes"))) throw error;
    const knowsNodes = async (): Promise<true | undefined> =>
      ((await haStatus(pve, { fresh: true }))?.some(({ type }) => type === "lrm") ?? true) || undefined;
    await pve.poll(knowsNodes, {
      what: "HA to elect its manager",
      timeoutMs: ELECTION_MS,
      hint: () => "See `ha-manager status`, and `systemctl status pve-ha-crm` on each node.",
    });
    return write();
  }
}

/** PVE takes a rule's comment for the escaped form that its file holds, and gives it back plain. */
const escaped = (text: Param | undefined): string | undefined =>
  typeof text === "string" ? text.replace(/[^ -$&-~]+/g, encodeURIComponent) : undefined;

/** Unsets the affinity of a node rule, rather than write the default. */
const unlessDefault = ({ set, after }: { set: Parameters["set"]; after: Config }): string | undefined =>
  after.nodes && set.affinity === "positive" ? "" : undefined;

async function reviewAvoiding(
  pve: Pve,
  { nodes = [] }: { nodes?: string[] },
  refuse: Inspection<never>["refuse"],
): Promise<void> {
  const { version } = await pve.version();
  if (!atLeast(version, AVOIDING_SINCE)) {
    const remedy = "List the nodes to run on instead.";
    refuse(
      "affinity",
      `can be negative with nodes from PVE ${AVOIDING_SINCE}, and the cluster runs ${version}. ${remedy}`,
    );
  }
  if (nodes.length >= (await listNodes(pve)).length)
    refuse("nodes", "names every node, which leaves the guests none to run on.");
}

export const rule = resource("ha:Rule", {
  description:
    "Says where HA runs guests: on certain `nodes` or off them, or together or apart. " +
    "It needs PVE 9; PVE 8 has `ha.Group`.",
  example: `const db = new proxmox.ha.Guest("db", { vmId: 100 });
new proxmox.ha.Rule("db-nodes", { resources: [db.sid], nodes: ["pve1:2", "pve2"], strict: true });`,
  importId: "db-nodes",
  fields: {
    name: identifier("rule", "The rule's name.", configId),
    resources: field("resources", sids, "The guests, by the `sid` output of each `ha.Guest`.", { required: true }),
    nodes: field("nodes", rankedNodes, NODES_HELP, { keep: true }),
    strict: field("strict", flag, "Stop the guests rather than run them where `nodes` does not want them.", {
      absent: false,
    }),
    affinity: field(
      "affinity",
      oneOf("positive", "negative"),
      "Without `nodes`: keep the guests on one node, or each on its own. With `nodes`: `negative` keeps the guests " +
        `off those nodes, from PVE ${AVOIDING_SINCE}.`,
      {
        imported: (raw, { nodes }) => !nodes || raw === "negative",
        restore: (baseline, { nodes, affinity }) => (nodes ? (baseline ?? "positive") : affinity),
      },
    ),
    enabled,
    comment,
    type: output("type", text, "`node-affinity` or `resource-affinity`.", { always: true }),
  },
  validate({ inputs, isStated, isUnknown, refuse }) {
    if (isStated("nodes")) {
      if (inputs.affinity === "negative" && inputs.nodes?.some((node) => /:0*[1-9]/.test(node)))
        refuse("nodes", "cannot have priorities in a rule that avoids them.");
      return;
    }
    if (!isStated("affinity")) refuse([], "A rule takes nodes, or an affinity between its guests.");
    if (inputs.affinity && inputs.strict)
      refuse("strict", "applies to a rule with nodes. A rule between guests is always strict.");
    if (inputs.affinity && !isUnknown("resources") && new Set(inputs.resources).size === 1) {
      refuse("resources", "must name two guests or more, as an affinity is between guests.");
    }
  },
  differences: ({ isStated }, { live }) =>
    live.type === typeOf(isStated("nodes")) ? [] : [{ path: isStated("nodes") ? "nodes" : "affinity", replace: true }],
  api(pve) {
    const rules = collectionApi(pve, "/cluster/ha/rules", "rule");
    const isSupported = async (): Promise<boolean> => atLeast(await pve.version(), "9.0");
    return {
      ...rules,
      // A PVE that cannot avoid nodes neither reports nor takes the affinity of a node rule.
      async read(key) {
        const found = (await isSupported()) ? await rules.read(key) : undefined;
        return found && "nodes" in found ? { affinity: "positive", ...found } : found;
      },
      list: async () => ((await isSupported()) ? rules.list() : []),
      create: (key, write) =>
        onceHaKnowsNodes(pve, () =>
          rules.create(
            key,
            withChanges(write, {
              type: typeOf("nodes" in write.set),
              affinity: unlessDefault(write),
              comment: escaped(write.set.comment),
            }),
          ),
        ),
      // PVE overlooks `disable=0`.
      update: (key, write) =>
        rules.update(
          key,
          withChanges(write, {
            type: write.before.type,
            affinity: unlessDefault(write),
            comment: escaped(write.set.comment),
            disable: write.set.disable === "0" ? "" : undefined,
          }),
        ),
      async review({ inputs, isStated, refuse }) {
        if (isStated("nodes") && inputs.affinity === "negative") await reviewAvoiding(pve, inputs, refuse);
        const apart = !isStated("nodes") && inputs.affinity === "negative" ? new Set(inputs.resources).size : 0;
        const nodeCount = apart > 0 ? (await listNodes(pve)).length : 0;
        if (apart > nodeCount) {
          refuse(
            "resources",
            `names ${apart} guests to keep apart, and the cluster has nodes for ${nodeCount}. Name fewer.`,
          );
        }
        if (await hasRules(pve)) return checkNodes(pve, inputs.nodes, refuse);
        const { version } = await pve.version();
        refuse(
          [],
          `HA rules need PVE 9.0 or later on every node, and this cluster (${version}) has HA groups instead. ` +
            'Use new proxmox.ha.Group("name", { nodes: ["pve1:2", "pve2"] }), and set group on each ha.Guest.',
        );
      },
    };
  },
});
