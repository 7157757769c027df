import { storagesOf } from "../../simulator/storage";
import { declare } from "../support/program";
import { type TestSimulator, startTestSimulator } from "../support/simulator";
import { report } from "./report";
import { notPassed, worldOf } from "./simulated";
import { cleanUp, runSuite } from "./suite";

let sim: TestSimulator;
afterEach(() => sim.stop());

/** A cluster with other people's things, some with names and ids next to the suite's. */
async function start(options = {}) {
  sim = await startTestSimulator(options);
  await sim.api.post("/pools", { poolid: "live-production" });
  await sim.api.post("/nodes/pve1/qemu", { vmid: 902, name: "live-web", scsi0: "data:1", pool: "live-production" });
  await sim.api.post("/cluster/firewall/aliases", { name: "live-office", cidr: "192.0.2.0/24" });
}

async function inventory() {
  const { api } = sim;
  const lists = ["/pools", "/access/users", "/access/groups", "/access/roles", "/access/acl", "/cluster/backup"];
  const firewall = ["groups", "ipset", "aliases"].map((list) => `/cluster/firewall/${list}`);
  const contents = (await api.get("/cluster/resources", { type: "storage" })).map(
    ({ node, storage }) => `/nodes/${node}/storage/${storage}/content`,
  );
  const paths = [...lists, ...firewall, ...contents, "/cluster/ha/resources", "/nodes/pve1/qemu/902/config"];
  const guests = (await api.get("/cluster/resources", { type: "vm" })).map(({ vmid }) => vmid);
  return { guests, ...Object.fromEntries(await Promise.all(paths.map(async (path) => [path, await api.get(path)]))) };
}

const writes = () => sim.providerRequests().filter(({ method }) => method !== "GET");

describe("every check passes and leaves the cluster as it was", () => {
  test("on three nodes with LVM-thin and RBD", async () => {
    await start({ nodes: 3 });
    for (const type of ["lvmthin", "rbd"] as const) {
      storagesOf(sim.cluster).add(type, type, { content: "images,rootdir" });
    }
    const before = await inventory();
    const results = await runSuite(
      worldOf(sim, { STORAGE: "lvmthin,rbd,local", SKIP: "CLI", IMAGE: "local:import/cloud.qcow2" }),
    );
    expect(notPassed(results)).toEqual([]);
    expect(await inventory()).toEqual(before);
    expect(sim.cluster.bugs).toEqual([]);
  });

  test("on two nodes of PVE 8 with a directory", async () => {
    await start({ nodes: 2, pve: 8 });
    const before = await inventory();
    expect(notPassed(await runSuite(worldOf(sim, { ONLY: "^HA|agent|move a disk" })))).toEqual([
      "skipped | VM: boot an image and use its agent | PROXMOX_LIVE_IMAGE is not set",
      "skipped | Storage data: move a disk to another storage | needs a second storage for images",
      "skipped | HA: a container | no shared storage for containers was given",
    ]);
    expect(await inventory()).toEqual(before);
  });
});

describe("on one node", () => {
  beforeEach(() => start());

  test("the table says what was skipped, and why", async () => {
    const text = report(await runSuite(worldOf(sim, { ONLY: "^Backup|^HA" })));
    expect(text).toMatch(/^PVE 9\.2\S* on pve1, with data \(dir\)/);
    expect(text).toMatch(/\| Backup job \| passed \| \d+ s \|/);
    expect(text).toMatch(/\| HA: a VM \| skipped \| +\| needs a second node \|/);
    expect(text).toMatch(/left out \d+ more\.\n\n1 passed, 0 failed, 2 skipped$/);
  });

  test("a failure names its step, is cleaned up, and does not stop the next check", async () => {
    const before = await inventory();
    sim.faults.inject({ kind: "500", match: /^POST \/access\/roles/ });
    const text = report(await runSuite(worldOf(sim, { ONLY: "^Access|^Backup" })));
    expect(text).toMatch(/ACL failed at "create":\n {4}role: .*500/);
    expect(text).toContain("1 passed, 1 failed");
    expect(await inventory()).toEqual(before);
  });

  test("what a destroy leaves fails the check, and is removed", async () => {
    const before = await inventory();
    const run = (bench) =>
      bench.stack.up({ pool: declare("Pool", { name: bench.site.name }, { retainOnDelete: true }) });
    const results = await runSuite(worldOf(sim), undefined, () => [{ name: "Leaky", run }]);
    expect(notPassed(results)).toEqual(["FAILED | Leaky | destroy | The destroy left pool live-test."]);
    expect(await inventory()).toEqual(before);
  });

  test("Ctrl-C during a clone cleans up and skips the rest", async () => {
    const before = await inventory();
    const interruption = new AbortController();
    const running = runSuite(worldOf(sim, { ONLY: "clone" }, interruption.signal));
    while (!writes().some(({ path }) => path.endsWith("/clone"))) await new Promise(setImmediate);
    interruption.abort();
    expect(notPassed(await running)).toEqual(Array(4).fill(expect.stringMatching(/^skipped .* interrupted$/)));
    expect(await inventory()).toEqual(before);
  });

  test.each([
    [{ VMIDS: "900-902" }, /guest 902 \(live-web\)/],
    [{ VMIDS: "909-900" }, /a range of at least two/],
    [{ PREFIX: "" }, /Set PROXMOX_LIVE_PREFIX/],
    [{ PREFIX: "a.*" }, /lower-case letters/],
    [{ NODE: "pve9" }, /No node "pve9" is online. These are: pve1/],
    [{ STORAGE: "data,tank" }, /No storage "tank" is active/],
    [{ BRIDGE: "vmbr9" }, /no bridge "vmbr9"/],
    [{ OS_TEMPLATE: "local:vztmpl/none.tar.gz" }, /no container template/],
    [{ ONLY: "nothing like it" }, /no check to run/],
    [{ SKIP: "(" }, /PROXMOX_LIVE_SKIP is a pattern/],
  ])("%j is refused before any write", async (limits, message) => {
    await expect(runSuite(worldOf(sim, limits))).rejects.toThrow(message);
    expect(writes()).toEqual([]);
  });

  test("what a killed run left stops the next, and --clean removes that alone", async () => {
    const { api } = sim;
    await api.post("/nodes/pve1/qemu", { vmid: 901, name: "stranger" });
    await api.post("/nodes/pve1/storage/data/content", { vmid: 899, filename: "vm-899-disk-0.raw", size: "1M" });
    const before = await inventory();
    await api.post("/nodes/pve1/qemu", { vmid: 900, name: "live-900", scsi0: "data:1", protection: 1, start: 1 });
    await api.post("/cluster/firewall/groups", { group: "live-test" });
    await api.post("/cluster/firewall/groups/live-test", { type: "in", action: "ACCEPT" });
    const world = worldOf(sim, { VMIDS: "899-901" });

    await expect(runSuite(world)).rejects.toThrow(/guest 900 \(live-900\).*security group live-test/);
    expect(await cleanUp(world)).toEqual({
      removed: ["guest 900 (live-900)", "security group live-test"],
      remaining: ["guest 901 (stranger)", "volume data:899/vm-899-disk-0.raw on pve1"],
    });
    expect(await inventory()).toEqual(before);
  });
});
