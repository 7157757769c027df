import { storagesOf } from "../../simulator/storage";
import { useSimulator } from "../support/simulator";
import { Stack, asRoot, declare } from "../support/stack";
import { container, dataAt, diskVolumes, guestOf, handMade, taskTypes } from "./support";

const sim = useSimulator({ nodes: 2 });
const srv = { storage: "data", size: "1G", path: "/srv" };
const withMounts = (mountPoints, inputs = {}) => ({ web: container({ mountPoints, ...inputs }) });
const said = (run) => JSON.stringify(run.preview.warnings);
const restarts = () => taskTypes(sim()).filter((type) => type === "vzshutdown").length;

async function running(program = withMounts({ mp0: srv }), config = {}) {
  const stack = new Stack(sim(), config);
  await stack.apply(program);
  return stack;
}

describe("mount points", () => {
  test("one is added and grown while the container runs", async () => {
    const stack = await running();
    const data = dataAt(sim(), "mp0");
    await stack.up(withMounts({ mp0: { ...srv, size: "2.5G" }, mp1: { ...srv, path: "/new" } }));
    expect(guestOf(sim()).config).toMatchObject({
      mp0: "data:100/vm-100-disk-1.raw,mp=/srv,size=2560M",
      mp1: "data:100/vm-100-disk-2.raw,mp=/new,size=1G",
    });
    expect([dataAt(sim(), "mp0"), restarts()]).toEqual([data, 0]);
  });

  test("a volume grown by hand is no difference, and asking for less is refused", async () => {
    const stack = await running();
    await sim().api.put("/nodes/pve1/lxc/100/resize", { disk: "mp0", size: "3G" });
    await stack.refresh();
    await stack.expectSettled();
    await expect(stack.preview(withMounts({ mp0: { ...srv, size: "512M" } }))).rejects.toThrow("the volume has 3G");
  });

  test("moving, growing and changing one together keeps its data, with one announced restart", async () => {
    const stack = await running();
    const data = dataAt(sim(), "mp0");
    const run = await stack.up(withMounts({ mp0: { storage: "data2", size: "2G", path: "/var/srv" } }));
    expect(said(run)).toContain("shut down for it");
    expect(guestOf(sim()).config.mp0).toBe("data2:100/vm-100-disk-0.raw,mp=/var/srv,size=2G");
    expect([dataAt(sim(), "mp0"), restarts(), diskVolumes(sim()).length]).toEqual([data, 1, 2]);
  });

  test("a removed one is kept, unless onDiskRemoval says otherwise", async () => {
    const stack = await running(withMounts({ mp0: srv, mp1: { ...srv, path: "/b" } }));
    expect(said(await stack.up(withMounts({ mp0: srv })))).toContain("is kept");
    expect(said(await stack.up(withMounts({}, { onDiskRemoval: "destroy" })))).toContain("ERASED");
    expect(diskVolumes(sim())).toEqual(["data:100/vm-100-disk-0.raw", "data:100/vm-100-disk-2.raw"]);
    expect(stack.outputs("web").unusedDisks).toEqual(["data:100/vm-100-disk-2.raw"]);
  });

  test("one that was detached by hand comes back with its data", async () => {
    const stack = await running(withMounts({ mp0: srv }, { started: false }));
    const data = dataAt(sim(), "mp0");
    await sim().api.put("/nodes/pve1/lxc/100/config", { delete: "mp0" });
    await stack.refresh();
    await stack.up();
    expect(dataAt(sim(), "mp0")).toBe(data);
  });

  test("another id's volume outlives its removal and the container", async () => {
    const params = { vmid: 9999, filename: "vm-9999-keep.raw", size: "1G" };
    const volume = await sim().api.post("/nodes/pve1/storage/data/content", params);
    const stack = new Stack(sim());
    await stack.up(withMounts({ mp0: { volume, path: "/keep" } }));
    await stack.expectImportable();
    await stack.up(withMounts({}, { onDiskRemoval: "destroy" }));
    expect(guestOf(sim()).config.unused0).toBeUndefined();
    await stack.destroy();
    expect(diskVolumes(sim())).toEqual([volume]);
  });

  test("a host path takes a volume's slot, and the volume is kept", async () => {
    const stack = await running(undefined, asRoot(sim()));
    expect(said(await stack.up(withMounts({ mp0: { hostPath: "/tank", path: "/srv" } })))).toContain("is kept");
    expect(guestOf(sim()).config).toMatchObject({ mp0: "/tank,mp=/srv", unused0: "data:100/vm-100-disk-1.raw" });
    await expect(
      stack.preview(withMounts({ mp0: { hostPath: "/tank", path: "/srv" } }, { node: "pve2" })),
    ).rejects.toThrow("PVE will not migrate");
  });

  test("a protected container's mounts change only together with its protection", async () => {
    const stack = await running(withMounts({}, { protection: true }));
    await expect(stack.preview(withMounts({ mp0: srv }, { protection: true }))).rejects.toThrow("is protected");
    await stack.up(withMounts({ mp0: srv }, { protection: false }));
    expect(guestOf(sim()).config).toMatchObject({ protection: "0", mp0: expect.any(String) });
  });
});

describe("a running container", () => {
  test("takes CPU, memory and cards at once, and restarts for DNS", async () => {
    const stack = await running({ web: container() });
    const atOnce = { cpu: { cores: 2 }, memory: { size: "2G" }, networks: { net0: { bridge: "vmbr0" } } };
    await stack.up({ web: container(atOnce) });
    expect(restarts()).toBe(0);
    expect(said(await stack.up({ web: container({ ...atOnce, dnsServers: ["192.0.2.53"] }) }))).toContain(
      "will restart",
    );
    expect([restarts(), guestOf(sim()).config.nameserver]).toEqual([1, "192.0.2.53"]);
  });

  test('with reboot "never" leaves a change pending, and still grows', async () => {
    const stack = await running();
    const rootfs = { storage: "data", mountOptions: ["noatime"] };
    await stack.up(withMounts({ mp0: srv }, { reboot: "never", rootfs }));
    await stack.up(withMounts({ mp0: srv }, { reboot: "never", rootfs: { ...rootfs, size: "9G" } }));
    expect(stack.outputs("web").pendingChanges).toEqual(["rootfs.mountOptions"]);
    await sim().api.post("/nodes/pve1/lxc/100/status/reboot");
    expect(guestOf(sim()).config.rootfs).toBe("data:100/vm-100-disk-0.raw,mountoptions=noatime,size=9G");
  });

  test("is found after a move by hand, and migrated back only to a declared node", async () => {
    const stack = await running(withMounts({ mp0: srv }, { node: undefined, allowedNodes: ["pve1", "pve2"] }));
    const [from, data] = [guestOf(sim()).node, dataAt(sim(), "mp0")];
    const to = from === "pve1" ? "pve2" : "pve1";
    await sim().api.post(`/nodes/${from}/lxc/100/migrate`, { target: to, restart: 1 });
    await stack.refresh();
    await stack.expectSettled();
    expect(stack.outputs("web").node).toBe(to);

    const run = await stack.up(
      withMounts({ mp0: { ...srv, storage: "data2" } }, { node: from, rootfs: { storage: "data2" } }),
    );
    expect(said(run)).toContain("cannot migrate a running container");
    expect(guestOf(sim())).toMatchObject({ node: from, process: expect.anything() });
    expect([dataAt(sim(), "mp0"), taskTypes(sim()).includes("move_volume")]).toEqual([data, false]);
  });

  test("under HA migrates and runs again", async () => {
    const stack = await running({ web: container() });
    await sim().api.post("/cluster/ha/resources", { sid: "ct:100" });
    await stack.up({ web: container({ node: "pve2" }) });
    expect(guestOf(sim())).toMatchObject({ node: "pve2", process: expect.anything() });
  });

  test("becomes a template, and only another `unprivileged` or `template` replaces it", async () => {
    const stack = await running({ web: container() });
    const opOf = async (inputs) => (await stack.preview({ web: container(inputs) })).steps.web.op;
    expect(await opOf({ osTemplate: "local:vztmpl/other.tar.gz", password: "another" })).toBe("update");
    expect(await opOf({ unprivileged: false })).toBe("replace");
    await stack.up({ web: container({ template: true }) });
    expect(guestOf(sim()).config).toMatchObject({ template: "1", rootfs: expect.stringContaining("base-100") });
  });
});

test("a card's MTU and trunks take a restart, as PVE only stores them", async () => {
  const card = (more) => ({ web: container({ networks: { net0: { bridge: "vmbr0", ...more } } }) });
  const stack = await running(card({}));
  expect(said(await stack.up(card({ mtu: 1400 })))).toContain("will restart for networks.net0.mtu");
  await stack.up(card({ mtu: 1400, trunks: [5] }));
  await stack.up(card({ mtu: 1400, trunks: [5], rate: 10 }));
  expect(restarts()).toBe(2);
});

test("what PVE clamps or trims is no difference", async () => {
  await new Stack(sim()).up({ web: container({ cpu: { units: 100_000 }, environment: ["A=x\ty "] }) });
  expect(guestOf(sim()).config.cpuunits).toBe("10000");
});

test("a token changes nesting beside features that are declared off", async () => {
  const features = (nesting) => ({ web: container({ features: { nesting, keyctl: false } }) });
  await (await running(features(true))).up(features(false));
  expect(guestOf(sim()).config.features ?? "").not.toMatch(/nesting=1|keyctl/);
});

describe("what PVE would refuse only after the shutdown is refused in preview", () => {
  const moved = (inputs = {}) => ({ web: container({ node: "pve2", ...inputs }) });

  test("a migration or a template with another id's volume", async () => {
    const params = { vmid: 9999, filename: "vm-9999-keep.raw", size: "1G" };
    const volume = await sim().api.post("/nodes/pve1/storage/data/content", params);
    const mountPoints = { mp0: { volume, path: "/keep" } };
    const stack = await running(withMounts(mountPoints));
    await expect(stack.preview(moved({ mountPoints }))).rejects.toThrow(/mp0 mounts .* not its own/);
    await expect(stack.preview(withMounts(mountPoints, { template: true }))).rejects.toThrow(`would rename ${volume}`);
  });

  test.each([
    ["lvmthin", false],
    ["zfspool", true],
  ])("a snapshot on %s: migrates %s, and makes no template", async (type, migrates) => {
    storagesOf(sim().cluster).add("fast", type, { content: "rootdir" });
    const rootfs = { storage: "fast" };
    const stack = await running({ web: container({ rootfs }) });
    await sim().api.post("/nodes/pve1/lxc/100/snapshot", { snapname: "old" });
    await expect(stack.preview({ web: container({ rootfs, template: true }) })).rejects.toThrow(
      "Delete them first: old",
    );
    if (migrates) await stack.up(moved({ rootfs }));
    else await expect(stack.preview(moved({ rootfs }))).rejects.toThrow("Delete them first: old");
    expect(guestOf(sim()).node).toBe(migrates ? "pve2" : "pve1");
  });

  test("a migration of a linked clone", async () => {
    storagesOf(sim().cluster).add("tank", "zfspool", { content: "rootdir" });
    await handMade(sim(), 900, { rootfs: "tank:2" });
    await sim().api.post("/nodes/pve1/lxc/900/template");
    await sim().cluster.tasks.idle();
    const on = (node) => ({ web: declare("Container", { node, clone: { vmId: 900, linked: true } }) });
    await expect((await running(on("pve1"))).preview(on("pve2"))).rejects.toThrow("rootfs is a linked clone");
  });

  test("a template on thick LVM", async () => {
    storagesOf(sim().cluster).add("thick", "lvm", { content: "rootdir" });
    const rootfs = { storage: "thick" };
    const stack = await running({ web: container({ rootfs }) });
    await expect(stack.preview({ web: container({ rootfs, template: true }) })).rejects.toThrow("thick LVM");
  });
});
