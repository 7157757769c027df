// The fixed cost of a command: a preview without changes under each runtime, beside one that uses no provider.
import { cpSync, existsSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { RUNTIMES, type Runtime } from "../../provider/cli/init/runtime";
import type { Project } from "../project/project";
import { script } from "../support/script";
import { ensureBun } from "../toolchain/bun";
import { ensureEngine } from "../toolchain/engine";
import { instantPace } from "./support/profile";
import { withStack, writeProject } from "./support/pulumi";
import { heading, judge, median, numbersFrom, row } from "./support/report";
import { secondsOf, withServer } from "./support/server";
import { pulumiProgram } from "./support/workload";

const workload = { count: 20, linked: true };
const vms = pulumiProgram(workload);
const components = `import * as pulumi from "@pulumi/pulumi";
for (let n = 0; n < ${workload.count}; n++) new pulumi.ComponentResource("bench:index:Empty", \`vm-\${n}\`);`;

async function compare(runtime: Runtime, runs: number, subjects: [Project, string][]): Promise<void> {
  const path = runtime === "bun" ? [dirname(await ensureBun())] : [];
  const samples = subjects.map(([project, program]) => {
    writeProject(project.folder, program, runtime);
    return { project, times: [] as number[] };
  });
  // Interleaved, so that a change in the machine's load hits all alike.
  for (let round = 0; round < runs; round++) {
    for (const { project, times } of samples) {
      const env = { PATH: [...path, project.env.PATH].join(delimiter) };
      times.push(await secondsOf(() => project.pulumi(["preview", "--expect-no-changes"], { env })));
    }
  }
  const [empty = NaN, idle = NaN, ours = NaN] = samples.map(({ times }) => median(times));
  row(
    `${runtime}: components; VMs with an idle provider; VMs`,
    [empty, idle, ours].map((s) => `${s.toFixed(2)} s`).join("; "),
  );
  judge(`${runtime}: VMs over components`, ours / empty, "at most", 1.15, "×");
}

script(async () => {
  const [runs = 5] = numbersFrom("RUNS", [5]);
  const hasBunHost = existsSync(join(await ensureEngine(), "pulumi-language-bun"));
  heading(`A preview of ${workload.count} unchanged resources, median of ${runs} runs`);
  await withServer(workload, (server) =>
    withStack(components, undefined, (empty) =>
      withStack(vms, undefined, (idle) =>
        withStack(vms, server.connection, async (ours) => {
          await server.measure(instantPace, workload.count, () => Promise.all([empty, ours].map((each) => each.up())));
          // The engine and the program handle each VM's outputs whatever the provider does.
          // The state's salt must be that of the settings, or Pulumi derives two keys.
          cpSync(join(ours.folder, "Pulumi.dev.yaml"), join(idle.folder, "Pulumi.dev.yaml"));
          await idle.importStack(await ours.exportStack());
          for (const runtime of RUNTIMES) {
            if (runtime === "bun" && !hasBunHost) row(runtime, "skipped without Pulumi's own hosts");
            else
              await compare(runtime, runs, [
                [empty, components],
                [idle, vms],
                [ours, vms],
              ]);
          }
        }),
      ),
    ),
  );
});
