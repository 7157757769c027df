import { metrics } from "../api-object/scenarios";
import { container } from "../containers/support";
import { engineStack } from "../support/engine";
import { useSimulator } from "../support/simulator";
import { declare, ref, toTypeScript } from "../support/stack";
import { clone, guestVolumes, makeTemplate } from "../support/vms";
import { expectWholeBatch } from "../support/batches";

const sim = useSimulator();

test("both kinds of guest, a snapshot, their pool, a CPU model and an API object live under the real engine", async () => {
  const { api } = sim();
  await makeTemplate(sim());
  const pool = ref("lab", "name");
  const program = {
    lab: declare("Pool"),
    images: declare("PoolMember", { pool, storage: "data" }),
    avx: declare("cluster:CpuModel", { reportedModel: "qemu64", flags: ["+avx"] }),
    influx: metrics({ disable: true }, { token: "correct horse" }),
    web: clone({ pool, stopOnDestroy: true, cpu: { type: ref("avx", "cpuType") } }),
    dns: container({ vmId: 101, pool, started: false, password: "correct horse" }),
    fresh: declare("Snapshot", { vmId: ref("web", "vmId") }),
  };
  const stack = await engineStack({ connection: sim(), program: toTypeScript(program) });

  const { output } = await stack.up();
  expectWholeBatch(stack, "guests");
  expect((await api.get("/pools/lab")).members).toHaveLength(3);
  expect(await api.get("/nodes/pve1/qemu/100/snapshot")).toContainEqual(expect.objectContaining({ name: "fresh" }));
  expect(output + stack.stateText()).not.toContain("correct horse");
  await stack.expectEmptyPreview({ refresh: true });

  await stack.destroy();
  expect(await api.get("/pools")).toEqual([]);
  expect(guestVolumes(sim())).toHaveLength(1);
});
