import { zpoolsOf } from "../../simulator/node";
import { storagesOf, volumesOf } from "../../simulator/storage";
import { useSimulator } from "../support/simulator";
import { Stack, declare } from "../support/stack";

const sim = useSimulator();
const pools = () => zpoolsOf(sim().cluster, "pve1");
const program = (inputs = {}) => ({
  tank: declare("node:Zpool", { node: "pve1", raidLevel: "mirror", devices: ["/dev/sdb", "/dev/sdc"], ...inputs }),
});
let stack: Stack;
beforeEach(() => {
  stack = new Stack(sim());
});

async function addVolume(pool: string) {
  await sim().api.post("/storage", { storage: "zfs", type: "zfspool", pool, content: "images" });
  await sim().api.post("/nodes/pve1/storage/zfs/content", { vmid: 100, filename: "vm-100-disk-0", size: "4M" });
  await sim().api.delete("/storage/zfs");
}

test.each([
  [
    { devices: ["/dev/sdb", "/dev/sda"] },
    "devices[1] is /dev/sda, which is in use (LVM). The unused disks of pve1 are: /dev/sdb",
  ],
  [{ devices: ["/dev/sdb", "/dev/disk/by-id/ata-DISK_SIM1A"] }, "which is in use"],
  [{ devices: ["/dev/sdb", "/dev/sdz"] }, "which pve1 does not have"],
  [{ devices: ["/dev/sdb", "/dev/sdb"] }, "lists a disk twice"],
  [{ raidLevel: "raidz" }, "must hold at least 3 for raidz"],
  [{ devices: undefined }, "devices is required for a new pool"],
])("the preview refuses %j", async (inputs, complaint) => {
  await expect(stack.preview(program(inputs))).rejects.toThrow(complaint);
});

test.each(["tank", "tank/guests"])(
  "a volume in %s stops a delete, even when no storage shows it any more",
  async (dataset) => {
    await stack.apply(program());
    pools().get("tank").datasets.push("tank/guests");
    await addVolume(dataset);
    await expect(stack.destroy()).rejects.toThrow(`holds the volumes ${dataset}/vm-100-disk-0`);
    expect(
      volumesOf(sim().cluster)
        .all()
        .map(({ name }) => name),
    ).toContain("vm-100-disk-0");
    expect(
      storagesOf(sim().cluster)
        .all()
        .map(({ id }) => id),
    ).toEqual(["local", "data", "data2"]);
  },
);

test("files stop a delete too, until eraseData has been previewed and applied", async () => {
  await stack.apply(program());
  pools().get("tank").otherBytes = 2 ** 30;
  await expect(stack.destroy()).rejects.toThrow("holds 1024 MiB of files");
  const { preview } = await stack.up(program({ eraseData: true }));
  expect(preview.warnings).toEqual([expect.stringContaining("will erase every volume")]);
  await stack.destroy();
  expect(pools().size).toBe(0);
});

test("other devices never replace the pool", async () => {
  await stack.apply(program());
  const pool = pools().get("tank");
  const { warnings } = await stack.up(program({ devices: ["/dev/sdd", "/dev/sde"] }));
  expect(warnings).toEqual([expect.stringContaining("devices matters at create only")]);
  expect(pools().get("tank")).toBe(pool);
});
