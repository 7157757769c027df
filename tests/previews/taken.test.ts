import { declare, ref, useStack } from "../support/stack";

const context = useStack();
const vm = (inputs: object, options = {}) => declare("VirtualMachine", { started: false, ...inputs }, options);
const TAKEN = "a create never adopts what it finds";

const KINDS = [
  ["Pool", { name: "prod" }],
  ["access:Group", { name: "ops" }],
  ["network:Bridge", { node: "pve1", name: "vmbr5" }],
  ["storage:File", { node: "pve1", storage: "local", name: "own.iso", text: "x" }],
  ["storage:Volume", { node: "pve1", storage: "data", name: "kept", size: "1G" }],
  ["VirtualMachine", { vmId: 200, name: "web", started: false }],
] as const;

describe.each(KINDS)("a %s whose name is taken", (type, inputs) => {
  const program = { it: declare(type, inputs, { deleteBeforeReplace: true }) };

  test("is refused by the preview if the stack does not manage it", async () => {
    const { stack } = context();
    await stack.fork().apply(program);
    await expect(stack.preview(program)).rejects.toThrow(TAKEN);
  });

  test("is not said to be taken under --replace", async () => {
    const { stack } = context();
    await stack.apply(program);
    const { preview } = await stack.up(program, { replace: ["it"] });
    expect(preview.warnings).toContainEqual(expect.stringContaining("Set the resource option deleteBeforeReplace"));
    expect(preview.warnings.join()).not.toContain(TAKEN);
  });

  test("may be replaced while an alias renames it", async () => {
    const { stack } = context();
    await stack.apply(program);
    await stack.up({ renamed: { ...program.it, aliases: ["it"] } }, { replace: ["renamed"] });
  });
});

test("a guest keeps its id under --replace though it gets another name, and the preview names what is erased", async () => {
  const { stack } = context();
  const disks = { scsi0: { storage: "data", size: "1G" } };
  const program = (name: string) => ({ web: vm({ vmId: 200, name, disks }, { deleteBeforeReplace: true }) });
  await stack.apply(program("old"));
  const { preview } = await stack.up(program("new"), { replace: ["web"] });
  expect(preview.warnings.join()).toContain("ERASES data:200/vm-200-disk-0.raw");
});

test("a name that goes with a guest that is replaced is not refused", async () => {
  const { sim, stack } = context();
  const web = vm(
    { vmId: 200, disks: { scsi0: { storage: "data", size: "1G", format: "qcow2" } } },
    { deleteBeforeReplace: true },
  );
  await stack.apply({ web });
  await sim.api.post("/nodes/pve1/qemu/200/snapshot", { snapname: "clean" });
  const program = { web, clean: declare("Snapshot", { vmId: ref("web", "vmId"), name: "clean" }) };
  await expect(stack.preview(program)).rejects.toThrow(TAKEN);
  await stack.up(program, { replace: ["web"] });
});

test("a name that an update frees is not refused, and an update of something else does not excuse one", async () => {
  const { sim, stack } = context();
  await sim.api.post("/pools", { poolid: "prod" });
  await stack.apply({ web: vm({ vmId: 200, pool: "prod" }), db: vm({ vmId: 201 }) });
  const member = declare("PoolMember", { pool: "prod", vmId: ref("web", "vmId") });
  const other = { db: vm({ vmId: 201, description: "new" }), web: vm({ vmId: 200, pool: "prod" }), member };
  await expect(stack.preview(other, { oneAtATime: true })).rejects.toThrow(TAKEN);
  await stack.up({ ...other, web: vm({ vmId: 200 }) });
});

test("a guest's update does not excuse the name of its snapshot", async () => {
  const { sim, stack } = context();
  await stack.apply({ web: vm({ vmId: 200 }) });
  await sim.api.post("/nodes/pve1/qemu/200/snapshot", { snapname: "clean" });
  const clean = declare("Snapshot", { vmId: ref("web", "vmId") });
  await expect(stack.preview({ web: vm({ vmId: 200, description: "new" }), clean })).rejects.toThrow(TAKEN);
});

test("a second resource with the same name is refused, whether the first is new or not", async () => {
  const { stack } = context();
  const pool = declare("Pool", { name: "prod" });
  await expect(stack.preview({ a: pool, b: pool })).rejects.toThrow(/"prod" is declared by the resource "[ab]" too/);
  await stack.apply({ a: pool });
  await expect(stack.preview({ a: pool, b: pool }, { oneAtATime: true })).rejects.toThrow(TAKEN);
});
