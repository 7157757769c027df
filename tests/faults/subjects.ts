import { osTemplate } from "../containers/support";
import { releaseOf } from "../images/support";
import { command, file, osOf, scriptsIn } from "../inside/support";
import type { TestSimulator } from "../support/simulator";
import { type Program, type Stack, declare, ref } from "../support/stack";
import { makeTemplate, vm } from "../support/vms";

/** The guests live on the second node, so that an outage strikes now the endpoint and now a node behind it. */
const node = "pve2";

/** A resource's life: its program at create and after an update. The delete follows. */
export interface Subject {
  name: string;
  setUp?: (simulator: TestSimulator) => Promise<unknown>;
  created: Program;
  updated: Program;
  /** The slots whose disks the update makes anew. */
  renews?: string[];
  /** Where another subject covers the rest. */
  verbs?: ("create" | "update" | "delete")[];
  /** More to demand once a struck create or update has been finished. */
  check?: (simulator: TestSimulator, stack: Stack, verb: "create" | "update") => void;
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

async function makeTwoReleases(simulator: TestSimulator) {
  for (const vmid of [9000, 9001]) {
    await makeTemplate(simulator, { name: `v${vmid}`, memory: vmid - 8000 }, { node, vmid });
    osOf(simulator, vmid).disk.write("/release", String(vmid));
  }
}

const following = (vmId: number) => ({
  it: vm({
    clone: { vmId, linked: true },
    disks: { scsi0: { size: "20G" }, scsi1: { storage: "data", size: "1G" } },
    onSourceChange: "rebuild",
    waitFor: { agent: true },
  }),
});

export const rebuiltVm: Subject = {
  name: "a VM that is rebuilt",
  setUp: makeTwoReleases,
  created: following(9000),
  updated: following(9001),
  verbs: ["update"],
  renews: ["scsi0"],
  check: (simulator, stack, verb) =>
    expect(releaseOf(simulator, stack.outputs("it").vmId)).toBe(verb === "create" ? "9000" : "9001"),
};

const baking = (text: string) => ({
  it: vm({
    node,
    clone: { vmId: 9000 },
    template: true,
    provision: [{ run: "install" }, { file: "/release", text }],
    onSourceChange: "rebuild",
  }),
});

export const bakedTemplate: Subject = {
  name: "a baked template",
  setUp: makeTwoReleases,
  created: baking("create"),
  updated: baking("update"),
  verbs: ["create", "update"],
  renews: ["scsi0"],
  check(simulator, stack, verb) {
    const { vmId } = stack.outputs("it");
    expect([
      releaseOf(simulator, vmId),
      scriptsIn(simulator, vmId),
      osOf(simulator, vmId).disk.text("/etc/machine-id"),
    ]).toEqual([verb, ["install"], undefined]);
  },
};

const working = (text: string) => ({
  it: vm({ node, agent: { enabled: true }, disks: { scsi0: scratch.disks.scsi0 } }),
  job: command({ vmId: ref("it", "vmId"), run: text }),
  release: file({ vmId: ref("it", "vmId"), path: "/release", text }, { dependsOn: ["job"] }),
});

export const commandAndFile: Subject = {
  name: "a command and a file",
  created: working("create"),
  updated: working("update"),
  verbs: ["update"],
  check(simulator, stack, verb) {
    const { vmId } = stack.outputs("it");
    expect([releaseOf(simulator, vmId), scriptsIn(simulator, vmId)]).toEqual([verb, [...new Set(["create", verb])]]);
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
