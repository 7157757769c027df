import { storagesOf, volumesOf } from "../../simulator/storage";
import { useSimulator } from "../support/simulator";
import { Stack, declare } from "../support/stack";
import { container, dataAt, diskVolumes, guestOf, handMade, osTemplate, taskTypes } from "./support";

const sim = useSimulator({ nodes: 2 });
const cloneOf = (inputs = {}, clone = {}) => declare("Container", { clone: { vmId: 900, ...clone }, ...inputs });

async function makeTemplate(params = {}) {
  await handMade(sim(), 900, {
    hostname: "base",
    net0: "name=eth0,bridge=vmbr0,ip=dhcp,mtu=1400",
    cores: 3,
    ...params,
  });
  await sim().api.post("/nodes/pve1/lxc/900/template");
  await sim().cluster.tasks.idle();
}

describe("from a template archive", () => {
  test("tags with capital letters converge", async () => {
    await new Stack(sim()).up({ web: container({ tags: ["Web", "app"], started: false }) });
    expect(guestOf(sim()).config.tags).toBe("app;web");
  });

  test("it starts only after a slow create has ended, and stays in state if the start fails", async () => {
    sim().cluster.profile.durations = { vzcreate: 40_000 };
    sim().faults.inject({ kind: "failed-task", match: /status\/start/ });
    const stack = new Stack(sim());
    await expect(stack.apply({ web: container() })).rejects.toThrow("is in the stack's state");
    const [create, start] = sim().cluster.tasks.all();
    expect(start.starttime).toBeGreaterThanOrEqual(create.starttime + 40);

    await stack.up();
    expect(taskTypes(sim())).toEqual(["vzcreate", "vzstart", "vzstart"]);
    expect(guestOf(sim()).process).toBeDefined();
  });

  test("a create that ends with warnings succeeds, and shows them", async () => {
    const recent = "local:vztmpl/debian-13-standard_13.1-2_amd64.tar.zst";
    volumesOf(sim().cluster).add("pve1", recent);
    const run = await new Stack(sim()).up({ web: container({ osTemplate: recent, features: { nesting: false } }) });
    expect(JSON.stringify(run.warnings)).toContain("You may need to enable nesting");
    expect(guestOf(sim()).process).toBeDefined();
  });

  test("with no storage named it takes the only one, or lists the candidates", async () => {
    const stack = new Stack(sim());
    const program = { web: container({ rootfs: undefined }) };
    await expect(stack.preview(program)).rejects.toThrow(/rootfs.storage is required.*Use one of: data, data2/);
    await sim().api.put("/storage/data", { content: "images" });
    await stack.up(program);
    expect(guestOf(sim()).config.rootfs).toBe("data2:100/vm-100-disk-0.raw,size=4G");
  });

  test("a privileged one needs no root login, and gets no nesting", async () => {
    await new Stack(sim()).up({ web: container({ unprivileged: false }) });
    expect([guestOf(sim()).config.unprivileged, guestOf(sim()).config.features]).toEqual([undefined, undefined]);
  });

  test("it waits for a lease, and reports neither loopback nor link-local addresses", async () => {
    const stack = new Stack(sim());
    const networks = { net0: { bridge: "vmbr0", ipv4: "dhcp" } };
    await stack.up({ web: container({ networks, waitFor: { ipv4: true } }) });
    expect(stack.outputs("web").interfaces).toMatchObject([
      { name: "eth0", network: "net0", ipv4Addresses: ["198.51.100.101"], ipv6Addresses: [] },
    ]);
  });

  test.each([
    [{ osTemplate: undefined }, /osTemplate is required/],
    [{ osTemplate: "local:vztmpl/debian.tar.gz" }, /is not on pve1.*debian-tiny/],
    [{ rootfs: { storage: "local" } }, /rootfs.storage.*"rootdir"/],
    [{ password: "abc" }, /at least 5 characters/],
    [{ sshKeys: "~/.ssh/id_ed25519.pub" }, /not its path/],
    [{ networks: { net0: { ipv4: "dhcp" } } }, /net0.bridge is required/],
    [{ mountPoints: { mp0: { path: "/srv", size: "1G" } } }, /mp0 needs storage and size/],
    [{ mountPoints: { mp0: { path: "/a,ro=1", storage: "data", size: "1G" } } }, /mp0.path.*comma/],
    [{ mountPoints: { mp0: { path: "/srv", hostPath: "/tank", size: "1G" } } }, /takes no size/],
    [{ mountPoints: { mp0: { path: "/srv", hostPath: "/tank" } } }, /hostPath can be written only by root@pam/],
    [{ features: { keyctl: true } }, /features.keyctl can be written only by root@pam/],
    [{ unprivileged: false, features: { nesting: true } }, /features of a privileged container/],
    [{ devices: { dev0: { path: "/dev/net/tun" } } }, /only by root@pam/],
    [{ rootfs: { storage: "data", idMap: "1000:1000" } }, /idMap must be "passthrough"/],
    [{ networks: { net0: { bridge: "vmbr0", hostManaged: true, ipv6: "auto" } } }, /ipv6 cannot be "auto"/],
    [{ networks: { net0: { bridge: "vmbr0", name: "eth1" }, net1: { bridge: "vmbr1" } } }, /"eth1", like that of net1/],
    [{ rootfs: { storage: "data", quota: true } }, /keep an unprivileged container from starting/],
  ])("%j is refused in preview", async (inputs, message) => {
    await expect(new Stack(sim()).preview({ web: container(inputs) })).rejects.toThrow(message);
  });
});

describe("as a clone", () => {
  test("ten at once all succeed, though PVE runs one at a time", async () => {
    await makeTemplate();
    const names = Array.from({ length: 10 }, (_, index) => `worker-${index}`);
    await new Stack(sim()).apply(Object.fromEntries(names.map((name) => [name, cloneOf({ started: false })])));
    const made = await sim().api.get("/nodes/pve1/lxc");
    expect(made.map(({ name }) => name).sort()).toEqual(["base", ...names]);
    const clones = sim()
      .providerRequests()
      .filter(({ path }) => path.endsWith("/clone"));
    expect(clones).toHaveLength(10);
  });

  test("two stacks that clone one source wait for each other's lock", async () => {
    await makeTemplate();
    const apply = (stack) => new Stack(sim()).apply({ [`${stack}-1`]: cloneOf(), [`${stack}-2`]: cloneOf() });
    await Promise.all([apply("a"), apply("b")]);
    const running = (await sim().api.get("/nodes/pve1/lxc")).filter(({ status }) => status === "running");
    expect(running.map(({ name }) => name).sort()).toEqual(["a-1", "a-2", "b-1", "b-2"]);
  });

  test("it inherits what is not declared, even from a protected template, and shows that in preview", async () => {
    await makeTemplate({ mp0: "data:1,mp=/srv,backup=1", protection: 1 });
    const stack = new Stack(sim());
    const mountPoints = { mp0: { size: "3G" }, mp1: { storage: "data2", size: "1G", path: "/new" } };
    const run = await stack.up({ web: cloneOf({ vmId: 100, mountPoints, networks: { net0: { vlan: 5 } } }) });
    expect(run.preview.outputs("web")).toMatchObject({ cpu: { cores: 3 }, rootfs: { storage: "data", size: "2G" } });
    expect(guestOf(sim()).config).toMatchObject({
      cores: "3",
      protection: "1",
      mp0: expect.stringContaining("mp=/srv,backup=1,size=3G"),
      mp1: expect.stringContaining("mp=/new"),
      net0: expect.stringContaining("ip=dhcp,mtu=1400,tag=5"),
    });
    expect(guestOf(sim()).config.features).toBeUndefined();
    expect(dataAt(sim(), "mp0")).toBe(dataAt(sim(), "mp0", 900));
  });

  test("it inherits an id map, which then needs no SSH", async () => {
    await makeTemplate();
    guestOf(sim(), 900).rawLines.push(["lxc.idmap", "u 0 200000 65536"], ["lxc.idmap", "g 0 200000 65536"]);
    const idMaps = ["uid", "gid"].map((type) => ({ type, containerId: 0, hostId: 200000, count: 65536 }));
    await new Stack(sim()).up({ web: cloneOf({ vmId: 100, idMaps }) });
    expect(guestOf(sim()).rawLines).toEqual(guestOf(sim(), 900).rawLines);
  });

  test("a source that runs is named in preview", async () => {
    await handMade(sim(), 900, { start: 1 });
    const { warnings } = await new Stack(sim()).preview({ web: cloneOf() });
    expect(warnings.join()).toContain("will fail while container 900 runs");
  });

  test("it is made beside a local template, and then migrated", async () => {
    await makeTemplate();
    await new Stack(sim()).up({ web: cloneOf({ vmId: 100, node: "pve2" }) });
    expect(guestOf(sim())).toMatchObject({ node: "pve2", process: expect.anything() });
  });

  test("a linked one works on ZFS", async () => {
    storagesOf(sim().cluster).add("tank", "zfspool", { content: "rootdir" });
    await makeTemplate({ rootfs: "tank:2" });
    await new Stack(sim()).up({ web: cloneOf({ vmId: 100 }, { linked: true }) });
    expect(guestOf(sim()).config.rootfs).toBe("tank:basevol-900-disk-0/subvol-100-disk-0,size=2G");
  });

  test("what a clone cannot do is refused before anything is made", async () => {
    await makeTemplate();
    await handMade(sim(), 901, { mp0: "/tank,mp=/tank" });
    const preview = (...declaration) => expect(new Stack(sim()).preview({ web: cloneOf(...declaration) })).rejects;
    await preview({ rootfs: { size: "1G" } }).toThrow(/rootfs.size is 1G, but the source's volume has 2G/);
    await preview({ unprivileged: false }).toThrow(/a clone cannot change it/);
    await preview({}, { linked: true }).toThrow(/not possible on data/);
    await preview({}, { vmId: 901 }).toThrow(/mounts a host path/);
    await preview({ osTemplate }).toThrow(/cannot stand beside clone/);
  });
});

test("a restore keeps the archive's mount points and options under what is declared", async () => {
  await handMade(sim(), 900, { mp0: "data:1,mp=/srv,backup=1", cores: 3 });
  await sim().api.post("/nodes/pve1/vzdump", { vmid: 900, storage: "local" });
  const [{ volid: archive }] = await sim().api.get("/nodes/pve1/storage/local/content", { content: "backup" });
  const stack = new Stack(sim());
  const inputs = { osTemplate: undefined, restore: { archive }, rootfs: { storage: "data2", size: "5G" } };
  await stack.up({ copy: container(inputs) });
  expect(guestOf(sim()).config).toMatchObject({ cores: "3", hostname: "copy", unprivileged: "1" });
  expect(guestOf(sim()).config.rootfs).toMatch(/^data2:.*size=5G/);
  expect(dataAt(sim(), "mp0")).toBe(dataAt(sim(), "mp0", 900));
  await stack.destroy();
  expect(diskVolumes(sim())).toEqual(["data:900/vm-900-disk-0.raw", "data:900/vm-900-disk-1.raw"]);
});
