import { failure, flag, list, needsAny, oneOf, route, splitList } from "../core";
import { defineNodeState, mayAudit } from "./settings";

export interface Disk {
  devpath: string;
  by_id_link: string;
  serial: string;
  size: number;
  /** What is on it: "ZFS", "LVM", "partitions". */
  used?: string;
}

const SPARE_DISKS = "bcdefg";

/** The system disk, and blank ones from `/dev/sdb` on. */
export const disksOf = defineNodeState(({ id }): Disk[] =>
  [..."a", ...SPARE_DISKS].map((letter) => {
    const serial = `SIM${id}${letter.toUpperCase()}`;
    const disk = { devpath: `/dev/sd${letter}`, by_id_link: `/dev/disk/by-id/ata-DISK_${serial}`, serial };
    return { ...disk, size: 1024 ** 4, used: letter === "a" ? "LVM" : undefined };
  }),
);

export function findDisk(disks: Disk[], path: string): Disk {
  const disk = disks.find(({ devpath, by_id_link }) => path === devpath || path === by_id_link);
  if (!disk) throw failure("not a valid block device");
  return disk;
}

const intel = { vendor: "0x8086", vendor_name: "Intel Corporation", subsystem_vendor: "0x8086" };
const PCI_DEVICES = [
  { ...intel, id: "0000:00:00.0", class: "0x060000", device: "0x29c0", device_name: "Host bridge", iommugroup: 0 },
  {
    ...intel,
    id: "0000:00:02.0",
    class: "0x030000",
    device: "0x3e92",
    device_name: "UHD Graphics 630",
    iommugroup: 1,
    mdev: 1,
  },
  {
    ...intel,
    id: "0000:01:00.0",
    class: "0x020000",
    device: "0x1521",
    device_name: "I350 Gigabit Network Connection",
    iommugroup: 2,
  },
  {
    ...intel,
    id: "0000:01:00.1",
    class: "0x020000",
    device: "0x1521",
    device_name: "I350 Gigabit Network Connection",
    iommugroup: 3,
  },
].map((device) => ({ ...device, subsystem_device: "0x0001" }));

export const hardwareRoutes = [
  route(
    "GET /nodes/{node}/disks/list",
    {
      params: { "include-partitions": flag(), skipsmart: flag(), type: oneOf("unused journal_disks") },
      allow: mayAudit,
      daemon: true,
    },
    ({ cluster, node, params }) =>
      disksOf(cluster, node)
        .filter(({ used }) => !params.type || !used)
        .map((disk) => ({ ...disk, type: "ssd", model: "DISK", health: "PASSED", gpt: disk.used ? 1 : 0, osdid: -1 })),
  ),

  route(
    "GET /nodes/{node}/hardware/pci",
    {
      params: { "pci-class-blacklist": list(), verbose: flag() },
      allow: needsAny("/", "Sys.Audit", "Sys.Modify"),
      daemon: true,
    },
    ({ params }) => {
      const hidden = splitList(params["pci-class-blacklist"] ?? "05;06;0b");
      const shown = PCI_DEVICES.filter((device) => !hidden.some((prefix) => device.class.startsWith(`0x${prefix}`)));
      return params.verbose === 0 ? shown.map(({ id, vendor, device }) => ({ id, vendor, device })) : shown;
    },
  ),
];
