import { container } from "../containers/support";
import { useStack } from "../support/stack";
import { guestOf, vm } from "../support/vms";

const use = useStack();

describe.each([
  ["qemu", vm],
  ["lxc", container],
])("a %s guest with requireFirewall", (type, declare) => {
  const path = `/nodes/pve1/${type}/100/firewall/options`;
  const it = (inputs = {}) => ({
    it: declare({
      vmId: 100,
      requireFirewall: true,
      networks: { net0: { bridge: "vmbr0", firewall: true } },
      ...inputs,
    }),
  });
  const switchCluster = (enable) => use().sim.api.put("/cluster/firewall/options", { enable });

  test("first runs when PVE has had the time to load its firewall", async () => {
    const { sim, stack } = use();
    await switchCluster(true);
    let switchedAt;
    const see = (request) => void (request.method === "PUT" && request.path === path && (switchedAt = sim.clock.now()));
    sim.faults.inject({ kind: "500", match: (request) => Boolean(see(request)) });
    await stack.up(it());
    expect(await sim.api.get(path)).toMatchObject({ enable: 1 });
    expect(guestOf(sim).process.startedAt - switchedAt).toBeGreaterThan(10_000);
  });

  test("stays stopped until the cluster's firewall is on", async () => {
    const { sim, stack } = use();
    await expect(stack.apply(it())).rejects.toThrow(/the cluster's firewall is off.*dependsOn/);
    expect(guestOf(sim).process).toBeUndefined();
    await switchCluster(true);
    await stack.up(it());
    expect(guestOf(sim).process).toBeDefined();
  });

  test("is not started once its own has been switched off", async () => {
    const { sim, stack } = use();
    await switchCluster(true);
    await stack.up(it({ started: false }));
    await sim.api.put(path, { enable: false });
    await expect(stack.apply(it({ started: true }))).rejects.toThrow("its own firewall is off");
    expect(guestOf(sim).process).toBeUndefined();
  });

  test("is refused a card that is not filtered", () =>
    expect(use().stack.preview(it({ networks: { net0: { bridge: "vmbr0" } } }))).rejects.toThrow(
      "networks.net0.firewall must be true",
    ));
});
