import { type Simulator, startSimulator } from "../../../simulator";
import { loadGuests } from "../../../simulator/guests/loader";
import { inRoot } from "../../paths";
import { connectionVariables } from "../../project/project";
import { run } from "../../support/process";

export const GUESTS = 500;

const configOf = (vmid: number): string =>
  [
    `name: guest-${vmid}`,
    "cores: 2",
    "memory: 2048",
    "net0: virtio=BC:24:11:00:00:01,bridge=vmbr0",
    `scsi0: data:${vmid}/vm-${vmid}-disk-0.raw,size=8G`,
  ].join("\n");

/** Runs `pulumi-proxmox` against the cluster, and gives what it printed. */
type Command = (...args: string[]) => Promise<string>;

/** Three simulated nodes in this process, with `GUESTS` VMs. */
export async function withManyGuests(work: (command: Command, simulator: Simulator) => Promise<void>): Promise<void> {
  const simulator = await startSimulator({ nodes: 3 });
  try {
    const vmids = Array.from({ length: GUESTS }, (_, index) => 100 + index);
    await loadGuests(
      simulator.cluster,
      vmids.map((vmid) => ({ vmid, type: "qemu", text: configOf(vmid) })),
    );
    const env = { ...process.env, ...connectionVariables(simulator) };
    await work(async (...args) => (await run(inRoot("bin/pulumi-proxmox"), args, { env })).stdout, simulator);
  } finally {
    await simulator.stop();
  }
}
