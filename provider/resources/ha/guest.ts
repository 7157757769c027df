import { field, flag, int, oneOf, output, scope, text, type ValueType } from "../../fields";
import { resource } from "../../lifecycle";
import { ApiError, atLeast, type GuestEntry, type Pve, url } from "../../pve";
import { unescapedComment } from "../cluster/values";
import { configId, vmId } from "../common";
import { type GuestStatus, isRunning } from "../shared/guest-status";
import { guestAsOwner, objectionTo, switchByHaState } from "../guest";
import { sidOf } from "../shared/ha-rules";
import { listNodes } from "../shared/nodes";
import { unrecoverableVolumes } from "./failover";
import { hasRules, rulesReplaceGroups } from "./placement";

const RESOURCES = "/cluster/ha/resources";

type State = "started" | "stopped" | "disabled" | "ignored";
const stateOf = (raw: string): State => (raw === "enabled" ? "started" : (raw as State));
const state: ValueType<State> = {
  ...oneOf("started", "stopped", "disabled", "ignored"),
  decode: stateOf,
  canonical: stateOf,
};

const vmIdOf = (sid: string): number => Number(sid.split(":")[1]);

/** PVE's default, `started`, would boot a guest that was meant to stay off. */
async function presentState(pve: Pve, { node, type, vmid }: GuestEntry): Promise<State> {
  const path = url`/nodes/${node}/${type}/${vmid}/status/current`;
  return isRunning(await pve.get<GuestStatus>(path)) ? "started" : "stopped";
}

/** Runs a write. If it carries a state that starts or stops the guest, HA is followed until it has done that. */
async function withState(pve: Pve, vmid: number, raw: unknown, write: () => Promise<unknown>): Promise<unknown> {
  const entry = raw === undefined || raw === "ignored" ? undefined : await pve.locate(vmid);
  return entry ? switchByHaState(pve, entry, raw === "started", write) : write();
}

/** Purging would edit rules behind the back of whoever manages them, and delete those that it leaves empty. */
async function release(pve: Pve, sid: string): Promise<void> {
  const path = url`/cluster/ha/resources/${sid}`;
  if (!atLeast(await pve.version(), "9.0")) return pve.delete(path);
  await pve.delete(path, { purge: false }).catch((error: unknown) => {
    // Early 9.0 knows no such parameter, and never purges.
    if (error instanceof ApiError && "purge" in error.errors) return pve.delete(path);
    throw error;
  });
  const rules = await pve.get<{ rule: string }[]>("/cluster/ha/rules", { resource: sid });
  for (const { rule } of rules)
    pve.warn(`The HA rule "${rule}" still names ${sid}, and applies again if that id returns to HA.`);
}

export const guest = resource("ha:Guest", {
  description:
    "Puts a VM or container under high availability, so that another node restarts it when its own fails. " +
    "Deleting it leaves the guest as it is.",
  example: `const vm = new proxmox.VirtualMachine("db", { clone: { name: "debian-13" } });
const db = new proxmox.ha.Guest("db", { vmId: vm.vmId, maxRestart: 2 });`,
  importId: "100",
  owner: guestAsOwner,
  outlastsUpdates: true,
  fields: {
    vmId: scope("vmid", vmId, "The VM or container."),
    state: field(
      "state",
      state,
      "What HA aims for. `disabled` also stops recovery, and `ignored` leaves the guest alone. " +
        "If omitted, it starts as the guest is, and follows the guest's `started`.",
      { absent: "started", keep: true, generated: true, imported: (raw) => raw === "disabled" || raw === "ignored" },
    ),
    group: field("group", configId, "The `ha.Group` whose nodes it runs on. PVE 8 only: PVE 9 has `ha.Rule`."),
    failback: field("failback", flag, "Move back when a node of higher priority returns.", {
      absent: true,
      since: "9.0",
    }),
    autoRebalance: field("auto-rebalance", flag, "Let the scheduler move it to even out load.", {
      absent: true,
      since: "9.2",
    }),
    maxRestart: field("max_restart", int(0), "How often a failed start is tried again on the same node.", {
      absent: 1,
    }),
    maxRelocate: field("max_relocate", int(0), "How often a failed start is then tried on another node.", {
      absent: 1,
    }),
    comment: unescapedComment,
    sid: output("sid", text, "HA's name for the guest, such as `vm:100`. An `ha.Rule` takes it.", { always: true }),
  },
  api: (pve, context) => ({
    read: async (key) =>
      (await pve.getShared<{ sid: string }[]>(RESOURCES)).find(({ sid }) => vmIdOf(sid) === key.vmId),
    async create(key, { set, inputs }) {
      const entry = await pve.locate(key.vmId);
      if (!entry)
        throw new Error(`There is no guest ${key.vmId}. Pass the vmId output of a VirtualMachine or Container.`);
      const params = {
        ...set,
        sid: sidOf(entry.type, entry.vmid),
        state: inputs.state ?? (await presentState(pve, entry)),
      };
      return withState(pve, key.vmId, inputs.state, () => pve.post(RESOURCES, params));
    },
    update: (key, { before, params, set }) =>
      withState(pve, key.vmId, set.state, () =>
        pve.put(url`/cluster/ha/resources/${before.sid ?? ""}`, params, { repeatable: true }),
      ),
    delete: (key, { live }) => release(pve, live.sid ?? String(key.vmId)),
    list: async () => (await pve.getShared<{ sid: string }[]>(RESOURCES)).map(({ sid }) => ({ vmId: vmIdOf(sid) })),
    async review({ isStated, inputs, refuse, plan, warn, creating }) {
      const joining = creating ? (await pve.guests()).find(({ vmid }) => vmid === inputs.vmId) : undefined;
      const local = joining && (await listNodes(pve)).length > 1 ? await unrecoverableVolumes(pve, joining) : [];
      if (local.length > 0) {
        const remedy = "Move them to shared storage; for inline cloud-init data, set the VM's cloudInit.imageStorage.";
        warn(
          [],
          `HA cannot start the guest on another node, as only ${joining?.node} has ${local.join(", ")}. ${remedy}`,
        );
      }
      const starts = context.preview && inputs.state === "started";
      if (starts && (await objectionTo(context, inputs.vmId, ({ isTemplate }) => isTemplate || undefined)))
        refuse(
          "state",
          'is "started", but the guest is a template, which cannot run. Put its clones under HA instead.',
        );
      if (isStated("group") && (await hasRules(pve)))
        refuse("group", `cannot be set. ${await rulesReplaceGroups(pve, inputs.group)}`);
      const stops =
        (inputs.state === "stopped" || inputs.state === "disabled") && plan.changes.some(({ key }) => key === "state");
      const entry = stops ? (await pve.guests()).find(({ vmid }) => vmid === inputs.vmId) : undefined;
      if (entry && (await presentState(pve, entry)) === "started") warn("state", "makes HA shut the guest down.");
    },
  }),
});
