import { declare, ref, useStack } from "../support/stack";

const model = (inputs = {}) => declare("cluster:CpuModel", { reportedModel: "qemu64", ...inputs });

describe("on PVE 9", () => {
  const given = useStack();

  test("a VM takes a model of the same run, and a renamed model takes the VM along", async () => {
    const { sim, stack } = given();
    const web = declare("VirtualMachine", { vmId: 100, started: false, cpu: { type: ref("avx", "cpuType") } });
    await stack.up({ avx: model(), web });
    await stack.up({ avx: model({ name: "newer" }), web });
    expect((await sim.api.get("/nodes/pve1/qemu/100/config")).cpu).toBe("custom-newer");
    expect(await sim.api.get("/cluster/qemu/custom-cpu-models")).toHaveLength(1);
  });

  test("a model is not deleted while someone else's VM uses it", async () => {
    const { sim, stack } = given();
    await stack.up({ avx: model() });
    await sim.api.post("/nodes/pve1/qemu", { vmid: 100, cpu: "cputype=custom-avx,hidden=1" });
    await expect(stack.destroy()).rejects.toThrow("is the cpu.type of VM 100");
    await sim.api.put("/nodes/pve1/qemu/100/config", { cpu: "host" });
    await stack.destroy();
    expect(await sim.api.get("/cluster/qemu/custom-cpu-models")).toEqual([]);
  });

  test.each([
    [{ name: "custom-avx" }, "without the prefix"],
    [{ reportedModel: "x86-64-v3" }, "one of QEMU's own models"],
    [{ flags: ["aes"] }, "a flag with its sign"],
  ])("the preview refuses %j", async (inputs, complaint) => {
    await expect(given().stack.preview({ avx: model(inputs) })).rejects.toThrow(complaint);
  });
});

describe("on PVE 8", () => {
  const given = useStack({ pve: 8 });

  test("there are no models to list", async () => {
    expect(await given().stack.invoke("cluster:getCpuModels")).toEqual({ cpuModels: [] });
  });

  test("the preview names the release that it needs", async () => {
    await expect(given().stack.preview({ avx: model() })).rejects.toThrow("needs PVE 9.2 or later");
  });
});
