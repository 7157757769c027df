// Large stacks: requests, growth of time and memory, and a refresh beside bpg/terraform-provider-proxmox.
import { dirname } from "node:path";
import { bundleForExecutables, compileExecutable } from "../package/executable";
import type { Project } from "../project/project";
import { script } from "../support/script";
import { thisMachine } from "../toolchain/bun";
import { findPeer, type Peer, WITHOUT_BPG, withTofu } from "./support/bpg";
import { instantPace, recordedPace } from "./support/profile";
import { findBaseline, usePlugin, withStack } from "./support/pulumi";
import { heading, inSeconds, judge, numbersFrom, row, showRoutes } from "./support/report";
import { countRequests, type Measured, secondsOf, type Server, withServer } from "./support/server";
import { pluginUsage, type Usage } from "./support/usage";
import { bpgImports, pulumiProgram, vmsOf, type Workload } from "./support/workload";

/** Each goes over the VMs once. */
const commands = {
  up: ["up", "--yes", "--skip-preview"],
  preview: ["preview", "--expect-no-changes"],
  refresh: ["refresh", "--yes", "--skip-preview"],
  destroy: ["destroy", "--yes", "--skip-preview"],
};

type Command = keyof typeof commands;
type Result = Measured & Usage & { engineSeconds: number };
type Results = Record<Command, Result>;

const COMMANDS = Object.keys(commands) as Command[];

/** Beyond this, bpg's time is mostly the simulator's, which builds a list of all guests for each of its VMs. */
const MOST_FOR_BPG = 100;

/** A file backend rewrites the whole state at each step of these, which would hide all else. */
const changesAll = (command: Command): boolean => command === "up" || command === "destroy";

const runCommand = (project: Project, command: Command, env: NodeJS.ProcessEnv = {}): Promise<unknown> =>
  project.pulumi(commands[command], { env: { ...env, PULUMI_SKIP_CHECKPOINTS: String(changesAll(command)) } });

function bpgRefresh(peer: Peer, server: Server, vmIds: number[]): Promise<Measured> {
  return withTofu(peer, server.connection, bpgImports(vmIds), async (tofu) => {
    await server.measure(instantPace, vmIds.length, () => tofu("apply"));
    return server.measure(recordedPace, vmIds.length, () => tofu("apply", "-refresh-only"));
  });
}

async function measureFleet(workload: Workload, server: Server, ours: Project, idle: Project, peer?: Peer) {
  const { count } = workload;
  const measure = async (command: Command): Promise<Result> => {
    const engineSeconds = await secondsOf(() => runCommand(idle, command));
    const pace = changesAll(command) ? instantPace : recordedPace;
    const { result, ...usage } = await pluginUsage(ours.folder, (env) =>
      server.measure(pace, command === "destroy" ? 0 : count, () => runCommand(ours, command, env)),
    );
    const parts = `engine alone ${inSeconds(engineSeconds)}, plugin's CPU ${inSeconds(usage.cpuSeconds)}`;
    row(`\`${command}\``, `${inSeconds(result.seconds)} (${parts}), ${result.requests} requests`);
    showRoutes(command, result);
    return { ...result, ...usage, engineSeconds };
  };

  const [up, preview, refresh] = [await measure("up"), await measure("preview"), await measure("refresh")];
  const stateBytes = Buffer.byteLength(ours.stateText());
  const bpg = peer && (await bpgRefresh(peer, server, up.vmIds));
  const results: Results = { up, preview, refresh, destroy: await measure("destroy") };
  if (bpg) {
    row("Refresh with bpg", `${inSeconds(bpg.seconds)}, ${bpg.requests} requests`);
    showRoutes("refresh with bpg", bpg);
  }
  row("State file, per VM", `${(stateBytes / count / 1000).toFixed(1)} kB`);
  judgeFleet(workload, results, bpg);
  return results;
}

function judgeFleet(workload: Workload, results: Results, bpg?: Measured): void {
  const { refresh, preview } = results;
  const toAgents = countRequests(refresh, /\/agent\//);
  const agents = vmsOf(workload).filter(({ agent }) => agent).length;
  judge("Refresh: requests per VM", (refresh.requests - toAgents) / workload.count, "at most", 1.2);
  judge("Refresh: more per VM with an agent", toAgents / agents, "at most", 1);
  if (bpg) judge("Refresh: speed over bpg's", bpg.seconds / refresh.seconds, "at least", 3, "×");
  else if (workload.count <= MOST_FOR_BPG) row("Refresh: speed over bpg's", WITHOUT_BPG);
  judge("Preview: requests per VM", preview.requests / workload.count, "at most", 0);
  const peak = Math.max(...COMMANDS.map((command) => results[command].peakMegabytes));
  judge("The plugin's peak memory", peak, "at most", 200, " MB");
}

function upWith(workload: Workload, programs: string): Promise<Usage> {
  return withServer(workload, (server) =>
    withStack(pulumiProgram(workload), server.connection, (project) => {
      usePlugin(project, programs);
      return pluginUsage(project.folder, (env) =>
        server.measure(instantPace, workload.count, () => runCommand(project, "up", env)),
      );
    }),
  );
}

async function fleet(count: number, peer?: Peer, baseline?: string): Promise<Results> {
  const workload = { count, linked: true, fleet: true };
  heading(`${count} running VMs in ten pools`);
  const before = baseline && (await upWith(workload, baseline));
  await bundleForExecutables();
  const executable = await upWith(workload, dirname(await compileExecutable(thisMachine)));
  const results = await withServer(workload, (server) =>
    withStack(pulumiProgram(workload), server.connection, (ours) =>
      withStack(pulumiProgram(workload), undefined, (idle) => measureFleet(workload, server, ours, idle, peer)),
    ),
  );
  const { cpuSeconds, peakMegabytes } = executable;
  row("`up`: the self-contained plugin's CPU and memory", `${inSeconds(cpuSeconds)}, ${peakMegabytes.toFixed(0)} MB`);
  if (before) {
    const shares = [results.up, executable].map((usage) => `${(usage.cpuSeconds / before.cpuSeconds).toFixed(2)}×`);
    row(
      "`up`: CPU over the baseline's, on Node.js; self-contained",
      `${shares.join("; ")} of ${inSeconds(before.cpuSeconds)}`,
    );
  }
  return results;
}

function judgeGrowth(sizes: number[], results: Results[]): void {
  const [few, many, small, large] = [sizes[0], sizes.at(-1), results[0], results.at(-1)];
  if (!few || !many || !small || !large || many <= few) return;
  heading(`Growth from ${few} to ${many} VMs`);
  const share = ({ seconds, engineSeconds }: Result): number => seconds - engineSeconds;
  for (const command of COMMANDS) {
    const [before, after] = [small[command], large[command]];
    const label = `${command}: time beyond the engine's`;
    // Two runs of one command differ by this much, so a smaller share cannot be divided by.
    if (share(before) < before.seconds / 20) row(label, "lost in noise");
    else judge(label, share(after) / share(before), "at most", many / few, "×");
    judge(`${command}: the plugin's CPU time`, after.cpuSeconds / before.cpuSeconds, "at most", many / few, "×");
  }
}

script(async () => {
  const [peer, baseline] = [findPeer(), findBaseline()];
  const sizes = numbersFrom("FLEET", [100, 1000]);
  const results: Results[] = [];
  for (const count of sizes) results.push(await fleet(count, count <= MOST_FOR_BPG ? peer : undefined, baseline));
  judgeGrowth(sizes, results);
});
