import { declare, ref, Stack } from "../support/stack";
import type { TestSimulator } from "../support/simulator";
import { startMixedCluster } from "./cluster";

let sim: TestSimulator;
let stack: Stack;
beforeEach(async () => void (stack = new Stack((sim = await startMixedCluster()))));
afterEach(() => sim.stop());

const vm = (inputs: object, options = {}) => declare("VirtualMachine", { node: "pve1", ...inputs }, options);
const disks = { scsi0: { storage: "data", size: "1G" } };

test.each([
  [
    { cpu: { type: "Haswel" } },
    'cpu.type is "Haswel", which is no CPU type that pve1 offers this login. Did you mean "Haswell"?',
  ],
  [{ cpu: { flags: ["+avx2"] } }, 'cpu.flags has "avx2", which PVE refuses'],
  [{ osType: "win12" }, 'osType has "win12", which PVE refuses. Did you mean'],
  [
    { node: "pve2", clone: { name: "on-thin", linked: true }, migration: { storage: "local" } },
    "clone cannot get from pve1",
  ],
  [{ node: "pve3", cpu: { cores: 4, sockets: 2 } }, "cpu.cores gives the VM 8 CPUs, but pve3 has 4"],
  [{ cdroms: { ide2: { file: "local:iso/tset.iso" } } }, 'is not on pve1. Did you mean "local:iso/test.iso"?'],
  [{ node: "pve2", cdroms: { ide2: { file: "local:iso/first.iso" } } }, "which is not on pve2"],
  [
    { disks: { scsi0: { storage: "data", importFrom: "local:import/ubuntu-noble.qcow2" } } },
    "disks.scsi0.importFrom is",
  ],
  [{ restore: { archive: "local:backup/vzdump-qemu-1-2026_01_01-00_00_00.vma.zst" } }, "restore.archive is"],
  [{ disks, cloudInit: { snippets: { user: "local:snippets/absent.yaml" } } }, "cloudInit.snippets.user is"],
  [
    { node: "pve2", networks: { net0: { bridge: "vmbr2" } } },
    'networks.net0.bridge is "vmbr2", which this login does not see on pve2',
  ],
  [{ networks: { net0: { bridge: "vmbr0", mtu: 9000 } } }, "networks.net0.mtu is 9000, but vmbr0 has 1500"],
  [{ node: "pve2", pciDevices: { hostpci0: { mapping: "gpu" } } }, "has no device on pve2"],
  [{ pciDevices: { hostpci0: { mapping: "gpu", pcie: true } } }, "needs a q35 machine"],
])("the preview refuses %j", async (inputs, message) => {
  await expect(stack.preview({ web: vm(inputs) })).rejects.toThrow(message);
});

describe("a resource beside a guest that is not made yet", () => {
  const vmId = ref("web", "vmId");
  const onZfs = { disks: { scsi0: { storage: "tank", size: "1G" } } };
  const replication = (target: string) => declare("cluster:ReplicationJob", { vmId, target });
  const rules = [{ direction: "in", action: "ACCEPT", source: "+office" }];

  test.each([
    [{ disks }, declare("Snapshot", { vmId }), "PVE takes none of scsi0 (raw on dir)"],
    [{ disks }, replication("pve2"), 'whose scsi0 is on "data", which PVE cannot replicate'],
    [{ clone: { name: "on-ceph" } }, replication("pve2"), "there is nothing to replicate"],
    [onZfs, replication("pve1"), "target is pve1, where the guest is itself"],
    [{ clone: { name: "on-ceph" } }, declare("firewall:RuleSet", { vmId, rules }), 'IP set "office", which does not'],
    [{}, declare("Pool", { name: "teams/k8s" }), 'nests it in "teams", which does not exist'],
    [{}, declare("access:Acl", { path: "/", role: "PVEAuditor", user: "ops@pve" }), "no such user exists"],
  ])("is refused (%#)", async (inputs, other, message) => {
    await expect(stack.preview({ web: vm(inputs), other })).rejects.toThrow(message);
  });

  test("is not refused for the disks of another new guest, or for an IP set that its guest inherits", async () => {
    await sim.api.post("/nodes/pve1/qemu/9002/firewall/ipset", { name: "office" });
    await stack.up({
      db: vm({ disks }),
      web: vm({ clone: { name: "on-tank" } }),
      snapshot: declare("Snapshot", { vmId }, { dependsOn: ["db"] }),
      job: replication("pve2"),
      rules: declare("firewall:RuleSet", { vmId, rules }),
    });
  });
});

test("a bridge that the program makes counts on its own node only", async () => {
  const program = (node: string) => ({
    bridge: declare("network:Bridge", { node: "pve1", name: "vmbr5" }),
    web: vm({ node, networks: { net0: { bridge: ref("bridge", "name") } } }),
  });
  await expect(stack.preview(program("pve2"))).rejects.toThrow("which this login does not see on pve2");
  await stack.up(program("pve1"));
});

test("a running VM's first cloud-init option announces the restart that its drive needs", async () => {
  await stack.up({ web: vm({ disks }) });
  const { preview } = await stack.up({ web: vm({ disks, cloudInit: { user: "ops" } }) });
  expect(preview.warnings).toContain("web: The VM will restart for cloudInit.user.");
});

test("what fails only at a start is allowed in a VM that stays stopped", async () => {
  await stack.up({ web: vm({ node: "pve3", started: false, cpu: { cores: 8 } }) });
  await expect(stack.preview({ web: vm({ node: "pve3", started: true, cpu: { cores: 8 } }) })).rejects.toThrow(
    "pve3 has 4",
  );
});

test("a VM that moves while it runs needs only the CPUs that it has", async () => {
  const shared = { disks: { scsi0: { storage: "ceph", size: "1G" } }, reboot: "never" };
  await stack.up({ web: vm(shared) });
  await stack.up({ web: vm({ ...shared, node: "pve3", cpu: { cores: 8 } }) });
  expect(stack.outputs("web")).toMatchObject({ node: "pve3", pendingChanges: ["cpu.cores"] });
});

test("a file that the program makes counts on its own node only", async () => {
  const program = (node: string) => ({
    iso: declare("storage:File", { node: "pve1", storage: "local", name: "own.iso", text: "x" }),
    web: vm({ node, cdroms: { ide2: { file: ref("iso", "volumeId") } } }),
  });
  await expect(stack.preview(program("pve2"))).rejects.toThrow("This program puts it on pve1, and local is not shared");
  await stack.up(program("pve1"));
});

describe("replacing a template that has linked clones", () => {
  const template = (description: string, more = {}) =>
    vm(
      { template: true, description, disks: { scsi0: { storage: "ceph", size: "1G" } }, ...more },
      { replaceOnChanges: ["description"] },
    );
  const clone = (options = {}) => vm({ started: false, clone: { vmId: ref("base", "vmId"), linked: true } }, options);

  test.each([{ vmId: 200 }, {}])("is refused while the program keeps one, with %j", async (id) => {
    await stack.up({ base: template("one", id), web: clone() });
    await expect(stack.preview({ base: template("two", id), web: clone() })).rejects.toThrow(
      /web: It is a linked clone of template \d+, which this run replaces/,
    );
  });

  test("is refused for one that was made by hand", async () => {
    await stack.up({ base: template("one", { vmId: 200 }) });
    await sim.api.post("/nodes/pve1/qemu/200/clone", { newid: 300 });
    await expect(stack.preview({ base: template("two", { vmId: 200 }) })).rejects.toThrow(
      "while it has linked clones (300)",
    );
  });

  test.each([{ vmId: 200 }, {}])("works when they are rebuilt with it, with %j", async (id) => {
    const web = clone({ replaceOnChanges: ["clone"] });
    await stack.up({ base: template("one", id), web });
    expect((await stack.up({ base: template("two", id), web })).steps).toMatchObject({
      base: { op: "replace" },
      web: { op: "replace" },
    });
  });
});

test("a triggered rebuild is not warned that its own id, name or rules are in the way", async () => {
  const program = (replacementTrigger: number) => {
    const options = { replacementTrigger, deleteBeforeReplace: true };
    const rules = [{ direction: "in", action: "ACCEPT", macro: "SSH" }];
    return {
      pool: declare("Pool", {}, options),
      web: vm({ vmId: 200, started: false }, options),
      rules: declare("firewall:RuleSet", { vmId: ref("web", "vmId"), rules }),
      node: declare("firewall:RuleSet", { node: "pve1", rules }, options),
    };
  };
  await stack.up(program(1));
  const { preview } = await stack.up(program(2));
  expect(Object.values(preview.steps).map(({ op }) => op)).toEqual(Array(4).fill("replace"));
  expect(preview.warnings.filter((warning) => /taken|exists|there first/.test(warning))).toEqual([]);
});

test("HA is not told to start a template", async () => {
  const program = (state: string) => ({
    base: vm({ template: true, disks }),
    ha: declare("ha:Guest", { vmId: ref("base", "vmId"), state }),
  });
  await expect(stack.preview(program("started"))).rejects.toThrow("the guest is a template, which cannot run");
  await stack.preview(program("stopped"));
});

test("a guest is not shut down to go to a node that lacks its bridge", async () => {
  const program = (node: string) => ({
    bridge: declare("network:Bridge", { node: "pve2", name: "vmbr5" }),
    web: declare("Container", {
      node,
      osTemplate: "local:vztmpl/debian-tiny.tar.gz",
      rootfs: { storage: "san", size: "1G" },
      networks: { net0: { bridge: ref("bridge", "name") } },
    }),
  });
  await stack.apply(program("pve2"));
  await expect(stack.preview(program("pve1"))).rejects.toThrow("lacks the bridge vmbr5");
});

test("a storage for the cloud-init image is checked before the VM has a node", async () => {
  const web = (imageStorage: string) => ({
    web: vm({ node: undefined, disks, cloudInit: { userData: "#cloud-config\n{}", imageStorage } }),
  });
  await expect(stack.preview(web("thin"))).rejects.toThrow('"thin", which holds no ISO images');
  await stack.up(web("nas"));
});

test("a missing snippet is only warned of while the VM goes on running without it", async () => {
  await stack.apply({ web: vm({ disks, started: true }) });
  const cloudInit = { snippets: { vendor: "local:snippets/none.yaml" } };
  await expect(stack.preview({ web: vm({ disks, started: true, cloudInit }) })).rejects.toThrow("is not on pve1");
  const { warnings } = await stack.preview({ web: vm({ disks, started: true, cloudInit, reboot: "never" }) });
  expect(warnings.join()).toContain("Until then the guest cannot start");
});
