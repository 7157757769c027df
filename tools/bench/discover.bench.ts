import { startSimulator } from "../../simulator";
import { loadGuests } from "../../simulator/guests/loader";
import { inRoot } from "../paths";
import { connectionVariables } from "../project/project";
import { run } from "../support/process";
import { script } from "../support/script";
import { heading, inSeconds, median, row } from "./support/report";

const count = 500;
const runs = 3;

const configOf = (vmid: number): string =>
  [
    `name: guest-${vmid}`,
    "cores: 2",
    "memory: 2048",
    "net0: virtio=BC:24:11:00:00:01,bridge=vmbr0",
    `scsi0: data:${vmid}/vm-${vmid}-disk-0.raw,size=8G`,
  ].join("\n");

script(async () => {
  const simulator = await startSimulator({ nodes: 3 });
  try {
    const vmids = Array.from({ length: count }, (_, index) => 100 + index);
    await loadGuests(
      simulator.cluster,
      vmids.map((vmid) => ({ vmid, type: "qemu", text: configOf(vmid) })),
    );
    const env = { ...process.env, ...connectionVariables(simulator) };
    const seconds: number[] = [];
    for (let round = 0; round < runs; round++) {
      const started = performance.now();
      const { stdout } = await run(inRoot("bin/pulumi-proxmox"), ["discover", "--dry-run", "--json"], { env });
      seconds.push((performance.now() - started) / 1000);
      const found = (JSON.parse(stdout) as { resources: unknown[] }).resources.length;
      if (found !== count) throw new Error(`discover found ${found} of ${count} guests.`);
    }
    heading(`\`pulumi-proxmox discover\`, median of ${runs} runs`);
    row(`${count} guests on 3 nodes`, `${inSeconds(median(seconds))}, ${simulator.requests.length / runs} requests`);
  } finally {
    await simulator.stop();
  }
});
