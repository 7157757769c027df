import http from "node:http";
import { adoptStorages, adoptVolume, storagesOf, volumesOf } from "../../simulator/storage";
import { useWeb } from "../storage/web";
import { useSimulator } from "../support/simulator";

const sim = useSimulator({ nodes: 2 });
const web = useWeb();
const GIB = 2 ** 30;

test.each([
  ["nfs", "s1:100/base-100-disk-0.raw/101/vm-101-disk-0.qcow2", true],
  ["zfspool", "s1:base-100-disk-0/vm-101-disk-0", true],
  ["rbd", "s1:base-100-disk-0/vm-101-disk-0", true],
  ["lvmthin", "s1:vm-101-disk-0", false],
] as const)("a linked clone on %s is named %s and shares its base's data", async (type, volid, needsBase) => {
  storagesOf(sim().cluster).add("s1", type);
  const volumes = volumesOf(sim().cluster);
  const disk = await volumes.allocate("pve1", { storage: "s1", owner: 100, size: GIB });
  const base = await volumes.makeBase("pve1", disk.volid);
  expect(await volumes.linkedClone("pve1", base.volid, 101)).toMatchObject({ volid, data: disk.data });
  const outcome = await volumes.free("pve1", base.volid).then(() => "freed", String);
  expect(outcome).toMatch(needsBase ? /still in use by linked clones/ : /freed/);
});

test("plain LVM has neither linked clones nor snapshots, and rounds sizes up to its extents", async () => {
  storagesOf(sim().cluster).add("s1", "lvm");
  const volumes = volumesOf(sim().cluster);
  const { volid, size } = await volumes.allocate("pve1", { storage: "s1", owner: 100, size: 1 });
  expect([size, volumes.supports(volid, "snapshot"), volumes.supports(volid, "clone")]).toEqual([
    4 * 2 ** 20,
    false,
    false,
  ]);
});

test("a local volume is on one node until it is copied, and a shared one on all", async () => {
  storagesOf(sim().cluster).add("nas", "nfs");
  const volumes = volumesOf(sim().cluster);
  const local = await volumes.allocate("pve1", { storage: "data", owner: 100, size: GIB });
  const shared = await volumes.copy("pve1", local.volid, { storage: "nas", owner: 100 });
  expect(volumes.find("pve2", local.volid)).toBeUndefined();
  expect(volumes.get("pve2", shared.volid).data).toBe(local.data);
  expect(await volumes.copyToNode("pve1", local.volid, { node: "pve2" })).toMatchObject({
    volid: local.volid,
    node: "pve2",
    data: local.data,
  });
});

test("an allocation waits for the storage's lock, and gives up as PVE does", async () => {
  await sim().cluster.locks.acquireFlock("pve1", "/var/lock/pve-manager/pve-storage-data");
  const allocation = sim().api.post("/nodes/pve1/storage/data/content", {
    vmid: 100,
    filename: "vm-100-disk-0.raw",
    size: "1G",
  });
  await expect(allocation).rejects.toThrow("can't lock file '/var/lock/pve-manager/pve-storage-data' - got timeout");
});

test("the volumes of a loaded guest get a storage of a type that fits their names, and their bases", () => {
  const volids = ["tank:vm-100-disk-0", "tank:basevol-900-disk-0/subvol-101-disk-0", "thin:vm-102-disk-0"];
  const { cluster } = sim();
  adoptStorages(cluster, volids);
  const [, clone] = volids.map((volid) => adoptVolume(cluster, "pve1", volid));
  expect(["tank", "thin"].map((id) => storagesOf(cluster).get(id).type)).toEqual(["zfspool", "lvmthin"]);
  expect(clone.parent.volid).toBe("tank:basevol-900-disk-0");
});

test("a download from a host that is not loopback is refused, also after a redirect", async () => {
  const location = "http://downloads.invalid/a.iso";
  const redirect = web.serve("moved.iso", (_, response) => response.writeHead(302, { location }).end());
  // Should the guard fail, the request still goes nowhere but to this file's server.
  const request = jest.spyOn(http, "request").mockImplementation((url: URL, ...rest) => {
    if (url.hostname !== "127.0.0.1") throw new Error("The guard let a request through.");
    return new http.ClientRequest(url, ...rest);
  });
  try {
    for (const url of [location, redirect]) {
      await expect(
        sim().api.post("/nodes/pve1/storage/local/download-url", { url, content: "iso", filename: "a.iso" }),
      ).rejects.toThrow("download failed");
      expect(sim().cluster.tasks.all().at(-1).lines.join()).toContain("fetches from loopback only");
    }
  } finally {
    request.mockRestore();
  }
});
