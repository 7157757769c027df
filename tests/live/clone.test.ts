// `make test-live` runs this against a real cluster. Under `make test` it runs against the simulator.
import { engineStack } from "../support/engine";
import { liveCluster } from "./cluster";

const cluster = liveCluster();

test("a clone inherits from its template, drifts, is mended, imports clean and is destroyed", async () => {
  const { pve, env, node, storage, bridge, prefix, vmIds } = cluster();
  const [templateId, cloneId] = vmIds;
  const qemu = `/nodes/${node}/qemu`;
  const post = (path, params = {}) => pve.task("POST", path, params, { label: path });
  await post(qemu, {
    vmid: templateId,
    name: `${prefix}-template`,
    scsi0: `${storage}:1`,
    net0: `virtio,bridge=${bridge},firewall=1,link_down=1`,
    serial0: "socket",
    vga: "serial0",
  });
  await post(`${qemu}/${templateId}/template`);

  const program = `
    new proxmox.VirtualMachine("${prefix}-clone", {
      vmId: ${cloneId}, node: "${node}", clone: { vmId: ${templateId} }, cpu: { cores: 2 }, started: false,
    });`;
  const stack = await engineStack({ env, program });
  await stack.up();
  const config = `${qemu}/${cloneId}/config`;
  expect(await pve.get(config)).toMatchObject({
    cores: 2,
    vga: "serial0",
    net0: expect.stringContaining("firewall=1"),
  });
  await stack.expectEmptyPreview({ refresh: true });

  await pve.put(config, { cores: 1, tablet: 0 });
  await stack.up({ args: ["--refresh"] });
  expect(await pve.get(config)).toMatchObject({ cores: 2, tablet: 0 });

  const adopter = await engineStack({ env });
  const { code } = await adopter.import([
    { type: "proxmox:index:VirtualMachine", name: "adopted", id: String(cloneId) },
  ]);
  adopter.setProgram(code);
  await adopter.expectEmptyPreview();

  await stack.destroy();
  expect((await pve.get(qemu)).map(({ vmid }) => vmid)).not.toContain(cloneId);
});
