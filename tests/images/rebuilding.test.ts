import { scriptCommands } from "../../simulator/inside";
import { dataOf, volumesOf } from "../../simulator/storage";
import { osOf, scriptsIn } from "../inside/support";
import { useStack } from "../support/stack";
import { byHand, configOf, dataIn, guestOf, guestVolumes, makeTemplate, vm } from "../support/vms";
import { follower, guestIds, makeReleases, releaseOf, watchDowntime } from "./support";

const use = useStack({ nodes: 2 });
const ownVolumes = (sim) => guestVolumes(sim).flatMap(({ owner, volid }) => (owner < 9000 ? [volid] : []));
const withData = { cpu: { cores: 4 }, disks: { scsi0: { size: "20G" }, scsi1: { storage: "data", size: "5G" } } };
const withoutIds = ({ name, net0, smbios1, vmgenid, meta, ...config }: Record<string, string>) =>
  JSON.parse(JSON.stringify(config).replace(/\d+\/vm-\d+-(disk-\d|cloudinit)/g, ""));

beforeEach(() => makeReleases(use().sim));

test.each([true, false])(
  "a VM becomes a fresh clone, and keeps its identity and its data (linked: %s)",
  async (linked) => {
    const { sim, stack } = use();
    const inputs = (name) => ({ ...withData, node: "pve1", clone: { name, linked } });
    await stack.up({ it: follower("v1", inputs("v1")) });
    await sim.api.post("/nodes/pve1/qemu/100/firewall/rules", { type: "in", action: "ACCEPT" });
    const [before, data, { revision }] = [configOf(sim), dataIn(sim, "scsi1"), stack.outputs("it")];

    const program = { it: follower("v2", inputs("v2")), fresh: follower("v2", { ...inputs("v2"), vmId: 200 }) };
    const { steps, preview } = await stack.up(program);
    expect(steps.it.op).toBe("update");
    expect(preview.warnings.filter((line) => line.includes("ERASED"))).toEqual([
      expect.stringContaining(before.scsi0.split(",")[0]),
    ]);
    expect(preview.outputs("it").revision).toBeUndefined();
    expect(withoutIds(configOf(sim))).toEqual(withoutIds(configOf(sim, 200)));
    expect(configOf(sim)).toMatchObject({ net0: before.net0, smbios1: before.smbios1, name: "it", memory: "2048" });
    expect([releaseOf(sim), dataIn(sim, "scsi1"), osOf(sim).boots]).toEqual(["v2", data, 2]);
    expect(await sim.api.get("/nodes/pve1/qemu/100/firewall/rules")).toHaveLength(1);
    expect([guestIds(sim), ownVolumes(sim).length]).toEqual([[100, 200, 9000, 9001, 9002], 6]);
    expect(stack.outputs("it").revision).not.toBe(revision);

    // The new source is its baseline.
    await byHand(sim, { memory: 512 });
    await stack.refresh();
    await stack.up({ it: follower("v2", { ...inputs("v2"), undeclared: "revert" }) });
    expect(configOf(sim).memory).toBe("2048");
  },
);

test("a system that does not come up is rolled back, and its group stops", async () => {
  const { sim, stack } = use();
  const hooks = { rebootGroup: "etcd", beforeStop: { run: "drain" }, afterStart: { run: "uncordon" }, ...withData };
  const fleet = (source) =>
    Object.fromEntries([101, 102, 103].map((vmId) => [`n${vmId}`, follower(source, { vmId, ...hooks })]));
  await stack.up(fleet("v1"));
  const all = () => [[101, 102, 103].map((vmid) => configOf(sim, vmid)), ownVolumes(sim), guestIds(sim)];
  const before = all();
  const downtime = watchDowntime(sim, ["n101", "n102", "n103"]);

  const failure = await stack.apply(fleet("v3")).catch(({ message }) => message);
  expect(failure).toMatch(/the agent of VM \d+ in vain[^]*is back on its old disks, and runs/);
  expect(failure.match(/Left as it is/g)).toHaveLength(2);
  expect(all()).toEqual(before);
  expect([101, 102, 103].flatMap((vmid) => scriptsIn(sim, vmid))).toEqual(["drain", "uncordon"]);
  expect([101, 102, 103].map((vmid) => releaseOf(sim, vmid) + Boolean(guestOf(sim, vmid).process))).toEqual(
    Array(3).fill("v1true"),
  );

  await stack.fork().up(fleet("v1"));
  await stack.up(fleet("v2"));
  expect([[101, 102, 103].map((vmid) => releaseOf(sim, vmid)), downtime.most]).toEqual([["v2", "v2", "v2"], 1]);
});

test("provision runs again after a rebuild, and its failure keeps the old disk until it is mended", async () => {
  const { sim, stack } = use();
  const inputs = { provision: [{ run: "first" }, { run: "second" }] };
  await stack.up({ it: follower("v1", inputs) });
  scriptCommands(sim.cluster, { match: "second", exitCode: 1 });
  await expect(stack.apply({ it: follower("v2", inputs) })).rejects.toThrow("provision[1] exited with 1");
  expect([releaseOf(sim), stack.outputs("it").unusedDisks.length, guestIds(sim).length]).toEqual(["v2", 1, 4]);
  scriptCommands(sim.cluster, { match: "second" });
  await stack.up();
  expect(scriptsIn(sim).filter((script) => !script.includes("cloud-init"))).toEqual([
    "first",
    "second",
    "first",
    "second",
    "second",
  ]);
  expect([osOf(sim).boots, stack.outputs("it").unusedDisks]).toEqual([2, []]);
});

test("by default a new source changes nothing, and the preview names the way", async () => {
  const { sim, stack } = use();
  await stack.up({ it: follower("v1", { onSourceChange: undefined }) });
  const { preview } = await stack.up({ it: follower("v2", { onSourceChange: undefined }) });
  expect(preview.warnings).toEqual([expect.stringContaining('onSourceChange: "rebuild"')]);
  await stack.up({ it: follower("v2", { sourceRevision: "first stated" }) });
  expect([releaseOf(sim), osOf(sim).boots]).toEqual(["v1", 1]);
});

test("of a VM's imported disks, only that whose source changed is made anew", async () => {
  const { sim, stack } = use();
  for (const name of ["a", "b", "seed"])
    volumesOf(sim.cluster).add("pve1", `local:import/${name}.raw`, { data: dataOf(name), size: 2 ** 20 });
  const disk = (name) => ({ storage: "data", importFrom: `local:import/${name}.raw`, size: "2G", discard: true });
  const it = (name) =>
    vm({ vmId: 100, node: "pve1", disks: { scsi0: disk(name), scsi1: disk("seed") }, onSourceChange: "rebuild" });
  await stack.up({ it: it("a") });
  const { scsi0, ...rest } = configOf(sim);
  await stack.up({ it: it("b") });
  expect(configOf(sim)).toEqual({ ...rest, scsi0: expect.stringMatching(/discard=on,size=2G$/) });
  expect([dataIn(sim, "scsi0"), ownVolumes(sim).length]).toEqual([dataOf("b").id, 2]);
});

test("a VM on another node than its source gets its disks where it is, and a stopped one stays stopped", async () => {
  const { sim, stack } = use();
  const it = (name) => follower(name, { node: "pve2", started: false, clone: { name, storage: "data2" } });
  await stack.up({ it: it("v1") });
  await stack.up({ it: it("v2") });
  expect([releaseOf(sim), guestOf(sim).node, osOf(sim).boots, configOf(sim).scsi0]).toEqual([
    "v2",
    "pve2",
    0,
    expect.stringMatching(/^data2:/),
  ]);
});

test("firmware state, a CD-ROM and protection come with the new source", async () => {
  const { sim, stack } = use();
  const extras = {
    bios: "ovmf",
    efidisk0: "data:1",
    tpmstate0: "data:1,version=v2.0",
    ide0: "none,media=cdrom",
    protection: 1,
  };
  await makeTemplate(sim, { name: "uefi", boot: "order=scsi0", ...extras }, { vmid: 9003 });
  await stack.up({ it: follower("v1") });
  await stack.up({ it: follower("uefi") });
  expect(configOf(sim)).toMatchObject({ bios: "ovmf", boot: "order=scsi0", ide0: "none,media=cdrom", protection: "1" });
  expect(ownVolumes(sim)).toHaveLength(4);
  await expect(stack.preview({ it: follower("v2") })).rejects.toThrow("Declare protection: false");
  await stack.up({ it: follower("v2", { protection: false }) });
  expect([
    Object.keys(configOf(sim)).filter((key) => key in extras && key !== "protection"),
    ownVolumes(sim).length,
  ]).toEqual([[], 2]);
});

test("a disk that another guest has attached is not rebuilt away", async () => {
  const { sim, stack } = use();
  await stack.up({ it: follower("v1") });
  await sim.api.post("/nodes/pve1/qemu", { vmid: 300, scsi0: configOf(sim).scsi0.split(",")[0] });
  await expect(stack.preview({ it: follower("v2") })).rejects.toThrow("which guest 300 (scsi0) uses");
});

test("a snapshot keeps the old disk", async () => {
  const { sim, stack } = use();
  await stack.up({ it: follower("v1") });
  await sim.api.post("/nodes/pve1/qemu/100/snapshot", { snapname: "before" });
  await stack.refresh();
  expect((await stack.up({ it: follower("v2") })).warnings.join()).toContain('which the snapshot "before" uses');
});

test.each([
  ["a source with a disk where the VM has its data", "crowded", {}, "has a drive in scsi1"],
  ["a source that does not exist", "v9", {}, "sees no such VM"],
  ["a rebuild that may not restart", "v2", { reboot: "never" }, 'reboot is "never"'],
])("%s is refused in the preview", async (_, source, more, message) => {
  const { sim, stack } = use();
  await makeTemplate(sim, { name: "crowded", scsi1: "data:1" }, { vmid: 9003 });
  await stack.up({ it: follower("v1", withData) });
  await expect(stack.preview({ it: follower(source, { ...withData, ...more }) })).rejects.toThrow(message);
});

describe.each(["cloning", "handing the new", "shutting down", "starting", "waiting for the agent"])(
  "a run killed while %s",
  (moment) => {
    async function killed() {
      const { sim, stack } = use();
      await stack.up({ it: follower("v1", withData) });
      osOf(sim).script({ bootMs: 10_000 });
      const data = dataIn(sim, "scsi1");
      let isDue = false;
      stack.onStatus = (message) => void (isDue ||= message.includes(moment));
      stack.onStart = (run) =>
        sim.faults.inject({
          kind: "500",
          match: ({ method }) => Boolean(isDue && method === "GET" && void run.kill()),
        });
      await expect(stack.apply({ it: follower("v2", withData) })).rejects.toThrow();
      stack.onStart = stack.onStatus = undefined;
      sim.faults.clear();
      await sim.cluster.tasks.idle();
      return () => [
        releaseOf(sim),
        Boolean(guestOf(sim).process),
        dataIn(sim, "scsi1") === data,
        guestIds(sim).length,
        ownVolumes(sim).length,
      ];
    }

    test("is finished by the next", async () => {
      const outcome = await killed();
      await use().stack.up();
      expect(outcome()).toEqual(["v2", true, true, 4, 3]);
    });

    test("is undone if the program is put back", async () => {
      const outcome = await killed();
      await use().stack.refresh();
      await use().stack.up({ it: follower("v1", withData) });
      expect(outcome()).toEqual(["v1", true, true, 4, 3]);
    });
  },
);

test("a VM that is back on its old disks says so, even if its afterStart then fails", async () => {
  const { sim, stack } = use();
  const it = (source) => follower(source, { afterStart: { run: "uncordon" } });
  await stack.up({ it: it("v1") });
  scriptCommands(sim.cluster, { match: "uncordon", exitCode: 1 });
  await expect(stack.apply({ it: it("v3") })).rejects.toThrow(
    /back on its old disks, and runs[^]*afterStart exited with 1/,
  );
  expect(releaseOf(sim)).toBe("v1");
});

describe("a guest that an earlier run left unfinished goes first in its group", () => {
  const member = (vmId, source) => follower(source, { vmId, rebootGroup: "etcd", afterStart: { run: "uncordon" } });
  const fleet = (first, last) => ({ first: member(101, first), last: member(102, last) });

  /** Leaves the last one owing its afterStart, and has the engine come to its next update only at that status. */
  async function failed(moment) {
    const { sim, stack } = use();
    await stack.up(fleet("v1", "v1"));
    scriptCommands(sim.cluster, { match: "uncordon", exitCode: 1 });
    await expect(stack.apply(fleet("v1", "v2"))).rejects.toThrow("afterStart");
    const reached = new Promise(
      (resolve) => (stack.onStatus = (message) => void (moment.test(message) && resolve(true))),
    );
    stack.onStart = ({ provider }) => {
      const update = provider.update.bind(provider);
      provider.update = async (request) => {
        if (request.id === "102") await reached;
        return update(request);
      };
    };
    return stack.apply(fleet("v2", "v2")).catch((error) => error);
  }

  test("after a failure, so that a second failure still spares the others", async () => {
    expect((await failed(/to go first|shutting down/)).message).toContain("Left as it is, because VM 102");
    expect(releaseOf(use().sim, 101)).toBe("v1");
  });

  test("unless the engine does not come to it", async () => {
    expect((await failed(/shutting down/)).run.warnings.join()).toContain("The group goes on without it");
    expect(releaseOf(use().sim, 101)).toBe("v2");
  });

  test("after a kill, so that no two are down", async () => {
    const { sim, stack } = use();
    await stack.up(fleet("v1", "v1"));
    let isDue = false;
    stack.onStatus = (message) => void (isDue ||= message.includes("shutting down"));
    stack.onStart = (run) =>
      sim.faults.inject({ kind: "500", match: ({ method }) => Boolean(isDue && method === "GET" && void run.kill()) });
    await expect(stack.apply(fleet("v1", "v2"))).rejects.toThrow();
    stack.onStart = stack.onStatus = undefined;
    sim.faults.clear();
    await sim.cluster.tasks.idle();
    await sim.cluster.clock.sleep(15_000);

    const downtime = watchDowntime(sim, ["first", "last"]);
    await stack.up(fleet("v2", "v2"));
    expect([releaseOf(sim, 101), releaseOf(sim, 102), downtime.most]).toEqual(["v2", "v2", 1]);
  });
});
