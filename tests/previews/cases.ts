/** Plausible guests and edits. Most mistakes arise by themselves, from choices that do not fit the cluster or each other. */
import { type Tree, parsePath, withValue } from "../../provider/fields";
import { NODES } from "./cluster";

export type Pick = <T>(...choices: T[]) => T;

/** Mulberry32, so that a seed names its case on every machine. */
export function picker(seed: number): Pick {
  let state = Math.imul(seed, 0x9e3779b1);
  return (...choices) => {
    state = (state + 0x6d2b79f5) | 0;
    let mixed = Math.imul(state ^ (state >>> 15), state | 1);
    mixed ^= mixed + Math.imul(mixed ^ (mixed >>> 7), mixed | 61);
    return choices[((mixed ^ (mixed >>> 14)) >>> 0) % choices.length];
  };
}

const STORAGES = ["data", "thin", "tank", "ceph", "nas"];
const TEMPLATE = "local:vztmpl/debian-tiny.tar.gz";
const storage = (pick: Pick) => pick(...STORAGES, ...STORAGES, "local", "local-lvm");
const bridge = (pick: Pick) => pick("vmbr0", "vmbr1", "vmbr2", "vmbr10");

type Edit = (pick: Pick) => Record<string, unknown>;

const COMMON: Edit[] = [
  (pick) => ({ node: pick(...NODES) }),
  (pick) => ({ node: pick(...NODES, "pve4") }),
  (pick) => ({ node: pick(...NODES), "migration.storage": storage(pick) }),
  (pick) => ({ started: pick(true, false) }),
  (pick) => ({ pool: pick("prod", "production") }),
  (pick) => ({ "memory.size": pick("1G", "4G") }),
  (pick) => ({ "networks.net0.bridge": bridge(pick) }),
  (pick) => ({ "networks.net1.bridge": bridge(pick) }),
  () => ({ template: true, started: false }),
];

const OF_VMS: Edit[] = [
  (pick) => ({ "cpu.cores": pick(2, 8, 32) }),
  (pick) => ({ "cpu.cores": 4, "cpu.sockets": pick(1, 2) }),
  (pick) => ({ "cpu.type": pick("host", "Haswell", "haswell", "x86-64-v5", "EPYC-Milan", "custom-fast") }),
  (pick) => ({ "cpu.flags": [pick("+aes", "+avx2")] }),
  (pick) => ({ "cpu.vcpus": pick(1, 4) }),
  (pick) => ({ "memory.balloon": pick("256M", "8G") }),
  (pick) => ({ osType: pick("win11", "linux", "l26") }),
  (pick) => ({ "networks.net0.model": pick("e1000", "virtio-net") }),
  (pick) => ({ "networks.net0.mtu": pick(1400, 9000) }),
  (pick) => ({ "machine.type": pick("q35", "pc", "i440fx") }),
  (pick) => ({
    "cdroms.ide0.file": pick("nas:iso/shared.iso", "local:iso/first.iso", "local:iso/test.iso", "local:iso/debian.iso"),
  }),
  (pick) => ({ "disks.scsi0.size": pick("1G", "10G") }),
  (pick) => ({ "disks.scsi0.storage": storage(pick) }),
  (pick) => ({ "disks.scsi0.format": pick("qcow2", "raw") }),
  (pick) => ({ "disks.scsi1": { storage: storage(pick), size: "4G", format: pick(undefined, undefined, "qcow2") } }),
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
  (pick) => ({ hotplug: ["disk", "network", "memory"], "cpu.numa": pick(true, undefined) }),
  (pick) => ({ waitFor: { ipv4: true }, agent: pick({ enabled: true }, undefined) }),
];

const OF_CONTAINERS: Edit[] = [
  (pick) => ({ "cpu.cores": pick(2, 32) }),
  (pick) => ({ "rootfs.size": pick("1G", "10G") }),
  (pick) => ({ "rootfs.storage": storage(pick) }),
  (pick) => ({ "mountPoints.mp0": { storage: storage(pick), size: "2G", path: "/srv" } }),
  (pick) => ({ "mountPoints.mp1": { volume: pick("thin:vm-999-data", "tank:subvol-999-data"), path: "/data" } }),
  (pick) => ({ osTemplate: pick(TEMPLATE, "local:vztmpl/debian-12.tar.zst") }),
  (pick) => ({ features: pick({ nesting: true }, { keyctl: true }) }),
];

export interface Case {
  type: "VirtualMachine" | "Container";
  /** Undefined when the edited guest is new. */
  before?: Tree;
  after: Tree;
  /** Done by hand in between. */
  history: ("snapshot" | "ha" | "pinned" | "replicated")[];
  edits: Record<string, unknown>;
}

function guest(pick: Pick, type: Case["type"]): Tree {
  const disk = { storage: pick(...STORAGES), size: "2G" };
  const common = {
    node: pick("pve1", "pve1", "pve2"),
    started: pick(true, true, false),
    networks: { net0: { bridge: "vmbr0" } },
  };
  if (type === "Container") return { ...common, osTemplate: TEMPLATE, rootfs: disk };
  const clone = pick(undefined, undefined, { name: "on-ceph", linked: pick(true, false) }, { name: "on-thin" });
  return clone ? { ...common, clone } : { ...common, disks: { scsi0: disk } };
}

export function generate(seed: number): Case {
  const pick = picker(seed);
  const type = pick("VirtualMachine", "VirtualMachine", "VirtualMachine", "Container");
  const base = guest(pick, type);
  const choices = [...COMMON, ...(type === "Container" ? OF_CONTAINERS : OF_VMS)];
  const edits = Object.assign({}, ...Array.from({ length: pick(1, 2, 2, 3) }, () => pick(...choices)(pick)));
  const after = Object.entries(edits).reduce((tree, [path, value]) => withValue(tree, parsePath(path), value), base);
  if (pick(true, false, false)) return { type, after, history: [], edits };
  const history = [
    pick("snapshot", undefined, undefined),
    pick("ha", "pinned", "replicated", undefined, undefined, undefined),
  ];
  return { type, before: base, after, history: history.filter(Boolean) as Case["history"], edits };
}
