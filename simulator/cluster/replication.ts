import {
  anyUser,
  badParams,
  type Call,
  type Cluster,
  decimal,
  defineSections,
  failure,
  flag,
  formats,
  formatted,
  guestDestroyed,
  oneOf,
  type Permission,
  required,
  route,
  type Section,
  sectionRoutes,
  text,
} from "../core";
import type { Guest } from "../guests/guest";
import { replicationTargets } from "../guests/hooks";
import { allVolumes } from "../guests/kind";
import { findGuest } from "../guests/store";
import { ownsVolume } from "../guests/volumes";
import { splitVolumeId, volumesOf } from "../storage";
import { schedule } from "./calendar";

const storedJobs = defineSections();

/** When a guest moves to its job's target, the job turns around. */
export function replicationJobs(cluster: Cluster): Map<string, Section> {
  for (const job of storedJobs(cluster).values()) {
    const node = findGuest(cluster, Number(job.guest))?.node ?? job.source;
    if (job.target === node) job.target = job.source;
    job.source = node;
  }
  return storedJobs(cluster);
}

const id = required(text({ pattern: /[1-9]\d{2,8}-\d{1,9}/ }));
const node = formatted(formats.nodeName);
const guestOf = (jobId: unknown): number => parseInt(String(jobId));
const jobsOf = (cluster: Cluster, vmid: number): Section[] =>
  [...replicationJobs(cluster).values()].filter(({ guest }) => guest === vmid);

const mayReplicate: Permission = ({ cluster, caller, params }) =>
  cluster.pve === 8
    ? caller.require("/storage", "Datastore.Allocate")
    : caller.require(`/vms/${guestOf(params.id)}`, "VM.Replicate");

function checkVolumes(cluster: Cluster, guest: Guest): void {
  const volumes = volumesOf(cluster);
  const included = allVolumes(guest).filter(
    ({ key, isCdrom }) => !isCdrom && !/replicate=0/.test(guest.config[key] ?? ""),
  );
  const path = included.find(({ volid }) => !splitVolumeId(volid))?.volid;
  if (path && guest.type === "qemu") throw failure(`unable to replicate local file/device '${path}'`);
  if (path) throw failure(`unable to replicate mountpoint type '${path.startsWith("/dev/") ? "device" : "bind"}'`);
  const local = included.filter(
    ({ volid }) => ownsVolume(cluster, guest.vmid, volid) && !volumes.parse(volid).storage.shared,
  );
  const unfit = local.find(({ volid }) => !volumes.supports(volid, "replicate"));
  if (unfit) throw failure(`missing replicate feature on volume '${unfit.volid}'`);
  if (local.length === 0) throw failure("No replicatable volumes found");
}

function completeNewJob(job: Section, { cluster }: Call): void {
  const [vmid = 0, jobnum] = String(job.id).split("-").map(Number);
  const guest = findGuest(cluster, vmid);
  const target = String(job.target);
  if (!guest) throw failure(`Guest '${vmid}' does not exist.`);
  // A lone node is no cluster, and has no members.
  if (cluster.nodes.length === 1 || !cluster.findNode(target)) throw failure(`Target '${target}' does not exist.`);
  if ((job.source ?? guest.node) !== guest.node) {
    throw failure(`Source '${String(job.source)}' does not match current node of guest '${vmid}' (${guest.node})`);
  }
  if (target === guest.node) throw failure("Source and target must not be identical");
  checkVolumes(cluster, guest);
  if (jobsOf(cluster, vmid).some((other) => other.target === target)) {
    throw failure(`replication job for guest '${vmid}' to target 'local/${target}' already exists`);
  }
  Object.assign(job, { guest: vmid, jobnum, source: guest.node });
}

const removal = route(
  "DELETE /cluster/replication/{id}",
  { params: { id, force: flag(), keep: flag() }, allow: mayReplicate },
  ({ cluster, params }) =>
    cluster.locks.cfs("file-replication_cfg", () => {
      const jobs = replicationJobs(cluster);
      if (params.force && params.keep) throw badParams({ keep: "conflicts with parameter 'force'" });
      if (params.force) return void jobs.delete(params.id);
      const job = jobs.get(params.id);
      if (!job) throw failure(`no such job '${params.id}'`);
      job.remove_job = params.keep ? "local" : "full";
      // The scheduler, which runs once a minute, does the rest.
      cluster.later(cluster.duration("replication-removal", 60_000), () => {
        if (jobs.get(params.id)?.remove_job) jobs.delete(params.id);
      });
    }),
);

export const replicationRoutes = [
  removal,
  ...sectionRoutes({
    path: "/cluster/replication",
    idName: "id",
    escaped: ["comment"],
    id,
    store: replicationJobs,
    fields: { comment: text({ maxLength: 4096 }), disable: flag(), rate: decimal(1), schedule, source: node },
    types: { local: { target: required(node), remove_job: oneOf("local full") } },
    fixed: ["target"],
    omit: ["delete"],
    digestIn: ["read"],
    allowRead: ({ caller, params }) => caller.require(`/vms/${guestOf(params.id)}`, "VM.Audit"),
    allowWrite: mayReplicate,
    allow: { list: anyUser },
    visible: ({ guest }, { caller }) => caller.has(`/vms/${String(guest)}`, "VM.Audit"),
    exists: (job) => failure(`replication job '${job}' already exists`),
    missing: (job, verb) => failure(`no such ${verb === "read" ? "replication " : ""}job '${job}'`),
    beforeSave: (job, call, previous) => (previous ? undefined : completeNewJob(job, call)),
  }),
];

replicationTargets.on((cluster, vmid) => {
  const targets = jobsOf(cluster, vmid).map(({ target }) => String(target));
  return targets.length > 0 ? targets : undefined;
});

guestDestroyed.on((cluster, { vmid, purge }) => {
  if (purge) for (const job of jobsOf(cluster, vmid)) storedJobs(cluster).delete(String(job.id));
});
