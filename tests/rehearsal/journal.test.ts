import { Journal } from "../../simulator/copy";
import { useSimulator } from "../support/simulator";

const sim = useSimulator({ nodes: 2 });

test("a disk that is detached just before a migration is told, and one that the migration only renames is not", async () => {
  const { api, cluster } = sim();
  await api.post("/nodes/pve1/qemu", { vmid: 100, scsi0: "data:1", scsi1: "data:1", scsi2: "data:1" });
  await api.put("/nodes/pve1/qemu/100/config", { delete: "scsi2" });
  const journal = new Journal(cluster);
  await api.put("/nodes/pve1/qemu/100/config", { delete: "scsi1" });
  await api.post("/nodes/pve1/qemu/100/migrate", { target: "pve2", targetstorage: "data2" });
  expect(journal.take().filter(({ event }) => event !== "disk-moved")).toMatchObject([
    { event: "disk-detached", volume: "data2:100/vm-100-disk-1.raw" },
    { event: "moved", node: "pve2" },
  ]);
});
