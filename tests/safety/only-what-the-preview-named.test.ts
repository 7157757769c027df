// Rule 1: only what the preview named is harmed.
import { volumesOf } from "../../simulator/storage";
import { container } from "../containers/support";
import { declare, ref, unknownUntilUp } from "../support/stack";
import { clone, configOf, dataIn, guestOf, makeTemplate, vm, volumeIn } from "../support/vms";
import {
  allData,
  card,
  disk,
  editByHand,
  isRunning,
  outcomeOf,
  pathOf,
  staticAddress,
  stopByHand,
  tryUp,
  upOrRefusal,
  useWorld,
  world,
} from "./support";

useWorld();

const erasing = { onDiskRemoval: "destroy" };
const machine = (inputs = {}, options = {}) => ({
  web: vm({ vmId: 100, node: "pve1", disks: { scsi0: disk(), scsi1: disk("5G") }, ...inputs }, options),
});
const box = (inputs = {}, options = {}) => ({
  web: container({ mountPoints: { mp0: disk("5G", { path: "/srv" }) }, ...inputs }, options),
});
const oneDisk = { scsi0: disk() };

describe("an input that is unknown in the preview", () => {
  test.each([
    ["disks", machine, { ...erasing, disks: unknownUntilUp(oneDisk) }],
    ["one disk", machine, { ...erasing, disks: { ...oneDisk, scsi1: unknownUntilUp(undefined) } }],
    ["remove", machine, { ...erasing, remove: unknownUntilUp([]) }],
    ["onDiskRemoval", machine, { disks: oneDisk, onDiskRemoval: unknownUntilUp("destroy") }],
    ["mountPoints", box, { ...erasing, mountPoints: unknownUntilUp({}) }],
  ])("%s: the preview names the disk that may be erased", async (_, program, inputs) => {
    await world.stack.apply(program());
    const volume = volumeIn(world.sim, program === box ? "mp0" : "scsi1");
    const { said } = await upOrRefusal(program(inputs));
    expect(said.split("\n").filter((line) => line.includes(volume) && /\bmay\b/i.test(line))).toContainEqual(
      expect.stringMatching(/eras/i),
    );
  });

  test.each([
    ["started of a VM", machine, { started: unknownUntilUp(false) }],
    ["started of a container", box, { started: unknownUntilUp(false) }],
    ["template", machine, { template: unknownUntilUp(true) }],
  ])("%s: the preview says that the guest may be shut down", async (_, program, inputs) => {
    await world.stack.apply(program());
    expect((await tryUp(program(inputs))).said).toMatch(/\bmay\b.*(shut|stop)/i);
  });

  test.each([
    ["node", { node: unknownUntilUp("pve2") }],
    ["allowedNodes", { node: undefined, allowedNodes: unknownUntilUp(["pve2"]) }],
  ])("%s: the preview says that the guest may migrate", async (_, inputs) => {
    await world.stack.apply(machine());
    expect((await upOrRefusal(machine(inputs))).said).toMatch(/migrat/i);
  });
});

describe("a change by hand after the preview", () => {
  test.each([
    ["a VM's disk", machine, "scsi1", "data:500", { disks: oneDisk }],
    ["a container's mount point", box, "mp0", "data:500,mp=/srv", { mountPoints: {} }],
  ])("%s that was swapped for another of the same name is not erased", async (_, program, slot, fresh, without) => {
    const { sim, stack } = world;
    await stack.apply(program({ started: false }));
    const name = volumeIn(sim, slot);
    const next = program({ started: false, ...erasing, ...without });
    await stack.preview(next);
    await editByHand({ delete: slot });
    await editByHand({ delete: "unused0" });
    await editByHand({ [slot]: fresh });
    const data = dataIn(sim, slot);
    expect(volumeIn(sim, slot)).toBe(name);

    await outcomeOf(stack.apply(next));
    expect(allData()).toContain(data);
  });

  test("an erasure that waited for a restart spares a later disk of the same name", async () => {
    const { sim, stack } = world;
    await stack.apply(machine({ disks: { ...oneDisk, sata1: disk("5G") } }));
    await stack.apply(machine({ disks: oneDisk, ...erasing, reboot: "never" }));
    await stopByHand();
    await sim.api.post(`${pathOf()}/status/start`);
    await editByHand({ delete: "unused0" });
    await editByHand({ scsi5: "data:500" });
    const data = dataIn(sim, "scsi5");
    await editByHand({ delete: "scsi5" });

    await tryUp(machine({ disks: oneDisk, ...erasing, description: "later" }));
    expect(allData()).toContain(data);
  });

  test("an announced restart does not excuse an erasure that was not announced", async () => {
    const { sim, stack } = world;
    const program = (cores) => machine({ disks: oneDisk, cpu: { cores }, ...erasing, remove: ["disks.scsi1"] });
    await stack.apply(program(1));
    expect((await stack.preview(program(2))).warnings.join()).toMatch(/restart/);
    await editByHand({ scsi1: "data:5" });
    const [data, writes] = [dataIn(sim, "scsi1"), stack.writes()];

    await expect(stack.apply(program(2))).rejects.toThrow("--refresh");
    expect([dataIn(sim, "scsi1"), stack.writes()]).toEqual([data, writes]);
  });
});

test("an erasure that waits for a restart is called off with onDiskRemoval", async () => {
  const { sim, stack } = world;
  await stack.apply(machine({ disks: { ...oneDisk, sata1: disk() } }));
  const [volume, data] = [volumeIn(sim, "sata1"), dataIn(sim, "sata1")];
  await stack.apply(machine({ disks: oneDisk, ...erasing, reboot: "never" }));
  expect(volumeIn(sim, "sata1")).toBe(volume);

  await stack.up(machine({ disks: oneDisk }));
  expect(stack.outputs("web").unusedDisks).toEqual([volume]);
  expect(allData()).toContain(data);
});

describe("a firewall rule whose source is a guest's address", () => {
  const rules = (source) =>
    declare("firewall:RuleSet", { node: "pve1", rules: [{ direction: "in", action: "ACCEPT", macro: "SSH", source }] });
  const sources = async () => (await world.sim.api.get("/nodes/pve1/firewall/rules")).map(({ source }) => source);

  test.each([
    ["a VM's static address", clone({ cloudInit: staticAddress }), "ipv4Address"],
    ["a VM's static address that its agent reported", clone({ cloudInit: staticAddress, waitFor: { ipv4: true } })],
    ["a VM's IPv6 address", clone({ cloudInit: { ipConfig: { net0: { ipv6: "2001:db8::5/64" } } } }), "ipv6Address"],
    ["a VM's last known address", clone({ waitFor: { ipv4: true } })],
    ["a container's static address", container({ networks: card({ ipv4: "192.0.2.10/24" }) })],
    ["a container's last known address", container({ networks: card({ ipv4: "dhcp" }), waitFor: { ipv4: true } })],
  ])("%s stays in the rule when the guest is stopped by hand", async (_, web, output = "ipv4Address") => {
    await makeTemplate(world.sim);
    const program = { web, admins: rules(ref("web", output)) };
    await world.stack.apply(program);
    const before = await sources();
    expect(before).toEqual([expect.stringMatching(/^[\da-f.:]+$/)]);
    await stopByHand();
    await upOrRefusal(program, { refresh: true });
    expect(await sources()).toEqual(before);
  });

  test.each([
    ["that is taken out", undefined],
    ["that is unknown, and turns out to be missing", unknownUntilUp(undefined)],
  ])("a source %s widens the rule only after a word in the preview", async (_, source) => {
    await world.stack.apply({ admins: rules("192.0.2.10") });
    const { said } = await tryUp({ admins: rules(source) });
    if ((await sources())[0] === undefined) expect(said).toMatch(/^admins: .*source/m);
  });
});

describe("the preview of a replacement", () => {
  test.each([
    ["another vmId", machine, { vmId: 200 }, {}],
    ["replaceOnChanges", machine, { description: "new" }, { replaceOnChanges: ["description"] }],
    ["a container that becomes privileged", box, { unprivileged: false }, {}],
  ])("for %s names every disk that is erased, unused ones too", async (_, program, inputs, options) => {
    const { sim, stack } = world;
    stack.config = { apiToken: undefined, username: sim.username, password: sim.password };
    await stack.apply(program({ started: false }));
    const slot = program === box ? "mp5" : "scsi5";
    await editByHand({ [slot]: program === box ? "data:1,mp=/old" : "data:1" });
    await editByHand({ delete: slot });
    await stack.refresh();
    const volumes = volumesOf(sim.cluster)
      .all()
      .filter(({ owner }) => owner === 100);
    expect(volumes).toHaveLength(3);

    const { warnings } = await stack.preview(program({ started: false, ...inputs }, options));
    const said = warnings.filter((line) => /eras/i.test(line)).join("\n");
    expect(volumes.map(({ volid }) => volid).filter((volid) => !said.includes(volid))).toEqual([]);
  });
});

describe("a disk that is declared by its volume, when a live migration renumbers the volumes", () => {
  const swapped = (node?: string) =>
    machine({ node, disks: { scsi0: disk(), scsi2: disk(), scsi3: { volume: "data:100/vm-100-disk-1.raw" } } });
  const contents = () => ["scsi0", "scsi2", "scsi3"].map((slot) => dataIn(world.sim, slot));
  beforeEach(async () => {
    await world.stack.apply(machine({ disks: { scsi0: disk(), scsi1: disk(), scsi2: disk() } }));
    await world.stack.apply(swapped("pve1"));
  });

  test("keeps its data in its slot through a declared migration", async () => {
    const before = contents();
    await upOrRefusal(swapped("pve2"));
    expect(contents()).toEqual(before);
    await tryUp(swapped("pve2"), { refresh: true });
    expect(contents()).toEqual(before);
  });

  test("keeps its data in its slot after a migration by hand", async () => {
    const before = contents();
    await world.sim.api.post(`${pathOf()}/migrate`, { target: "pve2", online: true, "with-local-disks": true });
    await tryUp(swapped(), { refresh: true });
    expect([contents(), guestOf(world.sim).node, isRunning()]).toEqual([before, "pve2", true]);
  });
});

describe("a volume of any name in the guest's own folder", () => {
  const volume = "data:100/haos.qcow2";
  const attached = { disks: { scsi0: { volume } } };
  beforeEach(async () => {
    volumesOf(world.sim.cluster).add("pve1", volume, { size: 2 ** 30 });
    await world.stack.apply(machine(attached));
  });

  test("is said to be kept as an unused disk when it is detached", async () => {
    const { said } = await upOrRefusal(machine({ disks: {} }));
    expect([said, configOf(world.sim).unused0]).toEqual([expect.stringContaining("unusedDisks"), volume]);
  });

  test("is named before it is erased", async () => {
    const { said } = await upOrRefusal(machine({ disks: {}, ...erasing }));
    expect(said).toMatch(/eras.*haos\.qcow2|haos\.qcow2.*eras/i);
    expect(volumesOf(world.sim.cluster).find("pve1", volume)).toBeUndefined();
  });
});
