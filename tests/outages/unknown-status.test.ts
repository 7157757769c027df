import { haManager } from "../../simulator/ha";
import { declare } from "../support/stack";
import { useCluster } from "./support";

const setUp = useCluster();
beforeEach(() => void (setUp().sim.cluster.node("pve2").reportsStatus = false));

test("getNodes counts a node without figures as online, and reports maintenance", async () => {
  const { sim, stack } = setUp();
  haManager(sim.cluster).setMaintenance("pve1", true);
  sim.cluster.node("pve3").online = false;
  expect((await stack.invoke("getNodes")).nodes).toMatchObject([
    { online: true, maintenance: true },
    { online: true, maintenance: false },
    { online: false, maintenance: false },
  ]);
});

test.each([
  ["getStorages", "storages"],
  ["getFiles", "files"],
])("%s lists what such a node has", async (name, list) => {
  expect((await setUp().stack.invoke(name))[list]).toContainEqual(expect.objectContaining({ node: "pve2" }));
});

test("an SDN apply does not carry out a network edit that someone has staged there", async () => {
  const { sim, stack } = setUp();
  await sim.api.post("/nodes/pve2/network", { iface: "vmbr7", type: "bridge" });
  await expect(stack.apply({ lab: declare("sdn:SimpleZone") })).rejects.toThrow(/pve2[^]*vmbr7/);
});

test("a new guest does not get a VMID that owns a volume there", async () => {
  const { sim, stack } = setUp();
  await sim.api.post("/nodes/pve2/storage/data/content", { vmid: 100, filename: "vm-100-old.raw", size: "1G" });
  await stack.apply({ web: declare("VirtualMachine", { node: "pve1", started: false }) });
  expect(stack.outputs("web").vmId).toBe(101);
});
