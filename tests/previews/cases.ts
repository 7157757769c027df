/**
 * Plausible programs and edits. No choice is marked as right or wrong: most mistakes arise by themselves, from choices
 * that do not fit the cluster or each other, and only the apply tells.
 */
import { type Tree, parsePath, withValue } from "../../provider/fields";
import { type Program, declare, ref } from "../support/program";
import { NODES } from "./cluster";

type Pick = <T>(...choices: T[]) => T;

/** Mulberry32, so that a seed names its case on every machine. */
function picker(seed: number): Pick {
  let state = Math.imul(seed, 0x9e3779b1);
  return (...choices) => {
    state = (state + 0x6d2b79f5) | 0;
    let mixed = Math.imul(state ^ (state >>> 15), state | 1);
    mixed ^= mixed + Math.imul(mixed ^ (mixed >>> 7), mixed | 61);
    return choices[((mixed ^ (mixed >>> 14)) >>> 0) % choices.length];
  };
}

const STORAGES = ["data", "thin", "san", "tank", "ceph", "nas"];
const TEMPLATE = "local:vztmpl/debian-tiny.tar.gz";
const storage = (pick: Pick) => pick(...STORAGES, ...STORAGES, "local", "local-lvm");
const bridge = (pick: Pick) => pick("vmbr0", "vmbr1", "vmbr2", "vmbr10");
const vmId = ref("guest", "vmId");

/** Sets the guest's inputs by path. `<name` declares a resource before the guest, and `>name` one after it. */
type Edit = (pick: Pick, type: "vm" | "ct") => Record<string, unknown>;

const COMMON: Edit[] = [
  (pick) => ({ node: pick(...NODES) }),
  (pick) => ({ node: pick(...NODES, "pve4") }),
  (pick) => ({ node: pick(...NODES), "migration.storage": storage(pick) }),
  (pick) => ({ node: undefined, allowedNodes: pick(["pve3"], ["pve2", "pve3"], NODES) }),
  (pick) => ({ started: pick(true, false) }),
  (pick) => ({ vmId: pick(200, 201, 9000) }),
  (pick) => ({ pool: pick("prod", "production") }),
  (pick) => ({ "memory.size": pick("1G", "4G") }),
  (pick) => ({ "networks.net0.bridge": bridge(pick) }),
  (pick) => ({ "networks.net1.bridge": bridge(pick) }),
  (pick) => ({ "networks.net0.vlan": pick(10, 42), tags: ["prod"] }),
  (pick) => ({ reboot: "never", "cpu.cores": pick(2, 32) }),
  (pick) => ({ protection: pick(true, false) }),
  () => ({ template: true, started: false }),
];

const BESIDE: Edit[] = [
  (pick) => ({
    "<pool": declare("Pool", { name: pick("k8s", "k8s", "prod", "teams/k8s") }),
    pool: ref("pool", "name"),
  }),
  (pick) => ({
    "<bridge": declare("network:Bridge", { node: pick("pve1", "pve2"), name: pick("vmbr5", "vmbr5", "vmbr1") }),
    "networks.net1.bridge": ref("bridge", "name"),
  }),
  (pick, type) => ({
    "<volume": declare("storage:Volume", { node: pick("pve1", "pve2"), storage: storage(pick), size: "1G" }),
    ...(type === "vm"
      ? { "disks.scsi4.volume": ref("volume", "volumeId") }
      : { "mountPoints.mp2": { volume: ref("volume", "volumeId"), path: "/kept" } }),
  }),
  (pick) => ({
    ">snapshot": declare("Snapshot", {
      vmId,
      name: pick("clean", "before"),
      includeMemory: pick(undefined, undefined, true),
    }),
  }),
  (pick) => ({ ">ha": declare("ha:Guest", { vmId, state: pick(undefined, "started") }) }),
  (pick) => ({
    ">ha": declare("ha:Guest", { vmId }),
    ">rule": declare("ha:Rule", {
      resources: [ref("ha", "sid")],
      nodes: pick(["pve1", "pve2"], ["pve1:2", "pve2", "pve4"]),
      strict: pick(true, false),
    }),
  }),
  (pick) => ({
    ">replication": declare("cluster:ReplicationJob", {
      vmId,
      target: pick(...NODES),
      schedule: pick("*/15", "hourly"),
    }),
  }),
  (pick) => ({
    ">backup": declare("cluster:BackupJob", {
      vmIds: [vmId],
      schedule: pick("daily", "sat 02:00"),
      storage: pick("nas", "local", "thin", "pbs"),
    }),
  }),
  (pick) => ({
    ">rules": declare("firewall:RuleSet", {
      vmId,
      rules: [
        pick<object>(
          { securityGroup: pick("web", "www") },
          { direction: "in", action: "ACCEPT", macro: pick("SSH", "HTTPS", "Postgres") },
          { direction: "in", action: "ACCEPT", source: pick("192.0.2.0/24", "+office") },
        ),
      ],
    }),
  }),
  (pick) => ({
    ">acl": declare("access:Acl", {
      path: "/pool/prod",
      role: pick("PVEVMAdmin", "PVEVMUser", "VMAdmin"),
      user: pick("root@pam", "root@pam", "ops@pve"),
    }),
  }),
];

const OF_VMS: Edit[] = [
  (pick) => ({ "cpu.cores": pick(2, 8, 32) }),
  (pick) => ({ "cpu.cores": 4, "cpu.sockets": pick(1, 2) }),
  (pick) => ({ "cpu.type": pick("host", "Haswell", "haswell", "x86-64-v5", "EPYC-Milan", "custom-fast") }),
  (pick) => ({ "cpu.flags": [pick("+aes", "+avx2")] }),
  (pick) => ({ "cpu.vcpus": pick(1, 4) }),
  (pick) => ({ "memory.balloon": pick("256M", "8G") }),
  (pick) => ({ osType: pick("win11", "linux", "l26") }),
  (pick) => ({ scsiController: pick("virtio-scsi-pci", "virtio-scsi", "lsi") }),
  (pick) => ({ "vga.type": pick("qxl", "serial0", "spice") }),
  (pick) => ({ "networks.net0.model": pick("e1000", "virtio-net") }),
  (pick) => ({ "networks.net0.mtu": pick(1400, 9000) }),
  (pick) => ({ "machine.type": pick("q35", "pc", "i440fx") }),
  (pick) => ({
    "cdroms.ide0.file": pick("nas:iso/shared.iso", "local:iso/first.iso", "local:iso/test.iso", "local:iso/debian.iso"),
  }),
  (pick) => ({
    "<iso": declare("storage:File", {
      node: pick("pve1", "pve2"),
      storage: pick("local", "nas", "thin"),
      name: "own.iso",
      text: "x",
    }),
    "cdroms.ide0.file": ref("iso", "volumeId"),
  }),
  (pick) => ({ "disks.scsi0.size": pick("1G", "10G") }),
  (pick) => ({ "disks.scsi0.storage": storage(pick) }),
  (pick) => ({ "disks.scsi0.format": pick("qcow2", "raw") }),
  (pick) => ({ "disks.scsi1": { storage: storage(pick), size: "4G", format: pick(undefined, undefined, "qcow2") } }),
  (pick) => ({ "disks.scsi1": undefined, onDiskRemoval: pick("detach", "destroy") }),
  (pick) => ({
    "disks.scsi2": { storage: storage(pick), importFrom: pick("local:import/cloud.qcow2", "local:import/noble.qcow2") },
  }),
  (pick) => ({ "disks.scsi3.volume": pick("data:500/vm-500-disk-9.raw", "thin:vm-999-data") }),
  (pick) => ({ bios: "ovmf", efiDisk: { storage: storage(pick) } }),
  (pick) => ({ tpm: { storage: storage(pick) } }),
  (pick) => ({ bootOrder: [pick("scsi0", "virtio0")] }),
  (pick) => ({ "pciDevices.hostpci0": { mapping: pick("gpu", "gpu", "nvidia"), pcie: pick(undefined, true) } }),
  (pick) => ({
    "cloudInit.snippets.vendor": pick(
      "local:snippets/vendor.yaml",
      "local:snippets/vendor.yml",
      "nas:snippets/vendor.yaml",
    ),
  }),
  (pick) => ({ "cloudInit.ipConfig.net0": { ipv4: pick("192.0.2.50/24", "dhcp"), gateway4: "192.0.2.1" } }),
  (pick) => ({
    "cloudInit.userData": "#cloud-config\npackages: [nginx]\n",
    "cloudInit.imageStorage": pick(undefined, "nas", "local", "thin"),
  }),
  (pick) => ({ hotplug: ["disk", "network", "memory"], "cpu.numa": pick(true, undefined) }),
  (pick) => ({ waitFor: { ipv4: true }, agent: pick({ enabled: true }, undefined) }),
  (pick) => ({ "clone.name": pick("on-ceph", "on-tank", "ubuntu"), "clone.storage": pick(undefined, storage(pick)) }),
];

const OF_CONTAINERS: Edit[] = [
  (pick) => ({ "cpu.cores": pick(2, 32) }),
  (pick) => ({ "rootfs.size": pick("1G", "10G") }),
  (pick) => ({ "rootfs.storage": storage(pick) }),
  (pick) => ({ "mountPoints.mp0": { storage: storage(pick), size: "2G", path: "/srv" } }),
  (pick) => ({ "mountPoints.mp0": undefined, onDiskRemoval: pick("detach", "destroy") }),
  (pick) => ({ "mountPoints.mp1": { volume: pick("thin:vm-999-data", "tank:subvol-999-data"), path: "/data" } }),
  () => ({ "mountPoints.mp3": { hostPath: "/mnt/media", path: "/media" } }),
  (pick) => ({ osTemplate: pick(TEMPLATE, "local:vztmpl/debian-12.tar.zst") }),
  (pick) => ({ features: pick({ nesting: true }, { keyctl: true }) }),
  (pick) => ({ unprivileged: pick(true, false) }),
  (pick) => ({ "networks.net0.mtu": pick(1400, 9000) }),
];

export interface Case {
  pve: 8 | 9;
  /** Empty when the edited program is new. */
  before: Program;
  after: Program;
  /** Done by hand in between. */
  history: ("snapshot" | "ha" | "pinned" | "replicated")[];
  edits: Record<string, unknown>;
}

function guest(pick: Pick, type: "vm" | "ct"): Tree {
  const disk = () => ({ storage: pick(...STORAGES), size: "2G" });
  const common = {
    node: pick("pve1", "pve1", "pve2"),
    started: pick(true, true, false),
    networks: { net0: { bridge: "vmbr0" } },
  };
  const second = pick(undefined, undefined, disk());
  if (type === "ct")
    return {
      ...common,
      osTemplate: TEMPLATE,
      rootfs: disk(),
      mountPoints: second && { mp0: { ...second, path: "/srv" } },
    };
  const clone = pick(undefined, undefined, {
    name: pick("on-ceph", "on-ceph", "on-thin", "on-tank", "on-nas", "on-data"),
    linked: pick(true, false),
  });
  return { ...common, clone, disks: { scsi0: clone ? undefined : disk(), scsi1: second } };
}

function programOf(type: "vm" | "ct", base: Tree, edits: Record<string, unknown>): Program {
  const entries = Object.entries(edits);
  const marked = (mark: string) => entries.flatMap(([key, value]) => (key[0] === mark ? [[key.slice(1), value]] : []));
  const inputs = entries
    .filter(([key]) => !/^[<>]/.test(key))
    .reduce((tree, [path, value]) => withValue(tree, parsePath(path), value), base);
  const own = ["guest", declare(type === "vm" ? "VirtualMachine" : "Container", inputs)];
  return Object.fromEntries([...marked("<"), own, ...marked(">")]);
}

export function generate(seed: number): Case {
  const pick = picker(seed);
  const [pve, type] = [pick<8 | 9>(9, 9, 9, 8), pick<"vm" | "ct">("vm", "vm", "vm", "ct")];
  const base = guest(pick, type);
  const choices = [...COMMON, ...BESIDE, ...(type === "ct" ? OF_CONTAINERS : OF_VMS)];
  const draw = (count: number): Record<string, unknown> =>
    Object.assign({}, ...Array.from({ length: count }, () => pick(...choices)(pick, type)));
  const edits = draw(pick(1, 2, 2, 3));
  if (pick(true, false, false)) return { pve, before: {}, after: programOf(type, base, edits), history: [], edits };

  // An earlier edit stays or is taken back, and now and then the whole program is destroyed.
  const earlier = draw(pick(0, 1, 1));
  const isDestroyed = pick(true, ...Array(24).fill(false));
  const after = isDestroyed ? {} : programOf(type, base, { ...pick(earlier, earlier, {}), ...edits });
  const history = [
    pick("snapshot", undefined, undefined),
    pick("ha", "pinned", "replicated", undefined, undefined, undefined),
  ];
  return {
    pve,
    before: programOf(type, base, earlier),
    after,
    history: history.filter(Boolean) as Case["history"],
    edits,
  };
}
