import { HA_STATUS } from "../../provider/pve/membership";
import { FAULT_KINDS, type FaultKind, type LoggedRequest } from "../../simulator";
import { SkippingClock } from "../support/clock";
import type { Run } from "../support/run";
import { type TestSimulator, startTestSimulator } from "../support/simulator";
import { type Program, Stack, asRoot } from "../support/stack";
import { guestOf } from "../support/vms";
import { contents, inventory, ourGuests, pendingKeys, strangers } from "./inventory";
import { type Subject, makeBystanders } from "./subjects";

export interface Operation {
  subject: Subject;
  verb: "create" | "update" | "delete";
  /** Without TLS and HTTP. */
  direct?: boolean;
}

export interface Case {
  /** The request to strike, as `namer` calls it. */
  at: string;
  kind: FaultKind | "ctrl-c";
  /** The fault stays until the run has given up. */
  lasting: boolean;
}

const OUTAGE_MS = 20_000;
const EVERY_READ = "every read";
const LASTING = ["lost-after", "lock-timeout", "node-offline", "no-quorum", "node-cut-off", "api-down"] as const;

/**
 * Names requests so that two runs agree: "GET /nodes/pve2/qemu/N/pending #2". How often a task is polled depends on
 * timing, so each task has two names: for its first poll, and for the one that finds it ended.
 */
function namer({ cluster }: TestSimulator) {
  const counts = new Map<string, number>();
  const polled = new Set<string>();
  const numbered = (name: string) => `${name} #${counts.set(name, (counts.get(name) ?? 0) + 1).get(name)}`;
  return ({ method, path, params }: LoggedRequest): string[] => {
    const [, upid, part] = /\/tasks\/(UPID:.*)\/(status|log)$/.exec(path) ?? [];
    if (!upid) return [numbered(`${method} ${path.replace(/\/\d+/, "/N")}${params.type ? `?${params.type}` : ""}`)];
    if (part === "log") return [];
    const { identity, exitstatus } = cluster.tasks.find(upid);
    const polls = ["first", ...(exitstatus ? ["last"] : [])].filter((poll) => !polled.has(poll + upid));
    for (const poll of polls) polled.add(poll + upid);
    return polls.map((poll) => numbered(`the ${poll} poll of ${identity.type}`));
  };
}

const isWrite = (request: string) => /^(POST|PUT|DELETE) /.test(request);

/** A read takes no lock and starts no task. A fault that touches nothing else strikes all of them in one run. */
export function casesOf(requests: string[]): Case[] {
  const passing = (at: string, kinds: readonly Case["kind"][]) => kinds.map((kind) => ({ at, kind, lasting: false }));
  const lasting = (at: string, kinds: readonly Case["kind"][]) => kinds.map((kind) => ({ at, kind, lasting: true }));
  return [
    ...passing(EVERY_READ, ["lost-before", "lost-after", "595", "596"]),
    ...requests
      .toSorted()
      .flatMap((at) =>
        isWrite(at)
          ? [...passing(at, [...FAULT_KINDS, "ctrl-c"]), ...lasting(at, LASTING)]
          : [
              ...passing(at, ["expired-ticket", "node-offline", "no-quorum", "node-cut-off", "api-down", "ctrl-c"]),
              ...lasting(at, ["node-offline"]),
            ],
      ),
  ];
}

async function prepared<T>(
  { subject, verb, direct }: Operation,
  work: (simulator: TestSimulator, stack: Stack, program: Program) => Promise<T>,
) {
  const clock = direct ? new SkippingClock(setImmediate) : undefined;
  const simulator = await startTestSimulator({ nodes: 2, profile: { scale: 0.05 }, direct, clock });
  try {
    await makeBystanders(simulator);
    await subject.setUp?.(simulator);
    await simulator.cluster.tasks.idle();
    const stack = new Stack(simulator, asRoot(simulator));
    if (verb !== "create") await stack.apply(subject.created);
    return await work(simulator, stack, { create: subject.created, update: subject.updated, delete: {} }[verb]);
  } finally {
    await simulator.stop();
  }
}

/** Sees each request before PVE does. */
function watch({ faults }: TestSimulator, see: (request: LoggedRequest) => void) {
  faults.inject({ kind: "500", match: (request) => Boolean(void see(request)) });
}

const finishedTasks = ({ cluster }: TestSimulator) =>
  cluster.tasks.all().flatMap(({ identity, exitstatus }) => (exitstatus === "OK" ? identity.type : []));

/** The operation without a fault: its requests, and what every other run must come to. */
export const cleanRun = (operation: Operation) =>
  prepared(operation, async (simulator, stack, program) => {
    const requests: string[] = [];
    const namesOf = namer(simulator);
    const before = contents(simulator);
    watch(simulator, (request) => requests.push(...namesOf(request)));
    await stack.apply(program);
    simulator.faults.clear();
    const kept = Object.keys(before).filter(
      (slot) => slot in contents(simulator) && !operation.subject.renews?.includes(slot),
    );
    return { requests, kept, tasks: finishedTasks(simulator), inventory: await inventory(simulator) };
  });

/** Arms a case. `struck` tells how often it has had an effect. */
function arm(simulator: TestSimulator, stack: Stack, { at, kind, lasting }: Case) {
  const namesOf = namer(simulator);
  const seen = { reached: false, pendingBefore: [] as string[] };
  let running: Run;
  const spared = new Map<string, number>();
  const isDue = (request: LoggedRequest) => {
    if (at === EVERY_READ) {
      seen.reached = true;
      // An agent tells a process's end only once, so no command could end if each such reply were lost.
      if (request.path.endsWith("/exec-status") && Number(request.params.pid) % 2 === 0) return false;
      const read = JSON.stringify([request.path, request.params]);
      const left = spared.get(read) ?? 0;
      // The look for quorum that follows a failure asks for HA's status too, ahead of the repeat.
      spared.set(read, left > 0 ? left - 1 : request.path === HA_STATUS ? 2 : 1);
      return request.method === "GET" && left === 0;
    }
    if (seen.reached) return lasting && /lost|lock/.test(kind);
    seen.pendingBefore = pendingKeys(simulator);
    seen.reached = namesOf(request).includes(at);
    if (seen.reached && kind === "ctrl-c") running.provider.cancel();
    return seen.reached && kind !== "ctrl-c";
  };
  const fault = simulator.faults.inject({
    kind: kind === "ctrl-c" ? "500" : kind,
    match: isDue,
    times: Infinity,
    forMs: lasting ? undefined : OUTAGE_MS,
  });
  stack.onStart = (run) => (running = run);
  // Fewer attempts fit into the provider's patience, which saves only the test's time.
  stack.onStatus = (status) => /trying again/.test(status) && simulator.clock.advance(lasting ? 120_000 : 5000);
  return { seen, struck: () => (kind === "ctrl-c" ? Number(seen.reached) : fault.struck) };
}

/** A login, the regeneration of a cloud-init drive, a pool's comment, and what a guest's shell does only once by itself. */
const HARMLESS = /^(POST \/access\/ticket|PUT .*\/cloudinit|PUT \/pools|POST .*\/agent\/(exec|ping|file-write))$/;

/** The writes that were sent again although PVE had acted on them, with no look in between. */
function blindRepeats(requests: LoggedRequest[]) {
  const text = (request?: LoggedRequest) => `${request?.method} ${request?.path}`;
  return requests
    .filter(({ fault }, index) => /lost-after|596/.test(fault) && text(requests[index]) === text(requests[index + 1]))
    .map(text)
    .filter((request) => isWrite(request) && !HARMLESS.test(request));
}

/** An endpoint that is down at a run's first request fails at once, as it is more likely mistyped. */
const isPassing = ({ at, kind, lasting }: Case) =>
  !lasting && kind !== "ctrl-c" && !(/node-offline|api-down/.test(kind) && at === "POST /access/ticket #1");

/** PVE locks what a failed destroy leaves of a container, and its API has no call that lifts the lock. */
const NEEDS_A_SHELL = /run "pct unlock (\d+); pct destroy \1 --purge" on (\w+)/;

/** A migration cannot go on to a node that leaves the cluster meanwhile. */
const LOST_ITS_TARGET = /Connection to the target node was lost/;

/** A successor that fails while its node is away cannot be removed, and the error says so. */
const LEFT_TO_THE_USER = /The unfinished (\d+) is in no state[^]*Delete it in PVE/;

/** Without quorum PVE renames a disk that it hands to another VM, and writes neither config. A rebuild then clones again. */
const startsOver = ({ cluster }: TestSimulator) =>
  cluster.tasks
    .all()
    .some(({ identity, exitstatus }) => String(identity.id).includes(">") && /Permission denied/.test(exitstatus));

/** A container's write leaves no log, so a later run has no proof of which volume it made without quorum. */
async function eraseAsWarned(simulator: TestSimulator, { warnings }: Run) {
  const [, vmid, node] = /"pct rescan --vmid (\d+)" on (\w+)/.exec(warnings.join("\n")) ?? [];
  if (!vmid) return;
  const config = JSON.stringify(guestOf(simulator, Number(vmid)).config);
  const path = `/nodes/${node}/storage/data/content`;
  for (const { volid } of await simulator.api.get(path, { vmid }))
    if (!config.includes(volid)) await simulator.api.delete(`${path}/${encodeURIComponent(volid)}`);
}

/** The next clean `up`. */
async function recover(simulator: TestSimulator, stack: Stack, failure: string) {
  const unfinished = guestOf(simulator, Number(LEFT_TO_THE_USER.exec(failure)?.[1] ?? 0));
  if (unfinished) {
    const path = `/nodes/${unfinished.node}/${unfinished.type}/${unfinished.vmid}`;
    if (unfinished.process) await simulator.api.post(`${path}/status/stop`);
    await simulator.api.delete(path, { purge: true });
  }
  await stack.apply().catch(async (error) => {
    const [, vmid, node] = NEEDS_A_SHELL.exec(error.message) ?? [];
    if (!vmid) throw error;
    expect(guestOf(simulator, Number(vmid)).config).toEqual({ lock: "destroyed" });
    delete guestOf(simulator, Number(vmid)).config.lock;
    await simulator.api.delete(`/nodes/${node}/lxc/${vmid}`, { purge: true });
    await stack.apply();
  });
}

/** Runs one case and makes every demand. Gives how many pairs of a fault and a request that covered. */
export const trial = (operation: Operation, fault: Case, clean: Awaited<ReturnType<typeof cleanRun>>) =>
  prepared(operation, async (simulator, stack, program) => {
    const before = { strangers: strangers(simulator), contents: contents(simulator) };
    const { seen, struck } = arm(simulator, stack, fault);
    const { error, run } = await stack.apply(program).then(
      (run) => ({ run, error: undefined }),
      (error) => ({ run: error.run as Run, error: error.message as string }),
    );
    simulator.faults.clear();
    stack.onStart = stack.onStatus = undefined;
    await simulator.cluster.tasks.idle();
    expect({ reached: seen.reached }).toEqual({ reached: true });
    if (struck() === 0) return 0;
    const covered = fault.at === EVERY_READ ? clean.requests.filter((request) => !isWrite(request)).length : 1;

    expect({ "blind repeats": blindRepeats(simulator.providerRequests()) }).toEqual({ "blind repeats": [] });
    expect(error ?? "").not.toMatch(/TypeError|ReferenceError|undefined|\[object/);
    if (fault.kind === "failed-task") {
      if (error) expect(error).toMatch(/Input\/output error|log of task/);
      expect({ pending: pendingKeys(simulator) }).toEqual({ pending: seen.pendingBefore });
    } else if (isPassing(fault) && !NEEDS_A_SHELL.test(error) && !LOST_ITS_TARGET.test(error)) {
      expect({ error }).toEqual({ error: undefined });
      const times = (tasks: string[], type: string) => tasks.filter((other) => other === type).length;
      const tasks = finishedTasks(simulator);
      const repeated = [...new Set(clean.tasks)].filter((type) => times(tasks, type) > times(clean.tasks, type));
      expect({ repeated }).toEqual({ repeated: startsOver(simulator) ? ["qmclone", "resize", "qmdestroy"] : [] });
      // A new ticket takes no time worth telling of, and a read needs no quorum.
      if (!/ticket|quorum|cut-off/.test(fault.kind)) expect(run.statuses.join("\n")).toMatch(/trying again|checking/);
    }

    if (fault.lasting) await eraseAsWarned(simulator, run);
    if (error)
      await recover(simulator, stack, error).catch((next) =>
        Promise.reject(new Error(`${next.message}\nAfter: ${error}`)),
      );
    await stack.expectSettled();
    expect(await inventory(simulator)).toEqual(clean.inventory);
    const guestsInState = Object.values(stack.state).flatMap(({ id }) => Number(id) || []);
    expect({ guests: ourGuests(simulator).map(({ vmid }) => vmid) }).toEqual({ guests: guestsInState });
    expect(contents(simulator)).toMatchObject(Object.fromEntries(clean.kept.map((key) => [key, before.contents[key]])));
    if (operation.verb !== "delete") operation.subject.check?.(simulator, stack, operation.verb);
    expect(strangers(simulator)).toEqual(before.strangers);
    expect(simulator.cluster.bugs).toEqual([]);
    return covered;
  });
