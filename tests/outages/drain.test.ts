import { haManager } from "../../simulator/ha";
import { osTemplate } from "../containers/support";
import { declare, type Program, ref } from "../support/stack";
import { guestOf, makeTemplate, vm } from "../support/vms";
import { useCluster } from "./support";

const setUp = useCluster();
const disks = { scsi0: { storage: "shared", size: "1G" } };
const container = (inputs = {}) =>
  declare("Container", { osTemplate, rootfs: { storage: "data", size: "1G" }, ...inputs });
const nodesOf = (...vmids: number[]) => vmids.map((vmid) => guestOf(setUp().sim, vmid).node);

/** Makes the guests on pve1, and then drains it. */
async function fill(program: Program) {
  const { stack } = setUp();
  stack.config.avoidNodes = ["pve2", "pve3"];
  await stack.apply(program);
  stack.config.avoidNodes = ["pve1"];
}

test("avoidNodes moves every guest that may move, spreads a group, and moves none back", async () => {
  const { sim, stack } = setUp();
  sim.cluster.node("pve2").memoryBytes *= 2;
  await fill({
    a: vm({ vmId: 100, disks, spreadGroup: "web" }),
    b: vm({ vmId: 101, disks, spreadGroup: "web" }),
    dns: container({ vmId: 102 }),
  });
  const { preview } = await stack.up();
  expect(preview.warnings.join("\n")).toMatch(
    /a: avoidNodes migrates the VM from pve1 to an allowed node \(pve[23], as things stand\) while it runs/,
  );
  expect(preview.warnings.join("\n")).toMatch(/dns: .*shut down for it/);
  expect([nodesOf(100, 101).sort(), nodesOf(102)]).toEqual([["pve2", "pve3"], ["pve2"]]);
  expect([100, 101, 102].every((vmid) => guestOf(sim, vmid).process)).toBe(true);

  stack.config.avoidNodes = [];
  expect((await stack.preview()).steps).toEqual({});
});

test.each([
  ["declares its node", vm({ vmId: 101, node: "pve1" }), "because it declares that node"],
  ["may use no other", vm({ vmId: 101, allowedNodes: ["pve1"] }), "no other node"],
  [
    "holds a local image",
    vm({ vmId: 101, cdroms: { ide2: { file: "local:iso/test.iso" } } }),
    "its ide2 holds local:iso/test.iso",
  ],
  ["may not restart", container({ vmId: 101, reboot: "never" }), 'reboot is "never"'],
])("a guest that %s is named in the preview, and holds up no other", async (_, stuck, reason) => {
  const { stack } = setUp();
  await fill({ free: vm({ vmId: 100, disks }), stuck });
  const { preview } = await stack.up();
  expect(Object.keys(preview.steps)).toEqual(["free"]);
  expect(preview.warnings.filter((line) => line.startsWith("stuck"))).toEqual([expect.stringContaining(reason)]);
  expect(nodesOf(100, 101)).toEqual(["pve2", "pve1"]);
});

test("a guest that cannot go still takes its other changes", async () => {
  const { sim, stack } = setUp();
  const stuck = (description: string) => ({
    stuck: vm({ vmId: 100, description, cdroms: { ide2: { file: "local:iso/test.iso" } } }),
  });
  await fill(stuck("old"));
  expect((await stack.up(stuck("new"))).warnings).toEqual([
    expect.stringContaining("avoidNodes cannot take the VM off pve1"),
  ]);
  expect(guestOf(sim)).toMatchObject({ node: "pve1", config: { description: "new" } });
});

test("the containers of a reboot group go down one at a time", async () => {
  const { sim, stack } = setUp();
  await fill({ a: container({ vmId: 100, rebootGroup: "dns" }), b: container({ vmId: 101, rebootGroup: "dns" }) });
  const before = sim.cluster.tasks.all().length;
  await stack.apply();
  const types = sim.cluster.tasks
    .all()
    .slice(before)
    .map(({ identity }) => identity.type);
  expect(types).toEqual(["vzshutdown", "vzmigrate", "vzstart", "vzshutdown", "vzmigrate", "vzstart"]);
});

test("new guests keep off avoided nodes and nodes in maintenance, even the node of their template", async () => {
  const { sim, stack } = setUp();
  await makeTemplate(sim);
  haManager(sim.cluster).setMaintenance("pve2", true);
  stack.config.avoidNodes = ["pve1"];
  await stack.up({ a: vm({ vmId: 100 }), b: vm({ vmId: 101, clone: { name: "ubuntu" } }) });
  expect(nodesOf(100, 101)).toEqual(["pve3", "pve3"]);
});

test("a misspelt node is pointed out once", async () => {
  const { stack } = setUp();
  await fill({ a: vm({ vmId: 100 }), b: vm({ vmId: 101 }) });
  stack.config.avoidNodes = ["pve-1"];
  expect((await stack.preview()).warnings).toEqual([
    expect.stringContaining('"pve-1", which is no node of the cluster'),
  ]);
});

describe("under HA", () => {
  const pair = (rule: object) => ({
    a: vm({ vmId: 100, disks }),
    b: vm({ vmId: 101, disks }),
    haA: declare("ha:Guest", { vmId: ref("a", "vmId") }),
    haB: declare("ha:Guest", { vmId: ref("b", "vmId") }),
    rule: declare("ha:Rule", { resources: [ref("haA", "sid"), ref("haB", "sid")], ...rule }),
  });
  async function settled(rule: object) {
    const { sim, stack } = setUp();
    await fill(pair(rule));
    await sim.clock.sleep(60_000);
    stack.config.avoidNodes = [];
    await stack.refresh();
    stack.config.avoidNodes = ["pve1"];
  }

  test.each([
    [{ nodes: ["pve1", "pve3"], strict: true }, ["pve3", "pve3"]],
    [{ affinity: "negative" }, ["pve2", "pve3"]],
    [{ affinity: "positive" }, ["pve2", "pve2"]],
  ])("the rule %j is honoured", async (rule, nodes) => {
    await settled(rule);
    await setUp().stack.up();
    await setUp().sim.clock.sleep(60_000);
    expect(nodesOf(100, 101).sort()).toEqual(nodes);
  });

  test("a guest that HA would take back stays, and the preview names the rule", async () => {
    await settled({ nodes: ["pve1:2", "pve2:1"] });
    const { steps, warnings } = await setUp().stack.preview();
    expect(steps).toEqual({});
    expect(warnings[0]).toContain('pve2 would lose it again, as the HA rule "rule" prefers pve1');
  });
});
