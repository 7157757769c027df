import { connectDirectly } from "../support/direct";
import { Stack, declare, ref, useStack } from "../support/stack";
import { byHand, clone, configOf, dataIn, guestOf, guestVolumes, makeTemplate, vm, volumeIn } from "../support/vms";

const setUp = useStack();
const many = (count: number, declaration) =>
  Object.fromEntries(Array.from({ length: count }, (_, n) => [`vm${n}`, declaration(n)]));
/** A config without what PVE makes anew for each guest. */
const comparable = ({ name, template, smbios1, vmgenid, ...config }: Record<string, string>) =>
  JSON.parse(
    JSON.stringify(config)
      .replace(/=(\w\w:){5}\w\w/g, "")
      .replace(/\d+\/(base|vm)-\d+-/g, ""),
  );

test("a clone that declares nothing is the VM that a clone by hand gives, with no drive added", async () => {
  const { sim, stack } = setUp();
  await makeTemplate(sim, { vga: "qxl", net1: "e1000,bridge=vmbr1,mtu=1400" });
  await sim.api.post("/nodes/pve1/qemu/9000/clone", { newid: 200, full: 1 });
  await stack.up({ web: clone({ node: "pve1" }) });
  expect(comparable(configOf(sim))).toEqual(comparable(configOf(sim, 200)));
  expect(dataIn(sim, "scsi0")).toBe(dataIn(sim, "scsi0", 9000));
  expect(stack.outputs("web")).toMatchObject({
    name: "web",
    vga: { type: "qxl" },
    cdroms: {},
    memory: { size: "4G" },
    started: true,
  });
});

test("growing a disk changes nothing else, not even the disk's other options", async () => {
  const { sim, stack } = setUp();
  await makeTemplate(sim, {
    machine: "q35",
    bios: "ovmf",
    efidisk0: "data:1,efitype=4m",
    keyboard: "en-gb",
    cpu: "host",
  });
  await stack.up({ web: clone({ disks: { scsi0: { size: "50G" } } }) });
  const template = comparable(configOf(sim, 9000));
  expect(comparable(configOf(sim))).toEqual({ ...template, scsi0: template.scsi0.replace("10G", "50G") });
});

test("the preview shows what a clone will inherit, and leaves open what PVE makes up", async () => {
  const { sim, stack } = setUp();
  await makeTemplate(sim);
  const outputs = (await stack.preview({ web: vm({ clone: { name: "ubuntu" }, cpu: { cores: 8 } }) })).outputs("web");
  expect(outputs).toMatchObject({
    name: "web",
    cpu: { cores: 8 },
    memory: { size: "4G" },
    networks: { net0: { bridge: "vmbr0" } },
  });
  expect([outputs.vmId, outputs.networks.net0.macAddress, outputs.disks.scsi0.volume, outputs.smbios.uuid]).toEqual(
    Array(4).fill(undefined),
  );
});

test("an update's preview knows every output that will not change", async () => {
  const { sim, stack } = setUp();
  await makeTemplate(sim);
  await stack.up({ web: clone({ waitFor: { ipv4: true } }) });
  const { preview } = await stack.up({ web: clone({ waitFor: { ipv4: true }, description: "New" }) });
  expect(preview.outputs("web")).toEqual(stack.outputs("web"));
});

test("a template of the same program can be cloned, though the preview cannot see it", async () => {
  const { sim, stack } = setUp();
  await stack.up({
    base: vm({
      vmId: 9000,
      template: true,
      disks: { scsi0: { storage: "data", size: "4G", format: "qcow2" } },
      networks: { net0: { bridge: "vmbr0" } },
    }),
    web: vm({
      vmId: 100,
      clone: { name: ref("base", "name"), linked: true },
      disks: { scsi0: { size: "8G" } },
      networks: { net0: { vlan: 7 } },
    }),
  });
  expect(volumeIn(sim, "scsi0")).toMatch(/^data:9000\/base-9000-disk-0.qcow2\/100\//);
  expect(configOf(sim, 9000)).toMatchObject({
    cpu: "x86-64-v2-AES",
    memory: "2048",
    boot: "order=scsi0;net0",
    template: "1",
  });
  expect(guestOf(sim, 9000).process).toBeUndefined();

  const templateAlone = Object.assign(stack.fork(), { state: { base: stack.state.base } });
  await expect(templateAlone.destroy()).rejects.toThrow(/linked clones depend on/);
  await stack.destroy();
  expect(guestVolumes(sim)).toEqual([]);
});

test("parallel clones with larger disks all succeed, each under an id of its own", async () => {
  const { sim, stack } = setUp();
  await makeTemplate(sim);
  sim.faults.inject({ kind: "lock-timeout", match: /resize/, times: 3 });
  await stack.up(many(7, () => vm({ clone: { vmId: 9000 }, disks: { scsi0: { size: "20G" } } })));
  const ids = Object.values(stack.state).map(({ id }) => Number(id));
  expect(new Set(ids).size).toBe(7);
  for (const id of ids) expect(configOf(sim, id).scsi0).toMatch(/size=20G/);
});

test("two runs at once never share an id, and neither touches the other's guests", async () => {
  const { sim, stack } = setUp();
  await makeTemplate(sim);
  const stacks = [stack, new Stack(sim)];
  await Promise.all(
    stacks.map((each, index) =>
      each.apply(many(4, (n) => vm({ name: `s${index}-${n}`, clone: { vmId: 9000, linked: true } }))),
    ),
  );
  const names = stacks.map(({ state }) =>
    Object.values(state)
      .map(({ id }) => configOf(sim, Number(id)).name)
      .sort(),
  );
  expect(names).toEqual([0, 1].map((index) => [0, 1, 2, 3].map((n) => `s${index}-${n}`)));
  expect(sim.providerRequests().filter(({ path }) => path.endsWith("/clone")).length).toBeGreaterThan(8);
  expect(sim.providerRequests().filter(({ method }) => method === "DELETE")).toEqual([]);
});

test("a delete ends with its task, and leaves alone the guest that takes the id next", async () => {
  const { sim, stack } = setUp();
  await makeTemplate(sim);
  await stack.up({ web: clone({ stopOnDestroy: true }) });
  const stale = stack.fork();
  await stack.destroy();
  await sim.api.post("/nodes/pve1/qemu/9000/clone", { newid: 100, name: "stranger" });
  expect((await stale.fork().refresh()).steps).toEqual({ web: { op: "delete" } });
  await expect(stale.fork().apply({ web: clone({ description: "Mine" }) })).rejects.toThrow(
    /100 no longer exists.*--refresh/,
  );
  await stale.fork().destroy();
  expect(configOf(sim)).toMatchObject({ name: "stranger" });

  await byHand(sim, { name: "web" });
  await expect(stale.destroy()).rejects.toThrow(
    /another guest.*pulumi state delete.*pulumi import proxmox:index:VirtualMachine/,
  );
  expect(guestOf(sim)).toBeDefined();
});

test("a source matters at create only", async () => {
  const { sim, stack } = setUp();
  await makeTemplate(sim);
  await stack.up({ web: clone() });
  const writes = stack.writes();
  const { steps, preview } = await stack.up({ web: clone({ clone: { name: "long-gone" } }) });
  expect(steps).toEqual({ web: { op: "update", paths: ["clone.name"] } });
  expect(preview.warnings).toEqual([expect.stringContaining('replaceOnChanges: ["clone"]')]);
  expect(stack.writes()).toEqual(writes);
});

test("only another vmId, or template: false on a template, replaces; what cannot exist twice goes first", async () => {
  const { sim, stack } = setUp();
  await makeTemplate(sim);
  const mac = { networks: { net0: { macAddress: "BC:24:11:00:00:01" } } };
  await stack.up({ web: clone(mac) });
  expect((await stack.up({ web: clone({ ...mac, vmId: 101 }) })).steps.web).toEqual({ op: "replace", paths: ["vmId"] });
  expect(
    stack
      .writes()
      .filter((line) => /DELETE|clone/.test(line))
      .slice(1),
  ).toEqual(["DELETE /nodes/pve1/qemu/100", "POST /nodes/pve1/qemu/9000/clone"]);
  expect((await stack.up({ web: clone({ vmId: 101, template: true }) })).steps.web.op).toBe("update");
  expect((await stack.up({ web: clone({ vmId: 101, template: false }) })).steps.web.op).toBe("replace");
  expect(configOf(sim, 101).template).toBeUndefined();
});

test("inherited protection is lifted only by a declared false", async () => {
  const { sim, stack } = setUp();
  await makeTemplate(sim, { protection: 1 });
  await stack.up({ web: clone() });
  await expect(stack.destroy()).rejects.toThrow(/protected.*protection: false/);
  expect(guestOf(sim).process).toBeDefined();
  await stack.up({ web: clone({ protection: false }) });
  await stack.destroy();
  expect(guestOf(sim)).toBeUndefined();
});

test("a restored VM inherits from its backup", async () => {
  const { sim, stack } = setUp();
  await sim.api.post("/nodes/pve1/qemu", { vmid: 300, name: "old", cores: 3, scsi0: "data:2" });
  await sim.api.post("/nodes/pve1/vzdump", { vmid: 300, storage: "local" });
  const [{ volid }] = await sim.api.get("/nodes/pve1/storage/local/content", { content: "backup" });
  const restore = { archive: volid, storage: "data2" };
  await stack.up({ web: vm({ vmId: 100, restore, cpu: { cores: 6 } }) });
  await stack.up({ web: vm({ vmId: 100, restore }) });
  expect(configOf(sim)).toMatchObject({ name: "web", cores: "3", scsi0: expect.stringMatching(/^data2:/) });
  expect(dataIn(sim, "scsi0")).toBe(dataIn(sim, "scsi0", 300));
});

test("a long clone shows its progress", async () => {
  const { sim, stack } = setUp();
  await makeTemplate(sim, { scsi0: "data:500" });
  // Over a socket, simulated time may run through the whole clone during one slow request.
  const disconnect = connectDirectly(sim);
  const { statuses } = await stack.up({ web: clone() }).finally(disconnect);
  expect(statuses).toContainEqual(expect.stringMatching(/^web: cloning ubuntu: \d+%$/));
});

test("an omitted name is the Pulumi name, made valid, and is not managed afterwards", async () => {
  const { sim, stack } = setUp();
  await stack.up({ "Café web_01!": vm({ vmId: 100 }) });
  expect(configOf(sim).name).toBe("Cafe-web-01");
  await byHand(sim, { name: "renamed" });
  await stack.expectSettled();
});

describe("bad input fails in the preview, with its path and a remedy", () => {
  test.each([
    [{ cores: 4 }, /cores is not a field. Did you mean "cpu.cores"/],
    [{ networks: { eth0: {} } }, /networks.eth0 is not a valid key here. Use net0 to net31/],
    [{ memory: { size: "8192" } }, /memory.size must be a size with a unit/],
    [{ memory: { size: 8192 } }, /memory.size must be a size with a unit.*not 8192/],
    [{ disks: { scsi0: { size: "8G" } } }, /disks.scsi0.size is 8G, but the source's disk has 10G/],
    [{ disks: { scsi1: { size: "8G" } } }, /disks.scsi1 is new, and needs a storage/],
    [
      { disks: { scsi1: { size: "8G", storage: "local" } } },
      /disks.scsi1.storage is "local", which does not hold.*Use one of: data, data2/,
    ],
    [{ disks: { virtio0: { size: "8G", storage: "data", ssd: true } } }, /ssd exists only on ide and sata and scsi/],
    [{ disks: { scsi1: { volume: "data:32" } } }, /disks.scsi1.volume must be a volume id/],
    [{ clone: { name: "ubunto" } }, /clone.name is "ubunto".*Did you mean "ubuntu"/],
    [{ clone: { name: "twin" } }, /clone.name "twin" fits 2 guests: 301 \(twin, on pve1\), 302/],
    [{ clone: { vmId: 301, linked: true } }, /clone.linked needs a template/],
    [{ clone: { vmId: 9000, snapshot: "nope" } }, /clone.snapshot is "nope"/],
    [{ vmId: 301 }, /vmId 301 is taken by "twin" on pve1.*pulumi import.*deleteBeforeReplace/],
    [{ vmId: -1 }, /vmId must be a whole number from 100/],
    [{ node: "pve9" }, /node names "pve9", which is no node.*pve1/],
    [{ pool: "nope" }, /pool "nope" does not exist/],
    [{ networks: { net0: { bridge: "vmbr0,tag=1" } } }, /networks.net0.bridge must not hold a comma/],
    [{ bootOrder: ["scsi7"] }, /bootOrder names scsi7/],
    [{ memory: { size: "1G", balloon: "2G" } }, /memory.size is below memory.balloon/],
    [{ args: "-s" }, /args can be written only by root@pam with a password: the token root@pam!\w+ is not enough/],
    [{ cpu: { architecture: "aarch64" } }, /cpu.architecture can be written only by root@pam/],
    [{ pciDevices: { hostpci0: { host: ["01:00"] } } }, /pciDevices.hostpci0 can be written only by root@pam/],
    [{ extraConfig: { scsi1: "data:4" } }, /extraConfig.scsi1 is not a valid key/],
    [{ remove: ["network.net0"] }, /remove\[0\] is "network.net0", which is no field/],
    [{ remove: ["vga"], vga: { type: "std" } }, /the program also declares \(vga.type\)/],
    [{ agent: { enabled: false }, waitFor: { ipv4: true } }, /waitFor needs the guest agent/],
    [{ cloudInit: { ipConfig: { net0: { ipv4: "192.0.2.5" } } } }, /ipv4 must be an address with its prefix length/],
    [{ cloudInit: { ipConfig: { net0: { ipv4: "dhcp", gateway4: "192.0.2.1" } } } }, /gateway4 needs a static address/],
  ])("%j", async (inputs, error) => {
    const { sim, stack } = setUp();
    await makeTemplate(sim);
    for (const vmid of [301, 302]) await sim.api.post("/nodes/pve1/qemu", { vmid, name: "twin" });
    await expect(stack.preview({ web: clone(inputs) })).rejects.toThrow(error);
  });

  test("all mistakes are reported together", async () => {
    const { stack } = setUp();
    const error = await stack
      .preview({ web: clone({ memroy: {}, cpu: { cores: 0 }, node: "pve9" }) })
      .catch(({ message }) => message);
    expect(error.split("\n").map((line) => line.replace("web: ", "").split(" ")[0])).toEqual([
      "memroy",
      "cpu.cores",
      "clone.name",
      "node",
    ]);
  });

  test("two guests of one program cannot declare one id", async () => {
    const { stack } = setUp();
    await expect(stack.preview({ a: vm({ vmId: 100 }), b: vm({ vmId: 100 }) })).rejects.toThrow(
      /declared by another guest/,
    );
  });

  test("without a preview, a taken id is still never adopted", async () => {
    const { sim, stack } = setUp();
    await sim.api.post("/nodes/pve1/qemu", { vmid: 100, name: "web" });
    await expect(stack.apply({ web: vm({ vmId: 100 }) })).rejects.toThrow(/100 is taken/);
    expect(stack.state).toEqual({});
  });
});

test("a value that equals PVE's default is not written, so it needs no privilege", async () => {
  const { sim, stack } = setUp();
  await stack.up({ web: vm({ vmId: 100, cpu: { architecture: "x86_64" } }), pool: declare("Pool") });
  expect(configOf(sim).arch).toBeUndefined();
});
