import { join } from "node:path";
import { guestOs } from "../../simulator/qemu";
import { adoptVolume, dataOf } from "../../simulator/storage";
import { engineStack } from "../support/engine";
import { useSimulator } from "../support/simulator";
import { OTHER_SSH_KEY, SSH_KEY, byHand, configOf, makeTemplate } from "../support/vms";

const simulator = useSimulator();
const macOf = (card: string) => /=([\w:]{17})/.exec(card)[1];
const idsOf = (stack) =>
  stack
    .resources()
    .filter(({ type }) => type.endsWith(":VirtualMachine"))
    .map(({ id }) => Number(id));

test("clones keep the cards and the display that they inherit, whatever becomes of the template", async () => {
  const sim = simulator();
  for (const iface of ["vmbr3", "vmbr5"])
    await sim.api.post("/nodes/pve1/network", { iface, type: "bridge", autostart: 1 });
  await sim.api.put("/nodes/pve1/network");
  await sim.api.post("/pools", { poolid: "lab" });
  const cards = { net0: "virtio,bridge=vmbr3,firewall=1", net1: "virtio,bridge=vmbr5,firewall=1,mtu=1" };
  await makeTemplate(sim, { ...cards, vga: "qxl" });
  const program = `
    export const macs = [1, 2, 3, 4, 5].map((n) => new proxmox.VirtualMachine("node-" + n, {
      name: "node-" + n, pool: "lab", node: "pve1", clone: { vmId: 9000 },
      cpu: { cores: 4, type: "host" }, memory: { size: "2G" }, stopOnDestroy: true,
    })).map((vm) => pulumi.all([vm.vmId, vm.networks]).apply(([id, { net0, net1 }]) => [id, net0.macAddress, net1.macAddress]));`;
  const stack = await engineStack({ connection: sim, program });
  await stack.up();
  const { macs } = stack.plainOutputs();
  expect(macs).toHaveLength(5);
  for (const [vmid, first, second] of macs) {
    const { net0, net1, vga } = configOf(sim, vmid);
    expect([macOf(net0), macOf(net1), vga]).toEqual([first, second, "qxl"]);
    expect(net1).toMatch(/bridge=vmbr5,firewall=1,mtu=1$/);
  }
  await stack.expectEmptyPreview();

  const writes = sim.providerRequests().filter(({ method }) => method !== "GET");
  sim.clock.advance(60_000);
  await byHand(sim, { vga: "std", delete: "net1" }, 9000);
  expect((await stack.refresh()).steps).toEqual([]);
  for (const [vmid] of macs) {
    const veth = { name: "veth1f", mac: "02:42:00:00:00:01", addresses: ["10.42.0.1/24"] };
    const renewed = (card) => ({ ...card, addresses: card.name === "lo" ? card.addresses : ["203.0.113.9/24"] });
    guestOs(sim.cluster, vmid).script({ interfaces: ({ usual }) => [veth, ...usual.map(renewed).reverse()] });
  }
  await sim.api.delete("/nodes/pve1/qemu/9000");
  expect((await stack.refresh()).steps).toEqual([]);
  expect(stack.resources().at(-1).outputs.ipv4Address).toBe("203.0.113.9");
  await stack.expectEmptyPreview();
  expect(sim.providerRequests().filter(({ method }) => method !== "GET")).toEqual(writes);
});

test("parallel clones that declare only an address differ from their template in nothing else", async () => {
  const sim = simulator();
  await sim.api.put("/storage/local", { content: "iso,vztmpl,backup,snippets" });
  adoptVolume(sim.cluster, "pve1", "local:snippets/vendor.yaml", {}).data = dataOf("#cloud-config\n");
  await makeTemplate(sim, {
    memory: 8192,
    bios: "ovmf",
    machine: "q35",
    efidisk0: "data:1,efitype=4m",
    vga: "serial0",
    serial0: "socket",
    ide2: "data:cloudinit",
    cicustom: "vendor=local:snippets/vendor.yaml",
    ciuser: "ubuntu",
    cipassword: "$6$salt$hash",
    sshkeys: encodeURIComponent(`${SSH_KEY}\n`),
  });
  const clones = (more = "") => `
    for (const n of [1, 2, 3]) new proxmox.VirtualMachine("web-" + n, {
      clone: { name: "ubuntu" },
      cloudInit: { ipConfig: { net0: { ipv4: "192.0.2." + n + "/24", gateway4: "192.0.2.254" } }, ${more} },
    });`;
  const stack = await engineStack({ connection: sim, program: clones() });
  await stack.up();
  const inherited = ({ name, ipconfig0, template, smbios1, vmgenid, ...config }) =>
    JSON.parse(JSON.stringify(config).replace(/=(\w\w:){5}\w\w|\d+\/(base|vm)-\d+-(disk-\d)?|,size=4M/g, ""));
  const ids = idsOf(stack);
  expect(new Set(ids).size).toBe(3);
  for (const vmid of ids) {
    const config = configOf(sim, vmid);
    expect(inherited(config)).toEqual(inherited(configOf(sim, 9000)));
    expect(config.ipconfig0).toMatch(`ip=192.0.2.${config.name.at(-1)}/24`);
  }
  await stack.expectEmptyPreview({ refresh: true });

  const keys = JSON.stringify(`\ufeff# Laptop\r\n${OTHER_SSH_KEY}\r\n\r\n`);
  stack.setProgram(clones(`sshKeys: ${keys}, password: "swordfish", snippets: { user: "local:snippets/vendor.yaml" }`));
  const { warnings, output } = await stack.up();
  expect(warnings.join()).toMatch(/cloudInit.snippets.user .*silences/);
  expect(configOf(sim, ids[0])).toMatchObject({ sshkeys: encodeURIComponent(`${OTHER_SSH_KEY}\n`) });
  expect(output + stack.stateText()).not.toContain("swordfish");
  await stack.expectEmptyPreview({ refresh: true });
});

test("an omitted vmId is unknown in the preview, and two processes at once never share one", async () => {
  const sim = simulator();
  await makeTemplate(sim);
  const program = (side) => `
    export const ids = [1, 2, 3].map((n) =>
      new proxmox.VirtualMachine("${side}-" + n, { clone: { name: "ubuntu", linked: true }, started: false }).vmId);`;
  const stacks = await Promise.all(
    ["left", "right"].map((side) => engineStack({ connection: sim, program: program(side) })),
  );
  expect((await stacks[0].preview()).output).toMatch(/ids: \[\s+\[0\]: \[unknown\]/);

  // Each program waits for the other to have started, so that they do run at once.
  const [left, right] = stacks.map(({ folder }) => JSON.stringify(join(folder, "started")));
  const meet = (own, other) =>
    `const fs = require("fs"); fs.writeFileSync(${own}, ""); while (!fs.existsSync(${other})) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 5);`;
  stacks[0].setProgram(meet(left, right) + program("left"));
  stacks[1].setProgram(meet(right, left) + program("right"));
  await Promise.all(stacks.map((stack) => stack.up()));
  expect(stacks.map((stack) => stack.plainOutputs().ids.map((vmid) => configOf(sim, vmid).name))).toEqual([
    ["left-1", "left-2", "left-3"],
    ["right-1", "right-2", "right-3"],
  ]);
  const clones = sim.providerRequests().filter(({ path }) => path.endsWith("/clone"));
  expect(Math.min(...clones.map(({ params }) => Number(params.newid)))).toBe(100);
  expect(sim.providerRequests().filter(({ method }) => method === "DELETE")).toEqual([]);
});

test("every mistake of a resource is reported at once, with its path, before anything changes", async () => {
  const sim = simulator();
  await makeTemplate(sim);
  // One resource, as the engine stops at the first that fails.
  const program = `
    new proxmox.VirtualMachine("a", {
      vmId: 9000, name: pulumi.secret("canary bird"), clone: { name: "ubunto" },
      memory: { size: "8" }, networks: { eth0: {} }, cpu: { coers: 2 },
    });`;
  const stack = await engineStack({ connection: sim, program });
  const { exitCode, output } = await stack.preview({ mayFail: true });
  expect(exitCode).not.toBe(0);
  for (const path of ["clone.name", "memory.size", "networks.eth0", "cpu.coers", "9000 is taken"])
    expect(output).toContain(path);
  expect(output).not.toMatch(/<nil>|canary/);
  expect(sim.providerRequests().filter(({ method }) => method !== "GET")).toEqual([]);
});

test.each([
  [
    "a wrong token",
    { PROXMOX_VE_API_TOKEN: "root@pam!x=00000000-0000-4000-8000-000000000000" },
    /does not accept the token root@pam!x/,
  ],
  ["an untrusted certificate", { PROXMOX_VE_FINGERPRINTS: "" }, /pulumi config set.*fingerprints/],
  ["an unreachable host", { PROXMOX_VE_ENDPOINT: "https://127.0.0.1:1" }, /127.0.0.1:1/],
])("%s fails the preview, with the way out", async (_, env, error) => {
  const stack = await engineStack({ connection: simulator(), env, program: `new proxmox.VirtualMachine("a");` });
  const { errors } = await stack.preview({ mayFail: true });
  expect(errors.join()).toMatch(error);
});
