import { inRoot } from "../../tools/paths";
import type { EngineStack } from "./engine";
import type { TestSimulator } from "./simulator";

/** The template `ubuntu-2404` (9000), and the VM `wiki` (100) to import. */
export const exampleGuests = { guestsDir: inRoot("examples/guests") };

const guestIds = async ({ api }: TestSimulator) =>
  (await api.get("/nodes/pve1/qemu")).map(({ vmid }) => vmid).sort((a, b) => a - b);

/** What examples/clone must do, in whichever language it is written. Three CLI calls. */
export async function expectCloneScenario(stack: EngineStack, simulator: TestSimulator) {
  await stack.up();
  const { vmIds, macAddresses } = stack.plainOutputs() as { vmIds: number[]; macAddresses: string[] };
  expect(await guestIds(simulator)).toEqual([100, ...vmIds.toSorted(), 9000]);
  expect(vmIds).toHaveLength(3);
  for (const [index, vmId] of vmIds.entries()) {
    expect(await simulator.api.get(`/nodes/pve1/qemu/${vmId}/config`)).toMatchObject({
      name: `worker-${index + 1}`,
      cores: 2,
      memory: "2048",
      vga: "serial0",
      net0: `virtio=${macAddresses[index]},bridge=vmbr0,firewall=1`,
      net1: expect.stringContaining("bridge=vmbr1,mtu=1"),
    });
  }
  expect((await simulator.api.get("/pools/workers")).members).toHaveLength(3);

  await stack.expectEmptyPreview({ refresh: true });

  await stack.destroy();
  expect(await guestIds(simulator)).toEqual([100, 9000]);
}
