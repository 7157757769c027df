import { osTemplate } from "../containers/support";
import type { TestSimulator } from "../support/simulator";
import { type Program, declare } from "../support/stack";
import { makeTemplate, vm } from "../support/vms";

/** The guests live on the second node, so that an outage strikes now the endpoint and now a node behind it. */
const node = "pve2";

/** A resource's life: its program at create and after an update. The delete follows. */
export interface Subject {
  name: string;
  setUp?: (simulator: TestSimulator) => Promise<unknown>;
  created: Program;
  updated: Program;
}

const cloned = {
  clone: { name: "ubuntu" },
  pool: "lab",
  cpu: { cores: 4 },
  disks: { scsi0: { size: "20G" } },
  cloudInit: { user: "ops" },
};
const scratch = {
  node,
  vmId: 200,
  pool: "lab",
  tags: ["db"],
  disks: { scsi0: { storage: "data", size: "4G" }, scsi1: { storage: "data", size: "1G" } },
  networks: { net0: { bridge: "vmbr0" } },
};
const container = {
  node,
  osTemplate,
  pool: "lab",
  rootfs: { storage: "data", size: "2G" },
  networks: { net0: { bridge: "vmbr0" } },
};

export const clonedVm: Subject = {
  name: "a cloned VM",
  setUp: (simulator) => makeTemplate(simulator, {}, { node }),
  created: { it: vm(cloned) },
  // Growth, a move, a new disk and a restart.
  updated: {
    it: vm({
      ...cloned,
      cpu: { cores: 6 },
      disks: { scsi0: { size: "30G", storage: "data2" }, scsi1: { storage: "data", size: "1G" } },
      cloudInit: { user: "admin" },
    }),
  },
};

export const scratchVm: Subject = {
  name: "a VM from scratch",
  created: { it: vm(scratch) },
  // An erased disk, a pool that is left, and a migration.
  updated: {
    it: vm({
      ...scratch,
      node: "pve1",
      pool: undefined,
      disks: { scsi0: scratch.disks.scsi0 },
      onDiskRemoval: "destroy",
    }),
  },
};

export const scratchContainer: Subject = {
  name: "a container",
  created: { it: declare("Container", container) },
  updated: {
    it: declare("Container", {
      ...container,
      memory: { size: "1G" },
      rootfs: { storage: "data2", size: "3G" },
      mountPoints: { mp0: { storage: "data", size: "1G", path: "/srv" } },
    }),
  },
};

export const pool: Subject = {
  name: "a pool",
  created: { it: declare("Pool", { comment: "first" }) },
  updated: { it: declare("Pool", { comment: "second" }) },
};

/** Somebody else's running VM and pool. The VM has the name of ours, and the id that PVE would offer first. */
export async function makeBystanders({ api }: TestSimulator) {
  await api.post("/pools", { poolid: "lab" });
  await api.post(`/nodes/${node}/qemu`, { vmid: 100, name: "it", pool: "lab", scsi0: "data:1", start: true });
}
