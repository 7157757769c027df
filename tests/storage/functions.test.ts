import { storagesOf, volumesOf } from "../../simulator/storage";
import { useSimulator } from "../support/simulator";
import { Stack } from "../support/stack";

const sim = useSimulator({ nodes: 2 });
const invoke = (name: string, args = {}) => new Stack(sim()).invoke(name, args);

beforeEach(() => {
  const { cluster, clock } = sim();
  storagesOf(cluster).add("nas", "nfs", { content: "iso,images" });
  storagesOf(cluster).add("off", "nfs", { content: "iso", disable: 1 });
  for (const volname of ["iso/debian-9.iso", "iso/debian-13.iso", "100/vm-100-disk-0.raw"]) {
    clock.advance(5000);
    volumesOf(cluster).add("pve2", `nas:${volname}`, { size: 2048 });
  }
});

test("getFiles lists each node's files, and those of a shared storage once", async () => {
  const { files } = await invoke("getFiles", { content: "iso" });
  expect(files.map(({ node, volumeId, size }) => `${node} ${volumeId} ${size}`)).toEqual([
    "pve1 local:iso/test.iso 350K",
    "pve2 local:iso/test.iso 350K",
    "pve1 nas:iso/debian-13.iso 2K",
    "pve1 nas:iso/debian-9.iso 2K",
  ]);
});

test("getFiles finds the newest of a pattern, and says when nothing fits", async () => {
  expect((await invoke("getFiles", { name: "debian-*.iso", mostRecent: true })).volumeIds).toEqual([
    "nas:iso/debian-13.iso",
  ]);
  await expect(invoke("getFiles", { name: "debian-...iso", mostRecent: true })).rejects.toThrow("No file fits");
  await expect(invoke("getFiles", { storage: "nope" })).rejects.toThrow('no storage "nope"');
});

test("getFiles lists guests' volumes only when asked", async () => {
  expect((await invoke("getFiles", { storage: "nas" })).files).toHaveLength(2);
  expect((await invoke("getFiles", { content: "images" })).files).toMatchObject([
    { name: "vm-100-disk-0.raw", vmId: 100 },
  ]);
});

test("getStorages filters, and passes over disabled storages and offline nodes", async () => {
  sim().cluster.node("pve2").online = false;
  expect((await invoke("getStorages")).names).toEqual(["data", "data2", "local", "nas"]);
  expect((await invoke("getStorages", { content: "iso", shared: true })).storages).toMatchObject([
    { name: "nas", node: "pve1", type: "nfs", content: ["images", "iso"], active: true, used: "12K" },
  ]);
});
