import { storagesOf } from "../../simulator/storage";
import { osTemplate } from "../containers/support";
import { useCluster } from "../outages/support";
import { asRoot, declare, ref } from "../support/stack";
import { clone, configOf, dataIn, guestOf, guestVolumes, makeTemplate, vm, volumeIn } from "../support/vms";

const setUp = useCluster();
beforeEach(() => {
  const storages = storagesOf(setUp().sim.cluster);
  storages.add("thin", "lvmthin", { nodes: "pve1,pve3" });
  storages.add("tank", "zfspool", { nodes: "pve2,pve3" });
  storages.add("ceph", "rbd", { content: "images,rootdir" });
});
const web = (inputs = {}) => ({ web: vm({ vmId: 100, node: "pve1", started: false, ...inputs }) });
const on = (storage: string, more = {}) => ({ disks: { scsi0: { storage, size: "1G", ...more } } });
const storageIn = (slot: string) => volumeIn(setUp().sim, slot).split(":")[0];
/** The tasks that have copied data. */
const copies = () =>
  setUp()
    .sim.cluster.tasks.all()
    .flatMap(({ identity, lines }) =>
      lines.some((line) => /^(mirror-\w+: )?transferred/.test(line)) ? identity.type : [],
    );
const without = (...names: string[]) => names.forEach((name) => storagesOf(setUp().sim.cluster).remove(name));

describe("a format that the storage cannot hold is refused in the preview", () => {
  test.each(["thin", "ceph"])("for a new disk on %s", async (storage) => {
    await expect(setUp().stack.preview(web(on(storage, { format: "qcow2" })))).rejects.toThrow(
      /scsi0\.format is "qcow2".*Use raw/,
    );
  });

  test("for a disk that moves with the format that it has", async () => {
    const { stack } = setUp();
    await stack.apply(web(on("data", { format: "qcow2" })));
    await expect(stack.preview(web(on("thin", { format: "qcow2" })))).rejects.toThrow(
      'lvmthin storage "thin" cannot hold',
    );
  });

  test("for a clone", async () => {
    await makeTemplate(setUp().sim);
    const program = { web: vm({ node: "pve1", clone: { name: "ubuntu", storage: "thin", format: "qcow2" } }) };
    await expect(setUp().stack.preview(program)).rejects.toThrow(/clone\.format is "qcow2"/);
  });
});

describe("a migration between storages that have no stream in common", () => {
  test.each([
    ["LVM-thin to ZFS", "pve1", on("thin"), "pve2", "tank", 2],
    ["ZFS to Ceph", "pve2", on("tank"), "pve1", "ceph", 1],
    ["qcow2 to LVM-thin", "pve2", on("data", { format: "qcow2" }), "pve1", "thin", 2],
  ])("takes a stopped VM from %s in two steps", async (_, from, disk, node, storage, count) => {
    const { sim, stack } = setUp();
    await stack.apply(web({ node: from, ...disk, cloudInit: { user: "ops" } }));
    const data = dataIn(sim, "scsi0");
    await stack.up(web({ node, ...on(storage), cloudInit: { user: "ops" } }));
    expect([guestOf(sim).node, storageIn("scsi0"), dataIn(sim, "scsi0")]).toEqual([node, storage, data]);
    expect(configOf(sim).ide2).toContain("vm-100-cloudinit");
    expect(guestVolumes(sim)).toHaveLength(2);
    // The cloud-init drive may travel in a task of its own.
    expect(copies().filter((type) => type === "qmmove").length).toBeLessThanOrEqual(count);
  });

  test("is refused in the preview where no second step helps, and works while the VM runs", async () => {
    const { sim, stack } = setUp();
    without("data", "data2", "shared", "ceph");
    const program = (node: string, storage: string, started: boolean) =>
      web({ node, ...on(storage), started, cloudInit: { user: "ops" } });
    await stack.apply(program("pve1", "thin", false));
    await expect(stack.preview(program("pve2", "tank", false))).rejects.toThrow(
      "no way to send raw from lvmthin to zfspool",
    );

    await stack.apply(program("pve1", "thin", true));
    const { boot } = configOf(sim);
    await stack.up(program("pve2", "tank", true));
    expect([storageIn("scsi0"), storageIn("ide2"), configOf(sim).boot, copies()]).toEqual([
      "tank",
      "tank",
      boot,
      ["qmigrate"],
    ]);
  });

  test("takes a container too", async () => {
    const { stack } = setUp();
    const dns = (node: string, storage: string) => ({
      dns: declare("Container", { vmId: 100, node, osTemplate, rootfs: { storage, size: "1G" } }),
    });
    await stack.apply(dns("pve1", "thin"));
    const { preview } = await stack.up(dns("pve2", "tank"));
    expect(preview.warnings).toContainEqual(expect.stringContaining("rootfs goes to tank by way of"));
    expect(volumeIn(setUp().sim, "rootfs")).toBe("tank:subvol-100-disk-0");
  });
});

test("a migration leaves a disk that declares nothing on its storage, though the one beside it moves", async () => {
  const { sim, stack } = setUp();
  await stack.apply(web(on("data", { size: "8G" })));
  await sim.api.post("/nodes/pve1/qemu/100/config", { scsi1: "data:1" });
  await stack.up(web({ node: "pve2", ...on("data2", { size: "8G" }) }), { refresh: true });
  expect([storageIn("scsi0"), storageIn("scsi1")]).toEqual(["data2", "data"]);
});

describe("a clone", () => {
  test("reaches a storage that only its node has from a shared template, in one copy", async () => {
    const { sim, stack } = setUp();
    await makeTemplate(sim, { scsi0: "shared:1,format=qcow2", ide2: "shared:cloudinit" });
    await stack.up({ web: clone({ node: "pve2", clone: { name: "ubuntu", storage: "tank" } }) });
    expect([volumeIn(sim, "scsi0"), storageIn("ide2"), copies()]).toEqual(["tank:vm-100-disk-0", "tank", ["qmmove"]]);
  });

  test("whose disk declares another storage is copied once", async () => {
    const { sim, stack } = setUp();
    await makeTemplate(sim);
    await stack.up({ web: clone({ disks: { scsi0: { storage: "thin" } } }) });
    expect([volumeIn(sim, "scsi0"), copies()]).toEqual(["thin:vm-100-disk-0", ["qmmove"]]);
  });

  test("gets from LVM-thin to another node's ZFS, or is refused before it is made", async () => {
    const { sim, stack } = setUp();
    await makeTemplate(sim, { scsi0: "thin:1", ide2: "thin:cloudinit" });
    const program = { web: clone({ node: "pve2", clone: { name: "ubuntu", storage: "tank" } }) };
    await stack.up(program);
    expect([guestOf(sim).node, storageIn("scsi0"), storageIn("ide2")]).toEqual(["pve2", "tank", "tank"]);
    await stack.destroy();

    without("data", "data2", "shared", "ceph");
    await expect(stack.preview(program)).rejects.toThrow(/clone cannot get from pve1 to its node.*lvmthin to zfspool/);
  });
});

test("a linked clone on a storage that has none is refused in the preview", async () => {
  const { sim, stack } = setUp();
  storagesOf(sim.cluster).add("san", "lvm");
  await makeTemplate(sim, { scsi0: "san:1" });
  await expect(stack.preview({ web: clone({ clone: { name: "ubuntu", linked: true } }) })).rejects.toThrow(
    "clone.linked is not possible on san (lvm)",
  );
});

test("a snapshot of a raw file is refused in the preview, unless the same update converts the disk", async () => {
  const { stack } = setUp();
  const program = (format: string) =>
    web({ ...on("data", { format }), cdroms: { ide2: { file: "local:iso/test.iso" } } });
  const snapshot = declare("Snapshot", { vmId: ref("web", "vmId") });
  await stack.apply(program("raw"));
  await expect(stack.preview({ ...program("raw"), snapshot })).rejects.toThrow(
    "takes none of data:100/vm-100-disk-0.raw (raw on dir). Declare",
  );
  await stack.up({ ...program("qcow2"), snapshot });
});

test("a container's snapshot keeps it on its node, and the preview says what a move of its volume leaves", async () => {
  const { stack } = setUp();
  const dns = (node: string, storage: string) => ({
    dns: declare("Container", { vmId: 100, node, osTemplate, rootfs: { storage, size: "1G" } }),
    before: declare("Snapshot", { vmId: ref("dns", "vmId") }),
  });
  await stack.apply(dns("pve1", "thin"));
  await expect(stack.preview(dns("pve3", "thin"))).rejects.toThrow(/snapshots do not travel from thin.*before/);
  const { preview } = await stack.up(dns("pve1", "ceph"));
  expect(preview.warnings).toContainEqual(expect.stringContaining("leaves thin:vm-100-disk-0 in unusedDisks"));
});

describe("a VM with a snapshot", () => {
  const snapped = (inputs = {}) => ({
    ...web(inputs),
    snapshot: declare("Snapshot", { vmId: ref("web", "vmId"), name: "before" }),
  });

  test.each([
    ["moving its disk", on("thin"), on("data"), /storage cannot change, as snapshots hold.*before/],
    [
      "a live migration",
      { ...on("data", { format: "qcow2" }), started: true },
      { node: "pve2" },
      /no running VM whose local disks have snapshots.*before/,
    ],
    ["a migration on LVM-thin", on("thin"), { node: "pve3" }, /snapshots do not travel from thin.*before/],
  ])("is refused %s in the preview", async (_, inputs, change, message) => {
    const { stack } = setUp();
    await stack.apply(snapped(inputs));
    await expect(stack.preview(snapped({ ...inputs, ...change }))).rejects.toThrow(message);
  });

  test("migrates with it while stopped, on ZFS", async () => {
    const { sim, stack } = setUp();
    await stack.apply(snapped({ node: "pve2", ...on("tank") }));
    await stack.up(snapped({ node: "pve3", ...on("tank") }));
    expect(guestOf(sim).node).toBe("pve3");
  });
});

describe("a replicated VM", () => {
  const replicated = (inputs = {}) => ({
    ...web({ node: "pve2", started: true, ...on("tank"), ...inputs }),
    job: declare("cluster:ReplicationJob", { vmId: ref("web", "vmId"), target: "pve3" }),
  });

  test("migrates live only to its replica, and takes no disk that would stop the replication", async () => {
    const { sim, stack } = setUp();
    await stack.apply(replicated());
    await expect(stack.preview(replicated({ node: "pve1" }))).rejects.toThrow("pve1 is no replication target");
    await expect(stack.preview(replicated(on("data")))).rejects.toThrow('"data", which PVE cannot replicate');
    await stack.up(replicated({ node: "pve3" }));
    expect(guestOf(sim).node).toBe("pve3");
  });

  test("is warned of a Volume that is left out, whichever comes first", async () => {
    const { stack } = setUp();
    const volume = declare("storage:Volume", { node: "pve2", storage: "tank", size: "1G" });
    const attached = {
      volume,
      ...replicated({ disks: { ...on("tank").disks, scsi1: { volume: ref("volume", "volumeId") } } }),
    };
    const leftOut = expect.stringMatching(/left out.*only a guest's own volumes/);
    expect((await stack.apply(attached)).warnings).toContainEqual(leftOut);
    await stack.apply({ volume, ...replicated() });
    expect((await stack.preview(attached)).warnings).toContainEqual(leftOut);
  });
});

describe("one update removes what ties a running guest to its node, and moves it", () => {
  test.each([
    ["a local image", { cdroms: { ide2: { file: "local:iso/test.iso" } } }],
    ["a serial port of the host", { serialPorts: { serial0: "/dev/ttyS0" } }],
    ["a USB device", { usbDevices: { usb0: { host: "1234:5678" } } }],
    ["memory that it shares with the node", { sharedMemory: { size: "16M" } }],
    ["a device that only that node maps", { pciDevices: { hostpci0: { mapping: "gpu" } } }],
    ["a bridge that only that node has", { networks: { net0: { bridge: "vmbr9" } } }],
    ["a clipboard that cannot be handed over", { machine: { type: "pc-i440fx-9.2" }, vga: { clipboard: "vnc" } }],
    ["a PCI device", { pciDevices: { hostpci0: { host: ["0000:01:00.0"] } } }],
  ])("%s", async (_, tie) => {
    const { sim, stack } = setUp();
    Object.assign(stack.config, asRoot(sim));
    await sim.api.post("/nodes/pve1/network", { iface: "vmbr9", type: "bridge", autostart: 1 });
    await sim.api.put("/nodes/pve1/network");
    await sim.api.post("/cluster/mapping/pci", { id: "gpu", map: ["node=pve1,path=0000:01:00.0,id=10de:2231"] });
    await stack.apply(web({ started: true, ...tie }));
    await stack.up(web({ started: true, node: "pve2" }));
    expect(guestOf(sim)).toMatchObject({ node: "pve2", process: expect.anything() });
  });

  test("a container's host path and local Volume", async () => {
    const { sim, stack } = setUp();
    Object.assign(stack.config, asRoot(sim));
    const volume = declare("storage:Volume", { node: "pve3", storage: "tank", format: "subvol", size: "1G" });
    const dns = (inputs: object) =>
      declare("Container", { vmId: 100, osTemplate, rootfs: { storage: "data", size: "1G" }, ...inputs });
    const mountPoints = {
      mp0: { hostPath: "/srv", path: "/a" },
      mp1: { volume: ref("volume", "volumeId"), path: "/b" },
    };
    const { warnings } = await stack.apply({ volume, dns: dns({ node: "pve3", mountPoints }) });
    expect(warnings).toContainEqual(expect.stringContaining("chown 100000:100000"));
    await stack.up({ volume, dns: dns({ node: "pve1" }) });
    expect(guestOf(sim)).toMatchObject({ node: "pve1", process: expect.anything() });
  });
});

test("a disk grows for good beside a change that is left pending", async () => {
  const { sim, stack } = setUp();
  const program = (disk: object) => web({ started: true, reboot: "never", ...on("data", disk) });
  await stack.apply(program({}));
  await stack.apply(program({ cache: "writeback" }));
  await stack.up(program({ cache: "writeback", size: "2G" }));
  expect(guestOf(sim).pending.scsi0).toMatch(/cache=writeback.*size=2G/);
});

test("memory hot-plug takes only sizes that whole modules make, and the refusal names the nearest", async () => {
  const { sim, stack } = setUp();
  const program = (size: string) => web({ started: true, hotplug: ["memory"], cpu: { numa: true }, memory: { size } });
  await stack.apply(program("32G"));
  await expect(stack.preview(program("64G"))).rejects.toThrow('Use "63G" or "65G"');
  await expect(stack.preview(web({ started: true, hotplug: ["memory"], cpu: { numa: false } }))).rejects.toThrow(
    "lacks NUMA",
  );
  await stack.up(program("65G"));
  expect(configOf(sim).memory).toBe(String(65 * 1024));
});

test("a disk on a storage whose server is away is refused in the preview", async () => {
  const { sim, stack } = setUp();
  storagesOf(sim.cluster).get("shared").offline = true;
  await expect(stack.preview(web(on("shared")))).rejects.toThrow('is "shared", which is not active on pve1');
});

test.each([{ offline: true }, { readOnly: true }])(
  "the cloud-init image keeps off a shared storage that is %j",
  async (fault) => {
    const { sim, stack } = setUp();
    Object.assign(storagesOf(sim.cluster).get("shared"), fault);
    await stack.up(web({ ...on("data"), cloudInit: { userData: "#cloud-config\n" } }));
    expect(storageIn("ide2")).toBe("local");
  },
);

test.each(["2G", "512M"])("a new container's root has the declared %s, below the starting value", async (size) => {
  const { sim, stack } = setUp();
  await stack.up({ dns: declare("Container", { vmId: 100, osTemplate, rootfs: { storage: "data", size } }) });
  expect(configOf(sim).rootfs).toContain(`size=${size}`);
});

test("a container's volume without a quota is large enough for any size", async () => {
  const { sim, stack } = setUp();
  const dns = (size: string) => ({
    dns: declare("Container", { vmId: 100, node: "pve2", osTemplate, rootfs: { storage: "tank", size } }),
  });
  await stack.up(dns("0G"));
  await stack.up(dns("2G"));
  expect(configOf(sim).rootfs).toMatch(/size=0/);
});
