import { scriptCommands } from "../../simulator/inside";
import { scriptAllGuests } from "../../simulator/qemu";
import { serveSsh } from "../../simulator/ssh";
import { container } from "../containers/support";
import { osOf } from "../inside/support";
import { qcow2Image, useWeb, volumeIds } from "../storage/web";
import { declare, ref, useStack } from "../support/stack";
import { configOf, dataIn, guestOf, makeTemplate, vm } from "../support/vms";
import { guestIds, releaseOf, watchDowntime } from "./support";

const use = useStack();
const web = useWeb();

const fleet = (release: string, step = "install") => ({
  image: declare("storage:Download", {
    node: "pve1",
    storage: "local",
    url: web.serve(`${release}.qcow2`, qcow2Image(release)),
  }),
  base: vm({
    template: true,
    agent: { enabled: true },
    disks: { scsi0: { storage: "data", importFrom: ref("image", "volumeId"), size: "8G" } },
    networks: { net0: { bridge: "vmbr0" } },
    cloudInit: { ipConfig: { net0: { ipv4: "192.0.2.9/24" } }, userData: "packages: [qemu-guest-agent]" },
    provision: [{ run: step }, { file: "/release", text: release }],
    sourceRevision: ref("image", "revision"),
    onSourceChange: "rebuild",
  }),
  ...Object.fromEntries(
    [201, 202].map((vmId) => [
      `node-${vmId}`,
      vm({
        vmId,
        clone: { vmId: ref("base", "vmId"), linked: true },
        disks: { scsi1: { storage: "data", size: "20G" } },
        sourceRevision: ref("base", "revision"),
        onSourceChange: "rebuild",
        rebootGroup: "etcd",
        waitFor: { agent: true },
      }),
    ]),
  ),
});

test("a new url downloads, bakes, rebuilds the nodes one at a time and deletes the old template", async () => {
  const { sim, stack } = use();
  const before = volumeIds(sim);
  await stack.up(fleet("one"));
  const first = stack.outputs("base").vmId;
  expect(configOf(sim, first)).toMatchObject({ template: "1", ide2: expect.stringContaining("-cloudinit") });
  expect(volumeIds(sim).join()).not.toContain("pulumi-cloudinit");
  expect(new Set([201, 202].map((vmid) => osOf(sim, vmid).disk.text("/etc/machine-id"))).size).toBe(2);
  const data = dataIn(sim, "scsi1", 201);

  const downtime = watchDowntime(sim, ["node-201", "node-202"]);
  const { steps, preview } = await stack.up(fleet("two"));
  expect(
    Object.entries(steps)
      .map(([name, { op }]) => `${op} ${name}`)
      .sort(),
  ).toEqual(["replace base", "replace image", "update node-201", "update node-202"]);
  expect(preview.warnings.join()).toMatch(/node-201: disks.scsi0 may be ERASED with all its data \(data:/);
  expect([releaseOf(sim, 201), releaseOf(sim, 202), dataIn(sim, "scsi1", 201), downtime.most]).toEqual([
    "two",
    "two",
    data,
    1,
  ]);
  expect(guestIds(sim)).toEqual([stack.outputs("base").vmId, 201, 202]);
  await stack.destroy();
  expect(volumeIds(sim)).toEqual(before);
});

test("a failed bake yields no template, and costs neither the previous one nor its clones", async () => {
  const { sim, stack } = use();
  await stack.up(fleet("one"));
  const { vmId } = stack.outputs("base");
  scriptCommands(sim.cluster, { match: "mistyped", exitCode: 127, stderr: "mistyped: not found\n" });
  await expect(stack.apply(fleet("two", "mistyped"))).rejects.toThrow("mistyped: not found");
  expect(guestIds(sim).filter((vmid) => configOf(sim, vmid).template)).toEqual([vmId]);
  expect([releaseOf(sim, 201), osOf(sim, 201).boots]).toEqual(["one", 1]);
  await stack.up(fleet("two"));
  expect([releaseOf(sim, 201), guestIds(sim).length]).toEqual(["two", 3]);
});

test("a template with a declared vmId is not deleted for a bake that may fail", async () => {
  const { sim, stack } = use();
  await makeTemplate(sim);
  const base = (run) =>
    vm({ vmId: 500, clone: { vmId: 9000 }, template: true, provision: [{ run }], onSourceChange: "rebuild" });
  await stack.up({ base: base("one") });
  await expect(stack.apply({ base: base("two") })).rejects.toThrow("Omit vmId");
  expect(configOf(sim, 500).template).toBe("1");
});

test("without seal, clones share the machine id; without rebuild, a changed provision only says so", async () => {
  const { sim, stack } = use();
  await makeTemplate(sim);
  const base = (run) => vm({ vmId: 500, clone: { vmId: 9000 }, template: true, provision: [{ run }], seal: false });
  await stack.up({ base: base("one") });
  expect(osOf(sim, 500).disk.text("/etc/machine-id")).toMatch(/\w/);
  const { preview } = await stack.up({ base: base("two") });
  expect([preview.warnings.join(), osOf(sim, 500).boots]).toEqual([expect.stringContaining('"rebuild"'), 1]);
});

test("an image without an agent is baked by switching itself off", async () => {
  const { sim, stack } = use();
  scriptAllGuests(sim.cluster, { agentInstalled: false });
  const base = (timeout) =>
    vm({
      vmId: 500,
      template: true,
      disks: { scsi0: { storage: "data", size: "1G" } },
      waitFor: { poweredOff: true, timeout },
    });
  await expect(stack.apply({ base: base("10s") })).rejects.toThrow("to switch itself off");
  expect(configOf(sim, 500).template).toBeUndefined();
  await sim.api.post("/nodes/pve1/qemu/500/status/stop");
  scriptAllGuests(sim.cluster, { powerOffMs: 90_000 });
  await stack.up({ base: base("5m") });
  expect([configOf(sim, 500).template, osOf(sim, 500).boots, osOf(sim, 500).hardStops]).toEqual(["1", 2, 1]);
});

test("a container bakes too", async () => {
  const { sim, stack } = use();
  stack.config.ssh = (await serveSsh(sim.cluster)).settings;
  await stack.up({
    base: container({ vmId: 500, template: true, provision: [{ file: "/release", text: "baked" }] }),
    copy: declare("Container", { vmId: 100, clone: { vmId: ref("base", "vmId") } }),
  });
  expect([releaseOf(sim), guestOf(sim, 500).process, osOf(sim, 500).disk.text("/etc/machine-id")]).toEqual([
    "baked",
    undefined,
    undefined,
  ]);
});

test("cloning a guest that runs warns in the preview", async () => {
  const { sim, stack } = use();
  await sim.api.post("/nodes/pve1/qemu", { vmid: 300, scsi0: "data:1" });
  await sim.api.post("/nodes/pve1/qemu/300/status/start");
  expect((await stack.preview({ copy: vm({ clone: { vmId: 300 } }) })).warnings.join()).toContain(
    "VM 300, which is running",
  );
});
