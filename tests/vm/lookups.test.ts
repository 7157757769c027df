import { useStack } from "../support/stack";
import { makeTemplate } from "../support/vms";

const setUp = useStack({ nodes: 2 });

beforeEach(async () => {
  const { sim } = setUp();
  await makeTemplate(sim, { tags: "debian;base" });
  await makeTemplate(sim, { name: "newer", tags: "debian" }, { vmid: 9001 });
  await sim.api.post("/pools", { poolid: "prod" });
  await sim.api.post("/nodes/pve2/qemu", { vmid: 100, name: "db", pool: "prod", ide2: "data:cloudinit" });
  await sim.api.put("/nodes/pve2/qemu/100/config", { cipassword: "swordfish" });
});

test("getVirtualMachine reads one VM on any node, with its effective values and no password", async () => {
  const { stack } = setUp();
  const db = await stack.invoke("getVirtualMachine", { name: "db" });
  expect(db).toMatchObject({ vmId: 100, node: "pve2", pool: "prod", memory: { size: "512M" }, started: false });
  expect(db.cloudInit.password).toBeUndefined();
});

test("several matches are an error unless mostRecent is set, and so is none", async () => {
  const { stack } = setUp();
  const debian = { tags: ["Debian"], template: true };
  await expect(stack.invoke("getVirtualMachine", debian)).rejects.toThrow(/9000, 9001.*mostRecent/);
  expect((await stack.invoke("getVirtualMachine", { ...debian, mostRecent: true })).vmId).toBe(9001);
  await expect(stack.invoke("getVirtualMachine", { vmId: 555 })).rejects.toThrow(/No VirtualMachine.*555/);
});

test.each([
  [{}, [100, 9000, 9001]],
  [{ pool: "prod" }, [100]],
  [{ node: "pve1" }, [9000, 9001]],
  [{ tags: ["debian", "base"] }, [9000]],
  [{ template: false }, [100]],
  [{ name: "nobody" }, []],
])("getVirtualMachines(%j) lists %j", async (filters, ids) => {
  const { virtualMachines } = await setUp().stack.invoke("getVirtualMachines", filters);
  expect(virtualMachines.map(({ vmId }) => vmId)).toEqual(ids);
});

test("getNodes and getVersion describe the cluster", async () => {
  const { stack } = setUp();
  expect((await stack.invoke("getNodes")).nodes).toMatchObject([{ name: "pve1" }, { name: "pve2" }]);
  expect((await stack.invoke("getVersion")).version).toMatch(/^9\.2/);
});
