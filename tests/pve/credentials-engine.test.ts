import { engineStack } from "../support/engine";
import { useSimulator } from "../support/simulator";

const sim = useSimulator();

test("default and explicit providers read their login from the environment, and state holds none of it", async () => {
  const { endpoint, username, password, fingerprint } = sim();
  const stack = await engineStack({
    env: {
      PROXMOX_VE_ENDPOINT: `${endpoint}/api2/json`,
      PROXMOX_VE_USERNAME: username,
      PROXMOX_VE_PASSWORD: password,
      PROXMOX_VE_FINGERPRINTS: fingerprint,
    },
    program: `
      new proxmox.Pool("first");
      const provider = new proxmox.Provider("tagging", { defaultTags: ["pulumi"], vmIdRange: { min: 500, max: 599 } });
      export const vm = new proxmox.VirtualMachine("second", { started: false }, { provider }).vmId;
      export const node = proxmox.getNodesOutput({}, { provider }).nodes[0].name;`,
  });
  await stack.up();
  expect(stack.plainOutputs()).toEqual({ vm: 500, node: "pve1" });
  expect(await sim().api.get("/nodes/pve1/qemu/500/config")).toMatchObject({ tags: "pulumi" });
  expect(JSON.stringify(await stack.exportStack({ showSecrets: true }))).not.toContain(password);
  await stack.expectEmptyPreview({ refresh: true });
});
