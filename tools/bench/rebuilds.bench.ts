// Rebuilds linked clones onto another template, and times how long each is down beside PVE's own work.
import { type Simulator, startSimulator } from "../../simulator";
import { loadGuests } from "../../simulator/guests/loader";
import { findGuest } from "../../simulator/guests/store";
import { linkPackages, writeTranspiledProgram, writeTranspiledProject } from "../project/node";
import { Project, connectionVariables } from "../project/project";
import { script } from "../support/script";
import { ensureEngine } from "../toolchain/engine";
import { TASK_MS, recordedPace } from "./support/profile";
import { heading, judge, median, numbersFrom, row } from "./support/report";

const TEMPLATES = [9000, 9001];
/** The simulator's own figure, as no recording has the shutdown of a real system. */
const SHUTDOWN_MS = 500;

const program = (count: number, template: number): string => `
for (let vmId = 200; vmId < 200 + ${count}; vmId++) {
  new proxmox.VirtualMachine("node-" + vmId, {
    vmId,
    clone: { vmId: ${template}, linked: true },
    cpu: { cores: 2 },
    disks: { scsi0: { size: "20G" }, scsi1: { storage: "data", size: "10G" } },
    onSourceChange: "rebuild",
    rebootGroup: "fleet",
  });
}`;

const templateConfig = (vmid: number): string =>
  `template: 1\nmemory: ${vmid - 7000}\nboot: order=scsi0\nnet0: virtio=BC:24:11:00:90:0${vmid % 10},bridge=vmbr0\n` +
  `scsi0: data:${vmid}/base-${vmid}-disk-0.qcow2,size=4G\n`;

/** From the request for its shutdown until it runs again. */
function downtimeMs({ cluster }: Simulator, vmid: number, shutdowns: ReadonlyMap<number, number>): number {
  const { process, config } = findGuest(cluster, vmid) ?? {};
  if (!process || !config?.scsi0?.includes("base-9001"))
    throw new Error(`VM ${vmid} does not run on the new template.`);
  return process.startedAt - (shutdowns.get(vmid) ?? NaN);
}

async function measure(count: number): Promise<void> {
  const profile = { ...recordedPace, durations: { ...recordedPace.durations, "guest-shutdown": SHUTDOWN_MS } };
  const simulator = await startSimulator({ profile });
  const { cluster, faults } = simulator;
  const project = new Project(await ensureEngine(), {
    ...connectionVariables(simulator),
    PULUMI_NODEJS_TRANSPILE_ONLY: "true",
  });
  const shutdowns = new Map<number, number>();
  const see = ({ path }: { path: string }): boolean => {
    const vmid = /qemu\/(\d+)\/status\/shutdown$/.exec(path)?.[1];
    if (vmid) shutdowns.set(Number(vmid), cluster.clock.now());
    return false;
  };
  try {
    await loadGuests(
      cluster,
      TEMPLATES.map((vmid) => ({ vmid, type: "qemu", text: templateConfig(vmid) })),
    );
    faults.inject({ kind: "500", match: see });
    writeTranspiledProject(project.folder, "rebuilds");
    linkPackages(project.folder);
    await project.createStack();
    for (const template of TEMPLATES) {
      writeTranspiledProgram(project.folder, program(count, template));
      await project.up({ args: ["--skip-preview"] });
    }
    const times = Array.from({ length: count }, (_, index) => downtimeMs(simulator, 200 + index, shutdowns));
    const floor = SHUTDOWN_MS + 2 * (recordedPace.writeMs ?? 0) + TASK_MS.start;
    row("PVE's own shutdown, swap and start", `${floor} ms`);
    row("Downtime, median and longest", `${Math.round(median(times))} ms, ${Math.round(Math.max(...times))} ms`);
    judge("The longest over PVE's own", Math.max(...times) / floor, "at most", 1.15, "×");
  } finally {
    project.dispose();
    await simulator.stop();
  }
}

script(async () => {
  for (const count of numbersFrom("CLONES", [10])) {
    heading(`Rebuild ${count} linked clones`);
    await measure(count);
  }
});
