import { tokenWith } from "../access/logins";
import { container, diskVolumes } from "../containers/support";
import { declare } from "../support/stack";
import { configOf, guestOf, guestVolumes, vm } from "../support/vms";
import { pointAt, requestsOf, secondsFor, useCluster } from "./support";

const setUp = useCluster();
const disk = (size: string) => ({ storage: "data", size });
const web = (inputs = {}) => ({
  web: vm({ vmId: 100, node: "pve1", started: false, disks: { scsi0: disk("1G") }, ...inputs }),
});

describe.each([
  ["that it has no quorum", false],
  ["quorum still, as its corosync was stopped", true],
])("an endpoint that was away while resources were made, and reports %s,", (_, statusFrozen) => {
  const program = { ...web(), team: declare("Pool") };
  beforeEach(async () => {
    const { sim, stack } = setUp();
    Object.assign(sim.cluster.node("pve3"), { cutOff: true, statusFrozen });
    await stack.apply(program);
  });

  test("is passed over for a fallback that has quorum", async () => {
    const { sim, stack } = setUp();
    pointAt(stack, "pve3", "pve2");
    const { steps, warnings } = await stack.apply(program, { refresh: true });
    expect([steps, Object.keys(stack.state).sort()]).toEqual([{}, ["team", "web"]]);
    expect(warnings).toEqual([expect.stringContaining(`instead of ${sim.endpoints.pve3}, which has no quorum`)]);
  });

  test("takes no change, nor has a say in one", async () => {
    const { sim, stack } = setUp();
    const changed = { ...web({ disks: { scsi0: disk("2G") } }), db: vm({ node: "pve2", started: false }) };
    pointAt(stack, "pve3");
    const writes = stack.writes();
    await expect(stack.apply(changed)).rejects.toThrow(/web: .*has no quorum/);
    expect(stack.writes()).toEqual(writes);
    pointAt(stack, "pve3", "pve2");
    await stack.apply(changed);
    expect([configOf(sim).scsi0, stack.outputs("db").vmId]).toEqual([expect.stringContaining("size=2G"), 101]);
    expect(await sim.api.get("/pools")).toEqual([]);
  });

  test("is not believed without one, and state stays whole", async () => {
    const { sim, stack } = setUp();
    pointAt(stack, "pve3");
    const fails = () => expect(stack.refresh()).rejects.toThrow(/has no quorum[^]*fallbackEndpoints/);
    expect(await secondsFor(sim, fails)).toBeLessThan(60);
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

describe("quorum is lost between the look and a write that allocates", () => {
  const more = web({ disks: { scsi0: disk("1G"), scsi1: disk("1G") }, cloudInit: { user: "ops" } });

  test.each([
    ["goes on", more, 3],
    ["destroys the VM", {}, 0],
  ])("what PVE made is erased by a later run that %s", async (_, program, volumes) => {
    const { sim, stack } = setUp();
    await stack.apply(web());
    sim.faults.inject({ kind: "no-quorum", match: /^POST .*\/config$/ });
    await expect(stack.apply(more)).rejects.toThrow(/no quorum/);
    expect(guestVolumes(sim)).toHaveLength(3);
    sim.faults.clear();
    await stack.up(program);
    expect(guestVolumes(sim)).toHaveLength(volumes);
  });

  test("a container's new volume is erased when quorum returns, and one made by hand is not", async () => {
    const { sim, stack } = setUp();
    await stack.apply({ dns: container() });
    await sim.api.post("/nodes/pve1/storage/data/content", { vmid: 100, filename: "vm-100-mine.raw", size: "1G" });
    sim.faults.inject({ kind: "no-quorum", match: /^PUT .*\/config$/, forMs: 20_000 });
    await stack.up({ dns: container({ mountPoints: { mp0: { ...disk("1G"), path: "/srv" } } }) });
    expect(diskVolumes(sim)).toEqual(["disk-0", "disk-1", "mine"].map((name) => `data:100/vm-100-${name}.raw`));
  });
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

test("a whole refresh asks for the quorum once, and asks HA too only if something seems gone", async () => {
  const { sim, stack } = setUp();
  await stack.apply(Object.fromEntries([100, 101, 102].map((vmId) => [vmId, web({ vmId }).web])));
  sim.cluster.profile.roundTripMs = 15_000;
  const requests = await requestsOf(sim, () => stack.refresh());
  expect(requests.filter((line) => /\/(cluster\/status|nodes|current)$/.test(line))).toEqual(["GET /cluster/status"]);

  await sim.api.delete("/nodes/pve1/qemu/101");
  await sim.api.delete("/nodes/pve1/qemu/102");
  expect((await requestsOf(sim, () => stack.refresh())).filter((line) => line.includes("status"))).toEqual([
    "GET /cluster/status",
    "GET /cluster/ha/status/current",
  ]);
});
