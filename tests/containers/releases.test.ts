import { useSimulator } from "../support/simulator";
import { Stack, asRoot } from "../support/stack";
import { container, guestOf, taskTypes } from "./support";

describe.each([
  [8, 1],
  [9, 0],
] as const)("on PVE %d", (pve, restarts) => {
  const sim = useSimulator({ pve });

  test(`a new device takes ${restarts} announced restarts`, async () => {
    const stack = new Stack(sim(), asRoot(sim()));
    await stack.apply({ web: container() });
    const { preview } = await stack.up({ web: container({ devices: { dev0: { path: "/dev/net/tun" } } }) });
    expect(preview.warnings).toHaveLength(restarts);
    expect(taskTypes(sim()).filter((type) => type === "vzshutdown")).toHaveLength(restarts);
    expect(guestOf(sim()).config.dev0).toContain("/dev/net/tun");
  });
});
