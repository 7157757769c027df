import type { Config } from "../../fields";
import { type GuestEntry, type GuestType, NodeOfflineError, parseUpid, type Pve, url } from "../../pve";
import { type GuestStatus, isRunning } from "../shared/guest-status";
import { sidOf } from "../shared/ha-rules";
import { awaitBackup } from "./backup";
import type { Guest } from "./guest";
import { guestPath, pathOfConfig } from "./listing";

/*
 * Under HA a request only queues a command. The manager takes it up in its next round, drops it if it is still busy with
 * the last one, and has the node's agent run the real task.
 */

/** The manager and its agents each act every ten seconds, and may have other work first. */
const PATIENCE_MS = 5 * 60_000;
/** A command that has changed nothing after this many rounds was dropped. */
const UPTAKE_MS = 60_000;
const AT_REST = ["started", "stopped"];
const SEE_HA = 'See "ha-manager status", and "journalctl -u pve-ha-crm" on its master.';

interface Status extends GuestStatus {
  /** The state is the manager's own, and is absent until it has seen the guest. */
  ha?: { managed?: number; state?: string | null };
}

interface Sighting {
  node: string;
  running: boolean;
  lock?: string;
  managed: boolean;
  state: string;
}

/** As much of a guest as it takes to watch it. */
export type Watched = Pick<Guest, "pve" | "vmid" | "node" | "path" | "label"> & { model: Pick<Guest["model"], "api"> };

export const isHaRequest = (upid: string | undefined): upid is string =>
  parseUpid(upid ?? "")?.type.startsWith("ha") ?? false;

export async function isUnderHa(pve: Pve, api: GuestType, config: Config): Promise<boolean> {
  const status = await pve.getIfExists<Status>(`${pathOfConfig(api, config)}/status/current`);
  return Boolean(Number(status?.ha?.managed ?? 0));
}

/** By the list of guests that was read along with this one, so that it seldom costs a request. A new guest has no HA. */
export async function isListedUnderHa({ pve, vmid, state }: Pick<Guest, "pve" | "vmid" | "state">): Promise<boolean> {
  if (state.temporaryName !== undefined) return false;
  const listed = await pve.getStable<{ vmid: number; hastate?: string }[]>("/cluster/resources", { type: "vm" });
  return (listed.find((row) => Number(row.vmid) === vmid)?.hastate ?? "ignored") !== "ignored";
}

/** HA may have moved the guest. Undefined for the moment in which it changes nodes. */
async function sight({ pve, model, vmid, label }: Watched): Promise<Sighting | undefined> {
  const entry = await pve.locate(vmid, { fresh: true });
  if (!entry) throw new Error(`${label} was deleted meanwhile. Run "pulumi up --refresh" to create it again.`);
  const status = await pve.getIfExists<Status>(`${guestPath(model.api, entry.node, vmid)}/status/current`);
  if (!status) return undefined;
  const { managed = 0, state } = status.ha ?? {};
  return {
    node: entry.node,
    running: isRunning(status),
    lock: status.lock,
    managed: Boolean(Number(managed)),
    state: state ?? "queued",
  };
}

export const isRunningNow = async (guest: Guest): Promise<boolean | undefined> => (await sight(guest))?.running;

/**
 * Waits until HA would take a command for the guest, if HA has it. PVE checks no lock for such a guest, and a command
 * that runs into one ends in the state `error`.
 */
export async function awaitHaAtRest(guest: Guest, command: "start" | "stop" | "migrate"): Promise<void> {
  const { pve, label } = guest;
  if (!(await isListedUnderHa(guest))) return;

  let last: Sighting | undefined;
  const probe = async (): Promise<true | undefined> => {
    last = await sight(guest);
    if (!last?.managed) return last && true;
    if (last.lock === "backup") return true;
    if (last.state === "error") return void (await clearError(guest, command));
    // A start is a setting of the resource, which the manager does not drop.
    const takesIt = AT_REST.includes(last.state) || (command === "start" && last.state === "request_stop");
    return (takesIt && !last.lock) || undefined;
  };
  await pve.poll(probe, {
    what: `HA to finish its work on ${label}`,
    timeoutMs: PATIENCE_MS,
    hint: () => `Its HA state is "${last?.state}"${last?.lock ? `, and it is locked (${last.lock})` : ""}. ${SEE_HA}`,
  });
  if (last?.managed && last.lock === "backup") return awaitBackup(guest).then(() => awaitHaAtRest(guest, command));
  if (last && (last.node !== guest.node || last.running !== guest.isRunning)) await guest.reread("ours");
}

/** HA leaves the state `error` only by way of `disabled`, which stops the guest. */
async function clearError(guest: Guest, command: string): Promise<void> {
  const { pve, label } = guest;
  const sid = sidOf(guest.model.api, guest.vmid);
  if (command === "migrate") {
    throw new Error(
      `HA has given up on ${label}, and moves it no more. Mend the cause, then run "ha-manager set ${sid} --state disabled".`,
    );
  }
  pve.warn(`HA had given up on ${label}. Its state "error" is cleared, to ${command} it.`);
  const set = (state: string) => pve.put(url`/cluster/ha/resources/${sid}`, { state }, { repeatable: true });
  await set("disabled");
  await pve.poll(async () => ((await sight(guest))?.state ?? "error") !== "error" || undefined, {
    what: `HA to clear the error of ${label}`,
    timeoutMs: UPTAKE_MS,
    hint: () => SEE_HA,
  });
  await set("stopped");
}

/** Where a command is to leave the guest. */
export type Outcome = { running: boolean } | { node: string };

const taskTypes = (outcome: Outcome): RegExp =>
  "node" in outcome ? /^(qm|vzm)igrate$/ : outcome.running ? /^(qm|vz)start$/ : /^(qm|vz)(stop|shutdown)$/;

const isReached = ({ node, running, state, lock }: Sighting, outcome: Outcome): boolean =>
  "node" in outcome
    ? node === outcome.node && !lock && !/migrate|relocate/.test(state)
    : running === outcome.running && (state === "started") === running;

/** Follows a command that `request` has queued to its end. If the real task fails, its error is thrown with its log. */
export const followHa = (guest: Watched, request: string, outcome: Outcome, label: string): Promise<void> =>
  followSince(guest, parseInt(request.split(":")[4] ?? "", 16), outcome, label);

/** For a write of the HA resource's own state, which starts or stops the guest as a command would, but has no task. */
export async function switchByHaState(
  pve: Pve,
  { type: api, node, vmid }: GuestEntry,
  running: boolean,
  write: () => Promise<unknown>,
): Promise<unknown> {
  const label = `${api === "qemu" ? "VM" : "container"} ${vmid}`;
  const guest = { pve, vmid, node, label, model: { api }, path: guestPath(api, node, vmid) };
  const seen = (await pve.offlineNodes()).includes(node) ? undefined : await sight(guest);
  if (!seen || seen.running === running || seen.state === "error") return write();
  if (seen.lock === "backup") await awaitBackup(guest);
  // The node's clock may differ from ours.
  const earlier = await pve.get<{ starttime: number }[]>(url`/nodes/${node}/tasks`, { vmid, source: "all" });
  const since = Math.max(0, ...earlier.map(({ starttime }) => starttime + 1));
  await write();
  return followSince(guest, since, { running }, `${running ? "starting" : "shutting down"} ${label}`);
}

/** `since` is the node's time of the command, in seconds. */
async function followSince(guest: Watched, since: number, outcome: Outcome, label: string): Promise<void> {
  const { pve, vmid } = guest;
  const followed = new Set<string>();
  let busyAt = pve.clock.now();
  let wasMoving = false;

  const followTasks = async (node: string): Promise<void> => {
    // HA's tasks are root's, so a login without Sys.Audit on the node sees none.
    const rows = await pve.get<{ upid: string; type: string }[]>(url`/nodes/${node}/tasks`, {
      vmid,
      source: "all",
      since,
    });
    for (const { upid } of rows
      .filter((row) => taskTypes(outcome).test(row.type) && !followed.has(row.upid))
      .reverse()) {
      followed.add(upid);
      await pve.waitForTask(upid, { label: `${label} through HA` });
      busyAt = pve.clock.now();
    }
  };
  const probe = async (): Promise<true | undefined> => {
    const lookedAt = pve.clock.now();
    const seen = await sight(guest);
    if (!seen) return undefined;
    const offline = await pve.offlineNodes();
    // HA takes a guest that fails to start to another node.
    if ("running" in outcome && seen.node !== guest.node && !offline.includes(guest.node))
      await followTasks(guest.node);
    if (isReached(seen, outcome)) return true;
    if ("node" in outcome && offline.includes(outcome.node)) throw new NodeOfflineError(outcome.node);
    const known = followed.size;
    await followTasks("node" in outcome ? guest.node : seen.node);
    if (followed.size > known) return undefined;

    const isMoving = /migrate|relocate/.test(seen.state);
    if (seen.state === "error" || ("node" in outcome && wasMoving && !isMoving) || !seen.managed) {
      throw new Error(
        `${label} through HA failed: its HA state is "${seen.state}", on ${seen.node}. See the tasks of that node. ${SEE_HA}`,
      );
    }
    wasMoving ||= isMoving;
    if (isMoving || seen.state === "request_stop") busyAt = pve.clock.now();
    if (lookedAt - busyAt < ("node" in outcome ? UPTAKE_MS : PATIENCE_MS)) return undefined;
    throw new Error(`HA has not taken up ${label}: its HA state is still "${seen.state}". ${SEE_HA}`);
  };
  await pve.poll(probe, { what: `HA to finish ${label}`, timeoutMs: Infinity });
}
