import { declare, secret, useStack } from "../support/stack";

const context = useStack();
const vm = (inputs: object, options = {}) => ({
  web: declare("VirtualMachine", { started: false, ...inputs }, options),
});
const refusalOf = (program) =>
  context()
    .stack.preview(program)
    .then(
      () => "",
      ({ message }) => message,
    );

test("a huge value is not repeated whole, nor is any part of a secret one", async () => {
  const huge = "x".repeat(5_000_000);
  expect(await refusalOf(vm({ description: huge }))).toMatch(
    /^web: description must be at most 8,192 characters, not "x{1,400} \[\d+ more characters\] x{1,400}"$/,
  );
  expect(await refusalOf(vm({ description: secret(huge) }))).not.toContain("xxxx");
});

test.each(["constructor", "toString", "valueOf"])("the key %s is refused or kept like any other", async (key) => {
  for (const inputs of [{ extraConfig: { [key]: "x" } }, { disks: { [key]: {} } }, { [key]: "x" }, { remove: [key] }])
    expect(await refusalOf(vm(inputs))).toMatch(/^web: \S+ (is not a|is "\w+", which is no field)/);
  const { stack } = context();
  await stack.up({
    hook: declare("notifications:Webhook", { url: "https://hooks.test", method: "post", headers: { [key]: "x" } }),
  });
  expect(stack.outputs("hook").headers).toEqual({ [key]: "x" });
});

test("a size may be written as Kubernetes writes it", async () => {
  const { stack } = context();
  await stack.up(vm({ memory: { size: "512Mi" }, disks: { scsi0: { storage: "data", size: "8Gi" } } }));
  expect(stack.outputs("web")).toMatchObject({ memory: { size: "512M" }, disks: { scsi0: { size: "8G" } } });
});

test.each([
  (token: string) => `'${token}'`,
  (token: string) => ` "${token}"\n`,
  (token: string) => `“${token}”`,
  (token: string) => token.replace(/=(.*)/, '="$1"'),
])("a token works with the quotes that it was pasted with (%#)", async (quote) => {
  const { sim, stack } = context();
  stack.config = { apiToken: quote(sim.apiToken) };
  expect(await stack.invoke("getVersion")).toMatchObject({ release: "9.2" });
  stack.config = { apiToken: undefined, endpoint: undefined };
  stack.env = { PROXMOX_VE_API_TOKEN: quote(sim.apiToken), PROXMOX_VE_ENDPOINT: quote(sim.endpoint) };
  expect(await stack.invoke("getVersion")).toMatchObject({ release: "9.2" });
});

describe("a key of extraConfig that has a field", () => {
  const extraConfig = { cores: "2", vga: "qxl,memory=32", net0: "virtio,bridge=vmbr1", tablet: "0" };

  test("is taken as that field, and moving it there changes nothing", async () => {
    const { sim, stack } = context();
    const { preview } = await stack.up(vm({ extraConfig }));
    expect(preview.warnings).toContain(
      "web: extraConfig.cores has a field now, and is taken as cpu.cores. Declare and read it there.",
    );
    expect(await sim.api.get("/nodes/pve1/qemu/100/config")).toMatchObject({
      cores: 2,
      vga: "qxl,memory=32",
      tablet: 0,
    });
    const { cores: _, ...rest } = extraConfig;
    await stack.expectSettled(vm({ cpu: { cores: 2 }, extraConfig: rest }));
  });

  test("can still be removed and ignored by its old path", async () => {
    const { sim, stack } = context();
    await stack.up(vm({ extraConfig: { cores: "2" } }, { ignoreChanges: ["extraConfig.cores"] }));
    await stack.up(
      vm({ extraConfig: { cores: "4" }, remove: ["extraConfig.ostype"] }, { ignoreChanges: ["extraConfig.cores"] }),
    );
    const { cores, ostype } = await sim.api.get("/nodes/pve1/qemu/100/config");
    expect([cores, ostype]).toEqual([2, undefined]);
  });

  test("stays secret, and is refused beside the field itself", async () => {
    const { stack } = context();
    await stack.up(vm({ extraConfig: { description: secret("canary") } }));
    expect(stack.plainState()).not.toContain("canary");
    expect(await refusalOf(vm({ cpu: { cores: 1 }, extraConfig: { cores: "2" } }))).toContain(
      "does not also declare as a field",
    );
  });
});
