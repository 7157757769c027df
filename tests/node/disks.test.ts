import { disksOf, fileSystemsOf, volumeGroupsOf } from "../../simulator/node";
import { storagesOf, volumesOf } from "../../simulator/storage";
import { declare, useStack } from "../support/stack";

const given = useStack();
const program = (type: string, inputs = {}) => ({
  bulk: declare(`node:${type}`, { node: "pve1", device: "/dev/sdb", ...inputs }),
});
const disk = (path = "/dev/sdb") => disksOf(given().sim.cluster, "pve1").find(({ devpath }) => devpath === path);

describe.each([
  ["Lvm", "lvm", { vgname: "bulk" }, "holds a logical volume"],
  ["LvmThin", "lvmthin", { vgname: "bulk", thinpool: "bulk" }, "holds or shares its group with a logical volume"],
  ["Directory", "dir", { path: "/mnt/pve/bulk" }, "holds the volumes 100/vm-100-disk-0.raw"],
] as const)("%s", (type, storageType, options, complaint) => {
  test.each([
    ["/dev/sda", "device is /dev/sda, which is in use (LVM). The unused disks of pve1 are: /dev/sdb"],
    ["/dev/sdz", "which pve1 does not have"],
    [undefined, "device is required"],
  ])("refuses the disk %s in the preview", async (device, message) => {
    await expect(given().stack.preview(program(type, { device }))).rejects.toThrow(message);
  });

  test("keeps a volume that no storage shows, until eraseData has been previewed and applied", async () => {
    const { sim, stack } = given();
    await stack.apply(program(type));
    storagesOf(sim.cluster).add("gone", storageType, options);
    const volume = await volumesOf(sim.cluster).allocate("pve1", { storage: "gone", owner: 100, size: 2 ** 22 });
    storagesOf(sim.cluster).remove("gone");
    await expect(stack.destroy()).rejects.toThrow(complaint);
    expect(volumesOf(sim.cluster).all()).toContain(volume);
    expect(storagesOf(sim.cluster).all()).toHaveLength(3);

    const { preview } = await stack.up(program(type, { eraseData: true }));
    expect(preview.warnings).toEqual([expect.stringContaining("will erase every volume")]);
    await stack.destroy();
    expect(volumesOf(sim.cluster).all()).not.toContain(volume);
    expect(disk().used).toBeUndefined();
  });

  test("is never replaced for another device", async () => {
    const { stack } = given();
    await stack.apply(program(type));
    const { warnings } = await stack.up(program(type, { device: "/dev/sdc" }));
    expect(warnings).toEqual([expect.stringContaining("device matters at create only")]);
    expect(disk("/dev/sdc").used).toBeUndefined();
  });

  test("is made once when the reply is lost", async () => {
    const { sim, stack } = given();
    sim.faults.inject({ kind: "lost-after", match: /^POST \/nodes\/pve1\/disks/ });
    await stack.up(program(type));
    expect(stack.writes().filter((line) => line.includes("/disks/"))).toHaveLength(1);
  });
});

describe("a thin pool", () => {
  test("is refused where PVE would fail after it has taken the disk", async () => {
    const { sim, stack } = given();
    disk().size = 2 ** 31;
    await expect(stack.preview(program("LvmThin"))).rejects.toThrow("device has 2G");
    await sim.api.post("/nodes/pve1/disks/lvm", { name: "bulk", device: "/dev/sdc" });
    await expect(stack.preview(program("LvmThin", { device: "/dev/sdd" }))).rejects.toThrow("taken by a volume group");
  });

  test("in the installer's group imports by both names, and its delete leaves that group and its disk", async () => {
    const { sim, stack } = given();
    const group = { disk: disk("/dev/sda"), thinPools: new Map([["data", 2 ** 39]]), otherVolumes: ["root", "swap"] };
    volumeGroupsOf(sim.cluster, "pve1").set("pve", group);
    const data = await stack.import("node:LvmThin", "data", "pve1/pve/data");
    expect(data.inputs).toEqual({ node: "pve1", name: "data", volumeGroup: "pve" });
    await stack.up({ data });
    await expect(stack.destroy()).rejects.toThrow("shares its group with 2 logical volumes");
    await stack.up({ data: declare("node:LvmThin", { ...data.inputs, eraseData: true }) });
    await stack.destroy();
    expect([group.thinPools.size, group.otherVolumes.length, group.disk.used]).toEqual([0, 2, "LVM"]);
  });

  test("is listed without its group, and imports without naming it", async () => {
    const { stack } = given();
    await stack.apply(program("LvmThin"));
    expect((await stack.invoke("node:getLvms")).lvms).toEqual([]);
    expect((await stack.expectImportable()).bulk.inputs).toEqual({ node: "pve1", name: "bulk" });
  });
});

describe("a file system", () => {
  const fileSystem = () => fileSystemsOf(given().sim.cluster, "pve1").get("bulk");

  test.each(["ext4", "xfs"])("of %s is kept for a few files that are no volumes", async (type) => {
    const { stack } = given();
    await stack.apply(program("Directory", { fileSystem: type }));
    fileSystem().otherBytes += 5 * 2 ** 20;
    await expect(stack.destroy()).rejects.toThrow("holds 5 MiB of files.");
    fileSystem().otherBytes -= 5 * 2 ** 20;
    await stack.destroy();
    expect(fileSystem()).toBeUndefined();
  });

  test("is not judged by the measure of an earlier one of its name", async () => {
    const { stack } = given();
    await stack.apply(program("Directory", { fileSystem: "xfs" }));
    Object.assign(fileSystem(), { device: "/dev/disk/by-uuid/another", type: "ext4", otherBytes: 2 ** 30 });
    await expect(stack.destroy()).rejects.toThrow("holds 1024 MiB of files");
  });
});
