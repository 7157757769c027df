/** Previews a case and then applies it, also if the preview refused. */
import { catalogue } from "../../provider/catalogue";
import { check } from "../../provider/lifecycle/check";
import { Findings } from "../../provider/lifecycle/findings";
import { Verdict } from "../../provider/lifecycle/review";
import { volumesOf } from "../../simulator/storage";
import { SkippingClock } from "../support/clock";
import { type Program, mapReferences, tokenOf } from "../support/program";
import type { TestSimulator } from "../support/simulator";
import { Stack } from "../support/stack";
import { UNKNOWN } from "../../provider/plugin/values";
import { type Case, generate } from "./cases";
import { furnish, startBareCluster } from "./cluster";

export interface Trial {
  seed: number;
  /** What the preview refused with, if it did. */
  refusal?: string;
  warnings: string[];
  /** Why the apply failed or did not settle, if it did. */
  failure?: string;
  /** After a warning that the guest cannot start: why it then did not. */
  startFailure?: string;
  /** Of a refused change that PVE took: how it then turned out not to do what the program says. */
  aftermath?: string;
  /** How many requests the second preview sent, if it had no changes. */
  idleRequests?: number;
}

/** A warning that foretells a failure. */
const ALARM = /^Untrue output|will fail|guest cannot start|needs it to run|refuse|is taken(?! as)|already exists/;
const messageOf = (error: Error) => error.message;

/** An apply repeats the preview's review. Without its refusals, the outcome is PVE's own word on the change. */
async function withoutRefusals<T>(work: () => Promise<T>) {
  Verdict.prototype.inspect = function (...args) {
    return { ...Findings.prototype.inspect.apply(this, args), refuse: () => undefined };
  };
  return work().finally(() => delete Verdict.prototype.inspect);
}

async function guestOn({ api }: TestSimulator, stack: Stack) {
  const { vmId } = stack.outputs("guest");
  const kind = stack.state.guest.token.endsWith("Container") ? "lxc" : "qemu";
  for (const { node } of await api.get("/nodes")) {
    const row = (await api.get(`/nodes/${node}/${kind}`)).find(({ vmid }) => Number(vmid) === vmId);
    if (row) return { vmId, kind, node, path: `/nodes/${node}/${kind}/${vmId}`, runs: row.status === "running" };
  }
}

/** A step that PVE refuses, such as replication without ZFS, is left out. */
async function liveThrough(sim: TestSimulator, stack: Stack, { pve, history }: Case) {
  const { vmId, kind, node, path, runs } = await guestOn(sim, stack);
  const attempt = (route: string, params: object) => sim.api.post(route, params).catch(() => undefined);
  if (history.includes("snapshot")) await attempt(`${path}/snapshot`, { snapname: "before" });
  if (history.includes("replicated"))
    await attempt("/cluster/replication", {
      id: `${vmId}-0`,
      type: "local",
      target: node === "pve1" ? "pve2" : "pve1",
    });
  if (!history.includes("ha") && !history.includes("pinned")) return;
  const sid = `${kind === "lxc" ? "ct" : "vm"}:${vmId}`;
  const isPinned = history.includes("pinned");
  const group = isPinned && pve === 8 ? { group: "pin" } : {};
  if (isPinned && pve === 8) await attempt("/cluster/ha/groups", { ...group, nodes: node, restricted: 1 });
  await attempt("/cluster/ha/resources", { sid, state: runs ? "started" : "stopped", ...group });
  await sim.cluster.sleep(30_000);
  if (isPinned && pve === 9)
    await attempt("/cluster/ha/rules", { rule: "pin", type: "node-affinity", resources: sid, nodes: node, strict: 1 });
}

/** The provider attempts no move in which it sees an obstacle. So that PVE has the word there too, it is asked directly. */
async function migrateByHand(sim: TestSimulator, stack: Stack, program: Program) {
  const { node, allowedNodes = [node], migration } = program.guest.inputs as Record<string, never>;
  const { kind, path, runs } = await guestOn(sim, stack);
  const target = (allowedNodes as string[])[0];
  const storage = migration?.["storage"];
  const how =
    kind === "lxc"
      ? { restart: runs ? 1 : 0, ...(storage ? { "target-storage": storage } : {}) }
      : { online: runs ? 1 : 0, "with-local-disks": 1, ...(storage ? { targetstorage: storage } : {}) };
  await sim.api.post(`${path}/migrate`, { target, ...how });
  await sim.cluster.sleep(60_000);
  await stack.refresh();
}

/** Starts the guest afresh, or a clone of it if it is a template. */
async function startByHand(sim: TestSimulator, stack: Stack) {
  const { path, runs, vmId } = await guestOn(sim, stack);
  const { template } = stack.outputs("guest");
  await sim.api.delete(`/cluster/ha/resources/${vmId}`).catch(() => undefined);
  if (template) await sim.api.post(`${path}/clone`, { newid: 777, full: 1 });
  if (runs) await sim.api.post(`${path}/status/stop`);
  await sim.api.post(`${template ? path.replace(/\d+$/, "777") : path}/status/start`);
}

/** PVE takes some changes without a word, and the harm shows later. This looks for the harm that a refusal names. */
async function aftermathOf(sim: TestSimulator, stack: Stack, program: Program, refusal: string) {
  const { vmId, node, path } = await guestOn(sim, stack);
  const kept = /cannot erase (\S+),/.exec(refusal)?.[1];
  if (kept) return volumesOf(sim.cluster).find(node, kept) && `${kept} was not erased`;
  if (/while the container is protected/.test(refusal))
    return sim.requests.some(({ params }) => params.protection === "0") ? "Its protection was lifted" : undefined;
  if (/needs a static address/.test(refusal)) {
    const network = await sim.api.get(`${path}/cloudinit/dump`, { type: "network" });
    return /gateway/.test(network) ? undefined : "The guest gets no gateway";
  }
  if (/ruled out by the HA/.test(refusal)) {
    await sim.api.put(`/cluster/ha/resources/${vmId}`, { state: "started" });
    await sim.cluster.sleep(120_000);
    return (await guestOn(sim, stack)).node === node ? undefined : "HA moved it back when it started";
  }
  if (/PVE cannot replicate, and the \w+ has a replication job/.test(refusal)) {
    // A new job is held to the same rule as each run of the old one.
    const jobs = await sim.api.get("/cluster/replication");
    const target = ["pve1", "pve2", "pve3"].find(
      (other) => other !== node && jobs.every((job) => job.target !== other),
    );
    await sim.api.post("/cluster/replication", { id: `${vmId}-9`, type: "local", target });
  }
  if (/needs it to run|Raise the bridge's MTU/.test(refusal)) await startByHand(sim, stack);
  await stack.refresh();
  const left = Object.keys((await stack.preview(program)).steps);
  return left.length > 0 ? `After a refresh, the preview has ${left.join(", ")}` : undefined;
}

/** The storage and the format of each disk, by path. */
const placesIn = ({ disks, mountPoints, rootfs, efiDisk, tpm }) =>
  Object.fromEntries(
    Object.entries({ ...disks, ...mountPoints, rootfs, efiDisk, tpm }).flatMap(([slot, disk]) =>
      ["storage", "format"].map((name) => [`${slot}.${name}`, disk?.[name]]),
    ),
  );

/** Inputs that are wrong on any cluster would only raise the share of refusals. */
const isWellFormed = (program: Program) =>
  Object.entries(program).every(([name, declaration]) => {
    const kind = catalogue.resources.find(({ token }) => `proxmox:${token}` === tokenOf(declaration));
    const news = JSON.parse(JSON.stringify(mapReferences(declaration.inputs, () => UNKNOWN)));
    return check(kind, { urn: "", olds: {}, news }, name).findings.refusals.length === 0;
  });

async function tryCase(sim: TestSimulator, given: Case): Promise<Omit<Trial, "seed"> | undefined> {
  const { before, after } = given;
  const stack = Object.assign(new Stack(sim), { sharesSimulator: true });
  if (before.guest) {
    if (await stack.apply(before).then(() => false, messageOf)) return undefined;
    await liveThrough(sim, stack, given);
    await sim.cluster.sleep(30_000);
  }
  const { warnings, refusal, foretold } = await stack.preview(after).then(
    (run) => ({ warnings: run.warnings, refusal: undefined, foretold: after.guest && placesIn(run.outputs("guest")) }),
    (error) => ({ warnings: [], refusal: messageOf(error), foretold: undefined }),
  );
  let idleRequests: number | undefined;
  const unsettled = async () => {
    await stack.apply(after);
    const sent = sim.requests.length;
    const { steps } = await stack.preview(after);
    if (Object.keys(steps).length === 0) idleRequests = sim.requests.length - sent;
    return Object.entries(steps).map(([name, { op, paths }]) => `${name} ${paths ?? op}`);
  };
  const apply = async () => {
    let left = await unsettled();
    if (refusal && left.some((step) => /^guest .*\b(node|allowedNodes)\b/.test(step))) {
      await migrateByHand(sim, stack, after);
      left = await unsettled();
    }
    if (left.length > 0) throw new Error(`The second preview still has ${left.join("; ")}`);
  };
  const failure = await (refusal ? withoutRefusals(apply) : apply()).then(() => undefined, messageOf);
  const aftermath = refusal && !failure && (await aftermathOf(sim, stack, after, refusal).catch(messageOf));
  const isForetold = !failure && warnings.some((warning) => /guest cannot start|needs it to run/.test(warning));
  const startFailure = isForetold ? await startByHand(sim, stack).then(() => undefined, messageOf) : undefined;
  const places = foretold && !failure && placesIn(stack.outputs("guest"));
  const untrue = Object.keys(places || {}).filter((path) => (foretold[path] ?? places[path]) !== places[path]);
  warnings.push(...untrue.map((path) => `Untrue output: ${path} is ${places[path]}, not ${foretold[path]}`));
  return { refusal, warnings, failure, startFailure, aftermath, idleRequests };
}

/** Undefined for a case that says nothing: its first program cannot be applied, or its inputs are malformed. */
export async function trial(seed: number): Promise<Trial | undefined> {
  const given = generate(seed);
  if (![given.before, given.after].every(isWellFormed)) return undefined;
  const sim = await startBareCluster({
    pve: given.pve,
    profile: { scale: 0.05 },
    clock: new SkippingClock(setImmediate),
    direct: true,
  });
  // Every command asks for it, and it takes a certificate's parsing.
  Object.defineProperty(sim, "fingerprint", { value: sim.fingerprint });
  try {
    const outcome = await tryCase(await furnish(sim), given);
    return outcome && { seed, ...outcome };
  } finally {
    await sim.stop();
  }
}

export function tally(trials: readonly Trial[]) {
  const failing = trials.filter(({ failure }) => failure);
  const working = trials.filter(({ failure, aftermath }) => !failure && !aftermath);
  const isWronged = ({ refusal, warnings, startFailure }: Trial) =>
    refusal || (!startFailure && warnings.some((line) => ALARM.test(line)));
  return {
    failing,
    working,
    harmful: trials.filter(({ aftermath }) => aftermath),
    idleRequests: trials.reduce((sum, { idleRequests = 0 }) => sum + idleRequests, 0),
    missed: failing.filter(({ refusal }) => !refusal),
    wronged: working.filter(isWronged),
  };
}
