import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { catalogue } from "../../provider/catalogue";
import { valueAt } from "../../provider/fields";
import { unwrap } from "../../provider/plugin/values";
import { proxmoxMocks } from "../../provider/testing";
import { inRoot } from "../../tools/paths";
import { linkPackages } from "../../tools/project/node";
import { listFiles } from "../../tools/support/files";
import { run } from "../../tools/support/process";
import { ensureBuilt } from "../support/engine";
import { declare, mapReferences, type Program, ref, tokenOf } from "../support/program";
import type { Scenario } from "../support/scenario";

async function outputsOf(program: Program, mocks = proxmoxMocks()) {
  const outputs = {};
  for (const [name, declaration] of Object.entries(program)) {
    const inputs = mapReferences(declaration.inputs, (other) => {
      expect({ ...other, value: valueAt(outputs[other.name], other.path) }).toHaveProperty("value", expect.anything());
      return valueAt(outputs[other.name], other.path);
    });
    const { id, state } = await mocks.newResource({ type: tokenOf(declaration), name, inputs });
    outputs[name] = { id, ...unwrap(state).values };
  }
  return outputs;
}

const scenarios: Scenario[] = listFiles(inRoot("tests"))
  .filter((name) => name.endsWith("/scenarios.ts"))
  .flatMap((name) => jest.requireActual(`../${name}`).scenarios)
  // Their inputs are made in their set-up.
  .filter(({ name }) => !name.startsWith("certificates"));

test.each(scenarios)("what works on a cluster passes, and its references resolve: $name", async ({ stages }) => {
  for (const { id } of Object.values(await outputsOf(stages[0].program))) expect(id).not.toMatch(/undefined|^$/);
});

test("guests get the provider's defaults, and ids, volumes and addresses of their own", async () => {
  const guest = declare("VirtualMachine", {
    disks: { scsi0: { storage: "tank", size: "8G" } },
    networks: { net0: { bridge: "vmbr0" } },
  });
  const { Web_1: first, second } = await outputsOf({ Web_1: guest, second: guest });
  expect(first).toMatchObject({
    id: "100",
    vmId: 100,
    name: "Web-1",
    node: "pve1",
    started: true,
    cpu: { type: "x86-64-v2-AES" },
    memory: { size: "2G" },
    disks: { scsi0: { volume: "tank:vm-100-disk-0", size: "8G" } },
    networks: { net0: { model: "virtio", macAddress: expect.stringMatching(/^BC:24:11(:[0-9A-F]{2}){3}$/) } },
    ipv4Address: "198.51.100.100",
  });
  expect(second.vmId).toBe(101);
  expect(second.networks.net0.macAddress).not.toBe(first.networks.net0.macAddress);
});

test("a clone inherits from a described template, from one of the program, or from a usual one", async () => {
  const mocks = proxmoxMocks({
    templates: { big: { bios: "ovmf", disks: { virtio0: { storage: "tank", size: "30G" } } } },
  });
  const cloudInit = { ipConfig: { net0: { ipv4: "192.0.2.7/24" } } };
  expect(
    await outputsOf(
      {
        own: declare("VirtualMachine", { template: true, memory: { size: "3G" } }),
        a: declare("VirtualMachine", { clone: { name: "big" } }),
        b: declare("VirtualMachine", { clone: { vmId: ref("own", "vmId") } }),
        c: declare("VirtualMachine", { clone: { name: "other" }, disks: { scsi0: { size: "50G" } }, cloudInit }),
      },
      mocks,
    ),
  ).toMatchObject({
    own: { started: false },
    a: { name: "a", bios: "ovmf", disks: { virtio0: { size: "30G" } } },
    b: { name: "b", template: false, memory: { size: "3G" } },
    c: { disks: { scsi0: { size: "50G", storage: "local-lvm" } }, ipv4Address: "192.0.2.7" },
  });
});

test.each([
  [{ disks: { scsi_0: { size: "8G" } } }, "disks.scsi_0 is not a valid key here"],
  [{ memory: { size: "8" } }, "memory.size must be"],
  [{ disks: { scsi0: { size: "8G" } } }, "disks.scsi0"],
  [{ bootOrder: ["scsi0"] }, "names scsi0, which the VM will not have"],
])("%j is refused, under the resource's name", async (inputs, message) => {
  const refusal = outputsOf({ web: declare("VirtualMachine", inputs) });
  await expect(refusal).rejects.toThrow('proxmox.VirtualMachine "web": ');
  await expect(refusal).rejects.toThrow(message);
});

test("functions check their arguments, find what the program made, and can be given a result", async () => {
  const mocks = proxmoxMocks({ functions: { getNodes: { names: ["oak", "elm"] } } });
  const call = async (name: string, inputs = {}) => mocks.call({ token: `proxmox:${name}`, inputs });
  await outputsOf({ k8s: declare("Pool", { comment: "Ours" }) }, mocks);
  expect(await call("index:getPool", { name: "k8s" })).toMatchObject({ comment: "Ours" });
  expect(await call("index:getPools")).toMatchObject({ pools: [{ name: "k8s" }] });
  expect(await call("index:getNodes")).toMatchObject({ names: ["oak", "elm"] });
  await expect(call("index:getPool", { nmae: "k8s" })).rejects.toThrow('Did you mean "name"?');
  for (const { token, args } of catalogue.functions)
    if (Object.keys(args).length === 0) expect(await call(token)).not.toEqual({});
});

test("the built package serves Pulumi's own setMocks, with secrets, assets and other packages", async () => {
  await ensureBuilt();
  const folder = mkdtempSync(join(tmpdir(), "mocks-"));
  linkPackages(folder);
  writeFileSync(
    join(folder, "test.mjs"),
    `import * as pulumi from "@pulumi/pulumi";
    import proxmox from "pulumi-proxmox";
    import { proxmoxMocks } from "pulumi-proxmox/testing";
    await pulumi.runtime.setMocks(proxmoxMocks());
    const pool = new proxmox.Pool("k8s");
    const vm = new proxmox.VirtualMachine("web", { clone: { name: "ubuntu" }, pool: pool.name, description: pulumi.secret("hush") });
    const file = new proxmox.storage.File("notes.yaml", { content: "snippets", source: new pulumi.asset.StringAsset("a: b") });
    const other = new pulumi.CustomResource("random:index:Pet", "pet", { length: 2 });
    const values = pulumi.all([vm.pool, vm.vmId, vm.networks.net0.bridge, file.volumeId, other.length]);
    values.apply(async (all) => console.log(JSON.stringify([...all, await pulumi.isSecret(vm.description)])));`,
  );
  const { stdout } = await run(process.execPath, ["test.mjs"], { cwd: folder }).finally(() =>
    rmSync(folder, { recursive: true }),
  );
  expect(JSON.parse(stdout)).toEqual(["k8s", 100, "vmbr0", "local:snippets/notes.yaml", 2, true]);
});
