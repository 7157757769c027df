import { findGuest } from "../../simulator/guests/store";
import { haManager } from "../../simulator/ha";
import { addGuests } from "./scenarios";
import { useSimulator } from "../support/simulator";
import { declare, ref, Stack } from "../support/stack";

describe("on PVE 9", () => {
  const sim = useSimulator({ nodes: 3 });
  const taskTypes = () =>
    sim()
      .cluster.tasks.all()
      .map(({ identity }) => identity.type);
  const underHa = (vm = {}) => ({
    vm: declare("VirtualMachine", { vmId: 100, node: "pve1", ...vm }),
    ha: declare("ha:Guest", { vmId: ref("vm", "vmId") }),
  });

  test("a group is refused in preview, which explains node-affinity rules", async () => {
    await addGuests(sim());
    const stack = new Stack(sim());
    await expect(stack.preview({ db: declare("ha:Guest", { vmId: 100, group: "fast" }) })).rejects.toThrow(
      /db: group cannot be set\. PVE 9 has replaced HA groups with rules.*node-affinity.*ha\.Rule.*"ha-group-fast"/,
    );
    await expect(stack.preview({ fast: declare("ha:Group", { nodes: ["pve1"] }) })).rejects.toThrow(/ha\.Rule/);
  });

  test("a guest under HA is restarted, migrated, stopped, started and destroyed through HA", async () => {
    const stack = new Stack(sim());
    const guest = () => findGuest(sim().cluster, 100);
    await stack.up(underHa());

    await stack.up(underHa({ cpu: { cores: 4 } }));
    expect([guest().config.cores, guest().pending, Boolean(guest().process)]).toEqual(["4", {}, true]);

    await stack.up(underHa({ cpu: { cores: 4 }, node: "pve2" }));
    expect([guest().node, Boolean(guest().process)]).toEqual(["pve2", true]);

    await stack.up(underHa({ cpu: { cores: 4 }, node: "pve2", started: false }));
    expect(guest().process).toBeUndefined();
    await stack.up(underHa({ cpu: { cores: 4 }, node: "pve2", started: true }));
    expect(guest().process).toBeDefined();
    expect(taskTypes()).toEqual(expect.arrayContaining(["hamigrate", "hastop", "hastart"]));

    await stack.destroy();
    expect([guest(), await sim().api.get("/cluster/ha/resources")]).toEqual([undefined, []]);
  });

  test.each([
    ["VirtualMachine", "vm", {}],
    ["Container", "ct", { osTemplate: "local:vztmpl/debian-tiny.tar.gz", rootfs: { storage: "data", size: "1G" } }],
  ])("a running %s that was put under HA by hand is migrated and destroyed", async (type, prefix, inputs) => {
    const stack = new Stack(sim());
    await stack.up({ web: declare(type, { vmId: 100, node: "pve1", ...inputs }) });
    await sim().api.post("/cluster/ha/resources", { sid: `${prefix}:100` });
    await stack.up({ web: declare(type, { vmId: 100, node: "pve3", ...inputs }) });
    expect(findGuest(sim().cluster, 100)).toMatchObject({ node: "pve3", process: expect.anything() });
    await stack.destroy();
    expect([findGuest(sim().cluster, 100), await sim().api.get("/cluster/ha/resources")]).toEqual([undefined, []]);
  });

  test("a guest that HA rescues from a failed node is followed", async () => {
    const stack = new Stack(sim());
    const program = underHa({ node: undefined, allowedNodes: ["pve2", "pve3"] });
    await stack.up(program);
    const failed = findGuest(sim().cluster, 100).node;
    await sim().api.post("/cluster/ha/rules", {
      rule: "pair",
      type: "node-affinity",
      resources: "vm:100",
      nodes: "pve2,pve3",
    });
    sim().cluster.node(failed).online = false;
    haManager(sim().cluster).wake();
    await sim().clock.sleep(180_000);
    await stack.refresh();
    expect(stack.outputs("vm").node).toBe(failed === "pve2" ? "pve3" : "pve2");
    expect((await stack.preview(program)).steps).toEqual({});
  });

  test("the first rule that keeps guests apart waits for HA to elect its manager", async () => {
    await addGuests(sim());
    const members = { a: declare("ha:Guest", { vmId: 100 }), b: declare("ha:Guest", { vmId: 101 }) };
    const apart = declare("ha:Rule", { resources: [ref("a", "sid"), ref("b", "sid")], affinity: "negative" });
    haManager(sim().cluster).paused = true;
    const stack = new Stack(sim());
    stack.onStatus = (status) => {
      if (status.includes("elect its manager")) Object.assign(haManager(sim().cluster), { paused: false }).wake();
    };
    await stack.up({ ...members, apart });
    expect(await sim().api.get("/cluster/ha/rules")).toMatchObject([{ rule: "apart" }]);
  });

  test("joining HA does not start a stopped guest", async () => {
    await new Stack(sim()).up(underHa({ started: false }));
    await sim().clock.sleep(60_000);
    expect(taskTypes()).not.toContain("qmstart");
  });

  test("a declared state that stops a running guest is announced", async () => {
    await sim().api.post("/nodes/pve1/qemu", { vmid: 100 });
    await sim().api.post("/nodes/pve1/qemu/100/status/start");
    const { warnings } = await new Stack(sim()).preview({ ha: declare("ha:Guest", { vmId: 100, state: "stopped" }) });
    expect(JSON.stringify(warnings)).toMatch(/state makes HA shut the guest down/);
  });

  test("leaving HA does not delete a rule that the program does not manage", async () => {
    await addGuests(sim());
    const stack = new Stack(sim());
    await stack.up({ ha: declare("ha:Guest", { vmId: 100 }) });
    await sim().api.post("/cluster/ha/rules", {
      rule: "theirs",
      type: "node-affinity",
      resources: "vm:100",
      nodes: "pve1",
    });
    const { warnings } = await stack.destroy();
    expect(await sim().api.get("/cluster/ha/rules")).toMatchObject([{ rule: "theirs", resources: "vm:100" }]);
    expect(JSON.stringify(warnings)).toMatch(/theirs.* still names vm:100/);
  });

  test.each([
    [{ nodes: ["pve1", "pve9:2"] }, /nodes names pve9, but the cluster's nodes are pve1, pve2, pve3/],
    [{ nodes: ["pve1", "pve1:2"] }, /each named once/],
    [{}, /takes nodes, or an affinity/],
    [{ nodes: ["pve1:2"], affinity: "negative" }, /cannot have priorities/],
    [{ nodes: ["pve1", "pve2", "pve3"], affinity: "negative" }, /names every node/],
    [{ affinity: "negative" }, /two guests or more/],
    [{ affinity: "negative", resources: ["vm:100", "vm:101", "vm:102", "vm:103"] }, /4 guests to keep apart/],
    [{ nodes: ["pve1"], resources: ["100"] }, /the sid output of an ha\.Guest/],
  ])("the rule %j is refused in preview", async (inputs, message) => {
    const rule = declare("ha:Rule", { resources: ["vm:100"], ...inputs });
    await expect(new Stack(sim()).preview({ rule })).rejects.toThrow(message);
  });
});

describe("on PVE 8", () => {
  const sim = useSimulator({ pve: 8 });

  test("a rule is refused in preview, which names groups", async () => {
    const rule = declare("ha:Rule", { resources: ["vm:100"], nodes: ["pve1"] });
    await expect(new Stack(sim()).preview({ rule })).rejects.toThrow(
      /HA rules need PVE 9\.0.*\(8\.4.*proxmox\.ha\.Group/,
    );
  });

  test.each([
    ["ha:Guest", { vmId: 100, failback: false }, /failback needs PVE 9\.0/],
    ["cluster:Options", { replication: { type: "insecure" } }, /replication\.type needs PVE 9\.0/],
    ["cluster:Options", { scheduler: { mode: "dynamic" } }, /"dynamic" needs PVE 9\.2/],
    ["cluster:MetricsServer", { type: "opentelemetry", server: "otel.example.com", port: 4318 }, /needs PVE 9\.0/],
  ])("%s with %j names the version that it needs", async (type, inputs, message) => {
    await expect(new Stack(sim()).preview({ subject: declare(type, inputs) })).rejects.toThrow(message);
  });
});
