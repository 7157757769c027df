import { field, flag, formatSize, int, parseSize, restricted, scope, setting, size, toConfig } from "../../fields";
import { resource } from "../../lifecycle";
import { url } from "../../pve";
import { nodeName, vmId } from "../common";
import { type Prospect, guestAsOwner, objectionTo } from "../guest";
import { volumesNamedIn } from "../shared/attachments";
import { listNodes } from "../shared/nodes";
import { canReplicate } from "../shared/storage-types";
import { localVolumes } from "../shared/storages";
import { ownerOf } from "../shared/volumes";
import { comment, enabled, schedule } from "./values";

interface JobKey {
  vmId: number;
  jobNumber?: number;
}

const MEBIBYTE = 2 ** 20;
const REMOVAL_TIMEOUT_MS = 15 * 60_000;

const idOf = (key: JobKey): string => `${key.vmId}-${key.jobNumber ?? 0}`;
const pathOf = (key: JobKey): string => url`/cluster/replication/${idOf(key)}`;

function parseId(id: string): JobKey | undefined {
  const match = /^(\d+)-(\d+)$/.exec(id);
  return match ? { vmId: Number(match[1]), jobNumber: Number(match[2]) } : undefined;
}

const rate = {
  ...restricted(size, (value) => parseSize(value) >= MEBIBYTE, 'a size of at least "1M"'),
  encode: (value: string) => String(parseSize(value) / MEBIBYTE),
  decode: (raw: string) => formatSize(Math.round(Number(raw) * MEBIBYTE)),
  canonical: (raw: string) => String(Math.round(Number(raw) * MEBIBYTE)),
};

async function whyNotReplicable(guest: Prospect): Promise<string | undefined> {
  const included = guest.disks.filter(({ isReplicated }) => isReplicated);
  const mounted = included.find(({ isHostPath }) => isHostPath);
  if (mounted)
    return `is a guest whose ${mounted.name} is a path of the node, which PVE cannot replicate. Declare replicate: false for it.`;
  const local = included.filter(({ isOwn, storage }) => isOwn && !storage?.shared);
  const unfit = local.find(({ storage }) => storage && !canReplicate(storage));
  if (unfit)
    return `is a guest whose ${unfit.name} is on "${unfit.storage?.storage}", which PVE cannot replicate. Use ZFS, or declare replicate: false for that disk.`;
  const others = local.length === 0 ? await guest.otherStorages() : undefined;
  return others?.every((storage) => storage && (storage.shared || !canReplicate(storage)))
    ? "is a guest with no disk on a local ZFS storage, so there is nothing to replicate. Leave this job out."
    : undefined;
}

export const replicationJob = resource("cluster:ReplicationJob", {
  description: "Keeps a copy of a guest's ZFS volumes on another node.",
  example: `new proxmox.cluster.ReplicationJob("db-to-pve2", { vmId: 100, target: "pve2", schedule: "hourly" });`,
  importId: "100-0",
  owner: guestAsOwner,
  outlastsUpdates: true,
  id: { format: idOf, parse: parseId },
  fields: {
    vmId: scope("guest", vmId, "The VM or container."),
    jobNumber: scope("jobnum", int(0, 999_999_999), "Tells a guest's jobs apart.", { required: false, absent: 0 }),
    target: field(
      "target",
      nodeName,
      "The node that gets the copy. When the guest moves there, PVE turns the job around, which is no drift.",
      {
        required: true,
        effect: "replace",
      },
    ),
    schedule: field("schedule", schedule, "When it runs, as a calendar event.", { absent: "*/15" }),
    rate: field("rate", rate, "The most to send per second."),
    enabled,
    comment,
    keepReplicas: setting(flag, "Leave the copy on the target when the job is deleted.", { absent: false }),
  },
  api: (pve, context) => ({
    async read(key, { inputs }) {
      const job = await pve.getIfExists<{ source?: string; target: string }>(pathOf(key));
      return job && { ...job, target: job.source && job.source === inputs.target ? job.source : job.target };
    },
    create: (key, { set }) => pve.post("/cluster/replication", { id: idOf(key), type: "local", ...set }),
    update: (key, { params }) => pve.put(pathOf(key), params, { repeatable: true }),
    // The request only marks the job. Were the guest destroyed before the scheduler acts, its copy would be left behind.
    async delete(key, { inputs }) {
      await pve.delete(pathOf(key), { keep: inputs.keepReplicas }, { repeatable: true });
      await pve.poll(async () => ((await pve.getIfExists(pathOf(key))) ? undefined : true), {
        what: "PVE's scheduler to remove the job",
        timeoutMs: REMOVAL_TIMEOUT_MS,
        hint: () =>
          `It needs both nodes online. "pvesr delete ${idOf(key)} --force" drops the job and leaves the copy.`,
      });
    },
    async review({ inputs: { vmId: vmid, target }, creating, refuse, warn }) {
      if (creating && context.preview) {
        const nodes = (await listNodes(pve)).map(({ node }) => node);
        if (target && !nodes.includes(target))
          refuse("target", `is "${target}", but the cluster's nodes are ${nodes.sort().join(", ")}.`);
        if (target && (await objectionTo(context, vmid, ({ node }) => node === target || undefined)))
          refuse("target", `is ${target}, where the guest is itself. Name another node.`);
        const problem = await objectionTo(context, vmid, whyNotReplicable);
        if (problem) refuse("vmId", problem);
      }
      const entry = creating ? (await pve.guests()).find((guest) => guest.vmid === vmid) : undefined;
      if (!entry) return;
      const config = toConfig(await pve.get<object>(url`/nodes/${entry.node}/${entry.type}/${entry.vmid}/config`));
      const foreign = volumesNamedIn(config).flatMap((volume) =>
        (ownerOf(volume) ?? String(vmid)) === String(vmid) ? [] : volume,
      );
      for (const volume of foreign.length > 0 ? await localVolumes(pve, entry.node, foreign) : []) {
        warn(
          [],
          `${volume} is left out, as PVE replicates only a guest's own volumes. Make it a disk of the guest, or keep it on shared storage.`,
        );
      }
    },
    list: async () => (await pve.get<{ id: string }[]>("/cluster/replication")).flatMap(({ id }) => parseId(id) ?? []),
  }),
});
