// Creates, then destroys, started clones: against the floor, and beside bpg/terraform-provider-proxmox.
import { availableParallelism } from "node:os";
import type { Project } from "../project/project";
import { script } from "../support/script";
import { findPeer, type Peer, TOFU_PARALLELISM, WITHOUT_BPG, withTofu } from "./support/bpg";
import { recordedPace, TASK_MS } from "./support/profile";
import { findBaseline, usePlugin, withStack } from "./support/pulumi";
import { heading, inSeconds, judge, numbersFrom, row, showRoutes } from "./support/report";
import { secondsOf, type Server, withServer } from "./support/server";
import { bpgClones, pulumiProgram, type Workload } from "./support/workload";

/** OpenTofu's default, so that one run of bpg serves both comparisons. */
const EQUAL = TOFU_PARALLELISM;
const PULUMI_PARALLELISM = 4 * availableParallelism();
const atEqualParallelism = ["--parallel", String(EQUAL)];

/** Each tool plans and then acts. Neither refreshes first. */
interface Commands {
  create: () => Promise<unknown>;
  destroy: () => Promise<unknown>;
}

const pulumiCommands = (project: Project, args: string[]): Commands => ({
  create: () => project.pulumi(["up", "--yes"], { args }),
  destroy: () => project.pulumi(["destroy", "--yes"], { args }),
});

/** Prints a row, and gives its total. */
function show(label: string, create: number, destroy: number, more = ""): number {
  row(label, `${create.toFixed(1)} + ${destroy.toFixed(1)} = ${inSeconds(create + destroy)}${more}`);
  return create + destroy;
}

async function cycle(label: string, server: Server, count: number, { create, destroy }: Commands): Promise<number> {
  const created = await server.measure(recordedPace, count, create);
  const destroyed = await server.measure(recordedPace, 0, destroy);
  showRoutes("create", created);
  showRoutes("destroy", destroyed);
  const requests = (created.requests + destroyed.requests) / count;
  return show(label, created.seconds, destroyed.seconds, `, ${requests.toFixed(0)} requests a VM`);
}

function tasksAlone({ count, linked }: Workload): number {
  const inWaves = (ms: number): number => (Math.ceil(count / EQUAL) * ms) / 1000;
  const create = (linked ? TASK_MS.linkedClone : TASK_MS.fullClone) + TASK_MS.start;
  return show(`PVE's tasks alone, ${EQUAL} at a time`, inWaves(create), inWaves(TASK_MS.stop + TASK_MS.destroy));
}

function engineAlone(workload: Workload): Promise<number> {
  return withStack(pulumiProgram(workload), undefined, async (project) => {
    const { create, destroy } = pulumiCommands(project, atEqualParallelism);
    return show("The engine alone", await secondsOf(create), await secondsOf(destroy));
  });
}

function ours(workload: Workload, equal: boolean): Promise<number> {
  return withServer(workload, (server) =>
    withStack(pulumiProgram(workload), server.connection, async (project) => {
      if (equal) await project.setConfig({ "proxmox:concurrency": String(EQUAL) });
      const label = `pulumi-proxmox, ${equal ? `${EQUAL} at a time` : `defaults (${PULUMI_PARALLELISM} at a time)`}`;
      return cycle(label, server, workload.count, pulumiCommands(project, equal ? atEqualParallelism : []));
    }),
  );
}

function earlier(workload: Workload, baseline: string): Promise<number> {
  return withServer(workload, (server) =>
    withStack(pulumiProgram(workload), server.connection, (project) => {
      usePlugin(project, baseline);
      return cycle("The baseline's plugin, defaults", server, workload.count, pulumiCommands(project, []));
    }),
  );
}

function theirs(workload: Workload, peer: Peer): Promise<number> {
  return withServer(workload, (server) =>
    withTofu(peer, server.connection, bpgClones(workload), (tofu) =>
      cycle(`bpg, defaults (${EQUAL} at a time)`, server, workload.count, {
        create: () => tofu("apply"),
        destroy: () => tofu("destroy", "-refresh=false"),
      }),
    ),
  );
}

async function compare(workload: Workload, peer?: Peer, baseline?: string): Promise<void> {
  heading(`Create + destroy ${workload.count} started ${workload.linked ? "linked" : "full"} clones`);
  const floor = tasksAlone(workload) + (await engineAlone(workload));
  const [equal, defaults] = [await ours(workload, true), await ours(workload, false)];
  const bpg = peer && (await theirs(workload, peer));
  if (baseline) judge("Time over the baseline's", defaults / (await earlier(workload, baseline)), "at most", 1, "×");
  judge("Time over the floor", equal / floor, "at most", 1.15, "×");
  if (!bpg) return row("Speed over bpg's", WITHOUT_BPG);
  judge(`Speed over bpg's, both ${EQUAL} at a time`, bpg / equal, "at least", 1, "×");
  judge("Speed over bpg's, both at their defaults", bpg / defaults, "at least", 1, "×");
}

script(async () => {
  const [peer, baseline] = [findPeer(), findBaseline()];
  for (const count of numbersFrom("CLONES", [5, 20, 50])) await compare({ count, linked: true }, peer, baseline);
  for (const count of numbersFrom("FULL_CLONES", [20])) await compare({ count, linked: false }, peer, baseline);
});
