import { storagesOf, volumesOf } from "../../simulator/storage";
import { osTemplate } from "../containers/support";
import { pointAt, useCluster } from "../outages/support";
import { declare } from "../support/stack";

const setUp = useCluster({ profile: { proxyTimeout: true, durations: { "upload-ssh": 6000 } } });
const volume = (inputs = {}) => ({ db: declare("storage:Volume", { size: "10G", ...inputs }) });

describe("a Volume", () => {
  test("on LVM with volume chains keeps its size, which PVE does not list", async () => {
    const { sim, stack } = setUp();
    storagesOf(sim.cluster).add("san", "lvm", { shared: 1, "snapshot-as-volume-chain": 1 });
    await stack.up(volume({ storage: "san" }));
    expect(stack.outputs("db")).toMatchObject({ format: "qcow2", size: "10G" });
  });

  test("that only a container has cannot grow, and the preview says how to grow it", async () => {
    const { sim, stack } = setUp();
    storagesOf(sim.cluster).add("tank", "zfspool");
    const where = { node: "pve1", storage: "tank", format: "subvol" };
    await stack.apply(volume(where));
    const mp0 = `${stack.outputs("db").volumeId},mp=/srv`;
    await sim.api.post("/nodes/pve1/lxc", { vmid: 100, ostemplate: osTemplate, rootfs: "data:1", mp0 });
    await expect(stack.preview(volume({ ...where, size: "20G" }))).rejects.toThrow("zfs set refquota=20G");
  });

  test("on a shared storage is read and erased through another node while its own is off", async () => {
    const { sim, stack } = setUp();
    await stack.apply(volume({ node: "pve3", storage: "shared" }));
    sim.cluster.node("pve3").online = false;
    expect(await stack.refresh()).toMatchObject({ steps: {}, warnings: [] });
    await stack.destroy();
    expect(volumesOf(sim.cluster).list("pve1", "shared")).toEqual([]);
  });
});

describe("an upload to a node that the endpoint is slow to reach", () => {
  const file = (storage: string) => ({
    iso: declare("storage:File", { node: "pve2", storage, name: "a.iso", text: "data" }),
  });
  const uploads = () =>
    setUp()
      .sim.providerRequests()
      .flatMap(({ node, path }) => (path.endsWith("/upload") ? `${node} ${path}` : []));

  test("goes to the endpoint's own side of a shared storage", async () => {
    await setUp().stack.up(file("shared"));
    expect(uploads()).toEqual(["pve1 /nodes/pve1/storage/shared/upload"]);
  });

  test("goes straight to that node if it is a fallback", async () => {
    pointAt(setUp().stack, "pve1", "pve3", "pve2");
    await setUp().stack.up(file("local"));
    expect(uploads()).toEqual(["pve2 /nodes/pve2/storage/local/upload"]);
  });

  test("is otherwise given up after five attempts, with the way out", async () => {
    await expect(setUp().stack.apply(file("local"))).rejects.toThrow(/over 5 s.*fallbackEndpoints/);
    expect(uploads()).toHaveLength(5);
  });
});
