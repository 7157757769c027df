import { findGuest } from "../../simulator/guests/store";
import { declare, useStack } from "../support/stack";

const context = useStack({ nodes: 3 });
const RULE = "/cluster/ha/rules/away";
const rule = (inputs) => ({ away: declare("ha:Rule", { resources: ["vm:100"], ...inputs }) });

beforeEach(async () => {
  const { api } = context().sim;
  await api.post("/nodes/pve1/qemu", { vmid: 100 });
  await api.post("/cluster/ha/resources", { sid: "vm:100" });
});

test("a rule keeps a guest off nodes, and prefers them again once the affinity is no longer declared", async () => {
  const { stack, sim } = context();
  await stack.up(rule({ nodes: ["pve1", "pve2"], affinity: "negative", strict: true }));
  await sim.clock.sleep(120_000);
  expect(findGuest(sim.cluster, 100).node).toBe("pve3");
  expect((await stack.expectImportable()).away.inputs).toMatchObject({ affinity: "negative" });

  expect((await stack.up(rule({ nodes: ["pve1"] }))).steps).toMatchObject({ away: { op: "update" } });
  expect(await sim.api.get(RULE)).not.toHaveProperty("affinity");
});

test("the default affinity is never sent, which an older PVE would refuse, nor imported", async () => {
  const { stack, sim } = context();
  await stack.up(rule({ nodes: ["pve1"], affinity: "positive" }));
  expect(await sim.api.get(RULE)).not.toHaveProperty("affinity");
  await sim.api.put(RULE, { type: "node-affinity", affinity: "positive" });
  expect((await stack.expectImportable()).away.inputs).not.toHaveProperty("affinity");
});
