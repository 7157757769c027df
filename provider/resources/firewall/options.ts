import { field, flag } from "../../fields";
import { resource } from "../../lifecycle";
import { guestAsOwner } from "../guest";
import { lockOut } from "./lock-out";
import { nodesOnIptables } from "./nftables";
import { OPTIONS_OF, levelOptions } from "./option-fields";
import { anyScope, findFirewall, fromEveryFirewall, inTurn, requireFirewall, scopeId, statedLevel } from "./scope";

const TIMEOUT_BOUNDS = [
  ["establishedTimeout", "nf_conntrack_tcp_timeout_established", 7875, Infinity],
  ["synReceivedTimeout", "nf_conntrack_tcp_timeout_syn_recv", 30, 60],
] as const;

export const options = resource("firewall:Options", {
  description:
    "Turns the firewall of the cluster, a node, a guest or a vnet on, and sets its policies. " +
    "Deleting this puts the declared options back as they were.",
  example: `new proxmox.firewall.Options("web", { vmId: 100, enabled: true, policyIn: "DROP" });`,
  importId: "cluster",
  owner: guestAsOwner,
  fields: {
    ...anyScope,
    enabled: field(
      "enable",
      flag,
      "Whether it filters. Nothing is filtered until the cluster's is on; nodes then are, and a guest is once its own " +
        "is on, on each NIC that has `firewall`. A vnet is once its own is on, on nodes that use `nftables`.",
    ),
    ...levelOptions,
  },
  id: scopeId,
  alwaysExists: true,
  validate(inspection) {
    const level = statedLevel(inspection, anyScope);
    for (const name of Object.keys(levelOptions).filter(inspection.isStated)) {
      if (!level || name in OPTIONS_OF[level]) continue;
      const owners = Object.entries(OPTIONS_OF).flatMap(([other, fields]) => (name in fields ? other : []));
      inspection.refuse(
        name,
        `is no option of a ${level}'s firewall. Set it on the Options of a ${owners.join(" or a ")}.`,
      );
    }
  },
  api: (pve, context) => ({
    async read(owner) {
      const path = await findFirewall(pve, owner);
      return path === undefined ? undefined : pve.get<object>(`${path}/options`);
    },
    async update(owner, { params, before }) {
      const path = `${await requireFirewall(pve, owner)}/options`;
      await inTurn(pve, path, () => pve.put(path, { ...params, digest: before.digest }));
    },
    list: () =>
      fromEveryFirewall(pve, anyScope, async (path, owner) => {
        const keys = Object.keys(await pve.get<object>(`${path}/options`));
        return keys.some((key) => key !== "digest") ? [owner] : [];
      }),
    async review({ inputs, creating, before, plan, warn, refuse }) {
      for (const [name, key, min, max] of TIMEOUT_BOUNDS) {
        const seconds = Number(plan.target[key]);
        const bounds = max < Infinity ? `from ${min}s to ${max}s` : `at least ${min}s`;
        if (seconds < min || seconds > max) refuse(["conntrack", name], `must be ${bounds}.`);
      }
      if (context.preview && inputs.vnet && inputs.enabled && plan.changes.some(({ key }) => key === "enable")) {
        const nodes = (await nodesOnIptables(context)).join(", ");
        const remedy = "Set nftables: true in the Options of each node.";
        if (nodes) warn("enabled", `filters nothing on ${nodes}, as only nftables filters vnets. ${remedy}`);
      }
      if (!inputs.cluster || !plan.changes.some(({ key }) => key === "enable" || key === "policy_in")) return;
      // Outside a preview, a create is reviewed before the options have been read.
      const current =
        creating && !context.preview ? await pve.get<Record<string, string>>("/cluster/firewall/options") : before;
      const danger = await lockOut(context, { ...current, ...plan.target });
      if (danger) warn([], `With the cluster's firewall on, ${danger}, and list that in this resource's dependsOn.`);
    },
  }),
});
