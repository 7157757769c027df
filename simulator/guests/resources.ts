import { poolOf } from "../access/membership";
import {
  anyUser,
  badParams,
  type Caller,
  type Cluster,
  failure,
  formats,
  int,
  oneOf,
  type ResourceRow,
  resourceRows,
  route,
} from "../core";
import { datacenterField } from "./datacenter";
import type { Guest, GuestType } from "./guest";
import { ask, haLookup } from "./hooks";
import { lastReport, liveReport } from "./reports";
import { allGuests, findGuest } from "./store";

const idleUsage = (cluster: Cluster): object => ({
  cpu: 0,
  mem: 0,
  disk: 0,
  netin: 0,
  netout: 0,
  ...(cluster.pve >= 9 && { memhost: 0 }),
});

const visibleGuests = (cluster: Cluster, caller: Caller): Guest[] =>
  allGuests(cluster).filter(({ vmid }) => caller.has(`/vms/${vmid}`, "VM.Audit"));

export const visibleGuestsOn = (cluster: Cluster, caller: Caller, type: GuestType, node: string): Guest[] =>
  visibleGuests(cluster, caller).filter((guest) => guest.type === type && guest.node === node);

/** What a node's list of guests and `status/current` have in common. Unlike `/cluster/resources`, it is never stale. */
export function statusRow(cluster: Cluster, guest: Guest): Record<string, unknown> {
  const { template, ...report } = liveReport(cluster, guest);
  const { lock, tags } = guest.config;
  return {
    vmid: guest.vmid,
    ...idleUsage(cluster),
    ...report,
    pid: guest.process?.pid,
    lock,
    tags,
    template: template || undefined,
  };
}

function resourceRow(cluster: Cluster, caller: Caller, guest: Guest): ResourceRow {
  const { vmid, type, node, config } = guest;
  const pool = poolOf(cluster, vmid);
  const row = {
    id: `${type}/${vmid}`,
    type,
    vmid,
    node,
    status: "unknown",
    lock: config.lock,
    tags: config.tags,
    pool: pool && caller.has(`/pool/${pool}`, "Pool.Audit") ? pool : undefined,
    hastate: ask(haLookup, cluster, guest)?.state,
  };
  const report = lastReport(cluster, guest);
  if (!report) return row;
  const { cpus, ...figures } = report;
  return { ...row, ...idleUsage(cluster), diskread: 0, diskwrite: 0, maxcpu: cpus, ...figures };
}

resourceRows.on((cluster, caller) =>
  visibleGuests(cluster, caller).map((guest) => resourceRow(cluster, caller, guest)),
);

function nextFreeId(cluster: Cluster): number {
  const lower = Number(datacenterField(cluster, "next-id", "lower") ?? 100);
  const upper = Number(datacenterField(cluster, "next-id", "upper") ?? 1_000_000);
  for (let vmid = lower; vmid < upper; vmid++) if (!findGuest(cluster, vmid)) return vmid;
  throw failure(`unable to get any free VMID in range [${lower}, ${upper}]`);
}

export const vmidParam = int(undefined, undefined, { format: formats.vmid });

export const resourceRoutes = [
  route(
    "GET /cluster/resources",
    { params: { type: oneOf("vm storage node sdn") }, allow: anyUser },
    ({ cluster, caller, params }) => {
      const wanted = params.type === "vm" ? ["qemu", "lxc"] : [params.type];
      const rows = resourceRows.collect(cluster, caller).flat();
      return rows.filter(({ type }) => !params.type || wanted.includes(type));
    },
  ),

  route("GET /cluster/nextid", { params: { vmid: vmidParam }, allow: anyUser }, ({ cluster, params: { vmid } }) => {
    if (vmid && findGuest(cluster, vmid)) throw badParams({ vmid: `VM ${vmid} already exists` });
    return String(vmid ?? nextFreeId(cluster));
  }),
];

/** The memory of a node's running guests, as of the status daemon's latest round. */
export function guestMemoryOn(cluster: Cluster, node: string): number {
  const reports = allGuests(cluster).flatMap((guest) => (guest.node === node && lastReport(cluster, guest)) || []);
  return reports.reduce((total, { status, maxmem }) => total + (status === "running" ? maxmem : 0), 0);
}
