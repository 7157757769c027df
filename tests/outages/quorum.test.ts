import { tokenWith } from "../access/logins";
import { declare } from "../support/stack";
import { configOf, guestOf, guestVolumes, vm } from "../support/vms";
import { pointAt, requestsOf, useCluster } from "./support";

const setUp = useCluster();
const disk = (size: string) => ({ storage: "data", size });
const web = (inputs = {}) => ({
  web: vm({ vmId: 100, node: "pve1", started: false, disks: { scsi0: disk("1G") }, ...inputs }),
});

describe("an endpoint that was away while resources were made", () => {
  const program = { ...web(), team: declare("Pool") };
  beforeEach(async () => {
    const { sim, stack } = setUp();
    sim.cluster.node("pve3").cutOff = true;
    await stack.apply(program);
  });

  test("is passed over for a fallback that has quorum", async () => {
    const { sim, stack } = setUp();
    pointAt(stack, "pve3", "pve2");
    const { steps, warnings } = await stack.apply(program, { refresh: true });
    expect([steps, Object.keys(stack.state).sort()]).toEqual([{}, ["team", "web"]]);
    expect(warnings).toEqual([expect.stringContaining(`instead of ${sim.endpoints.pve3}, which has no quorum`)]);
  });

  test("is not believed without one, and state stays whole", async () => {
    const { stack } = setUp();
    pointAt(stack, "pve3");
    await expect(stack.refresh()).rejects.toThrow(/has no quorum.*cannot see pve1, pve2[^]*fallbackEndpoints/);
    await expect(stack.destroy()).rejects.toThrow(/has no quorum/);
    expect(Object.keys(stack.state).sort()).toEqual(["team", "web"]);
  });
});

test("a login that may not read the quorum judges it by the number of nodes", async () => {
  const { sim, stack } = setUp();
  stack.config.apiToken = await tokenWith(sim, { "/pool": ["Pool.Allocate", "Pool.Audit"] });
  sim.cluster.node("pve3").cutOff = true;
  await stack.up({ team: declare("Pool") });
  pointAt(stack, "pve3");
  await expect(stack.refresh()).rejects.toThrow(/seems to have no quorum[^]*Sys\.Audit/);
});

test.each([
  ["growing a disk", web({ disks: { scsi0: disk("2G") } })],
  ["adding a disk", web({ disks: { scsi0: disk("1G"), scsi1: disk("1G") } })],
  ["destroying", {}],
])("%s without quorum sends no write, and works once quorum is back", async (_, program) => {
  const { sim, stack } = setUp();
  await stack.apply(web());
  const writes = stack.writes();
  sim.cluster.quorate = false;
  await expect(stack.apply(program)).rejects.toThrow(/no quorum/);
  expect(stack.writes()).toEqual(writes);
  sim.cluster.quorate = true;
  await stack.up(program);
});

test("a node that answers but has left the cluster is sent no write", async () => {
  const { sim, stack } = setUp();
  await stack.apply(web({ node: "pve3" }));
  sim.cluster.node("pve3").cutOff = true;
  await expect(stack.apply(web({ node: "pve3", disks: { scsi0: disk("2G") } }))).rejects.toThrow("pve3 is offline");
  expect([configOf(sim).scsi0, guestVolumes(sim)]).toMatchObject([
    expect.stringContaining("size=1G"),
    [{ size: 1024 ** 3 }],
  ]);
});

test("a fallback takes over when the endpoint loses quorum in the middle of a run", async () => {
  const { sim, stack } = setUp();
  pointAt(stack, "pve3", "pve1");
  sim.faults.inject({ kind: "node-cut-off", node: "pve3", match: /^POST \/nodes\/pve1\/qemu$/ });
  await stack.up(web({ started: true }));
  expect(guestOf(sim).process).toBeDefined();
});

test("a whole refresh asks for the quorum once", async () => {
  const { sim, stack } = setUp();
  await stack.apply(Object.fromEntries([100, 101, 102].map((vmId) => [vmId, web({ vmId }).web])));
  sim.cluster.profile.roundTripMs = 15_000;
  const requests = await requestsOf(sim, () => stack.refresh());
  expect(requests.filter((line) => /\/(cluster\/status|nodes)$/.test(line))).toEqual(["GET /cluster/status"]);
});
