import { scriptAllGuests } from "../../simulator/qemu";
import { container } from "../containers/support";
import { guestOf, vm } from "../support/vms";
import { secondsFor, useCluster } from "./support";

const setUp = useCluster();
const waiting = (waitFor: object) => ({ vmId: 100, node: "pve2", waitFor: { ...waitFor, timeout: "1h" } });
const agent = { enabled: true };

test.each([
  ["a VM's address", vm({ agent, ...waiting({ ipv4: true }) })],
  ["a VM's agent", vm({ agent, ...waiting({ agent: true }) })],
  ["a VM's command", vm({ agent, ...waiting({ command: ["true"] }) })],
  ["a container's address", container(waiting({ ipv4: true }))],
])("the wait for %s ends when the guest stops", async (_, guest) => {
  const { sim, stack } = setUp();
  scriptAllGuests(sim.cluster, { agentInstalled: false });
  stack.onStatus = (status) => /^waiting for/.test(status) && (guestOf(sim).process = undefined);
  const fails = () => expect(stack.apply({ guest })).rejects.toThrow(/100 has stopped during the wait/);
  expect(await secondsFor(sim, fails)).toBeLessThan(60);
});
